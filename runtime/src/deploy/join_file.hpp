#pragma once

#include <iskra/deploy/launcher.hpp>

#include <optional>
#include <string>

#include "deploy/sweeper.hpp"

namespace iskra::detail {

/// The launch file for executors that are started by hand, at spark.iskra.joinFile for as long as this lives.
class JoinFile {
 public:
  /// Replaces the file of a driver that has ended, but throws Error rather than replace any other.
  explicit JoinFile(const LauncherContext& driver);
  JoinFile(const JoinFile&) = delete;
  JoinFile& operator=(const JoinFile&) = delete;
  ~JoinFile();

 private:
  std::string path_;
  std::string text_;
  Descriptor hold_;  ///< Its lock shows that the driver still runs.
  std::optional<Sweeper> sweeper_;
};

}  // namespace iskra::detail
