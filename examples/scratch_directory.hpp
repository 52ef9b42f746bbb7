#pragma once

#include <iskra/base/log.hpp>
#include <iskra/context/application.hpp>
#include <iskra/io/file_system.hpp>

#include <filesystem>
#include <stdexcept>
#include <string>

/// A new directory for an example's saved state, so that each run starts afresh; it is removed at the end.
/// Executors on other machines see it only if `spark.checkpoint.dir` names a place that they share.
class ScratchDirectory {
 public:
  explicit ScratchDirectory(const iskra::Application& application) : files_(application.driver()->files()) {
    const iskra::Conf& conf = application.conf();
    const std::string parent =
        files_.resolve(conf.find("spark.checkpoint.dir").value_or(std::filesystem::temp_directory_path()));
    files_.create_directories(parent);
    path_ = iskra::join_path(parent, "iskra-example-" + conf.get("spark.app.id"));
    if (!files_.create_private_directory(path_)) throw std::runtime_error(path_ + " exists already");
  }
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;

  ~ScratchDirectory() {
    try {
      files_.remove(path_);
    } catch (const std::exception& error) {
      iskra::log_warning("the saved state stays behind: ", error.what());
    }
  }

  const std::string& path() const { return path_; }

 private:
  iskra::FileSystem& files_;
  std::string path_;
};
