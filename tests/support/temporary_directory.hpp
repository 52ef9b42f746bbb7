#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace iskra::test {

/// A fresh directory that goes, with all it holds, when this does. Names are relative to it.
class TemporaryDirectory {
 public:
  TemporaryDirectory();
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory();

  const std::string& path() const { return path_; }
  std::string operator/(std::string_view name) const;

  /// Writes a file, making its directories, and returns its path.
  std::string write(std::string_view name, std::string_view content) const;
  std::string read(std::string_view name) const;

  /// The sorted names of all files and directories below `name`, at any depth and relative to it.
  std::vector<std::string> entries(std::string_view name = ".") const;

 private:
  std::string path_;
};

}  // namespace iskra::test
