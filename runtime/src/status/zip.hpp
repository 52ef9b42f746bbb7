#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace iskra::detail::status {

/// A ZIP archive in memory, of files stored as they are. It must stay under 4 GiB.
class ZipArchive {
 public:
  /// Throws ErrorKind::limit past 65,535 files.
  void add(std::string_view name, std::string_view content);
  std::string finish() &&;

 private:
  std::string entries_;
  std::string directory_;
  std::size_t count_ = 0;
};

}  // namespace iskra::detail::status
