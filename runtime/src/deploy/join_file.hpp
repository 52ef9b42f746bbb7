#pragma once

#include <iskra/deploy/launcher.hpp>

#include <string>

namespace iskra::detail {

/// The launch file for executors that are started by hand, at spark.iskra.joinFile for as long as this lives.
class JoinFile {
 public:
  /// Replaces the file of an earlier driver, but throws Error rather than replace any other.
  explicit JoinFile(const LauncherContext& driver);
  JoinFile(const JoinFile&) = delete;
  JoinFile& operator=(const JoinFile&) = delete;
  ~JoinFile();

 private:
  std::string path_;
  std::string text_;
};

}  // namespace iskra::detail
