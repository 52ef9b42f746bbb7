#pragma once

#include <cstdlib>
#include <filesystem>
#include <optional>
#include <stdexcept>
#include <string>
#include <system_error>

/// A new directory for an example's saved state, so that each run starts afresh; it is removed at the end.
/// Executors on other machines see it only if `parent` is shared with them.
class ScratchDirectory {
 public:
  explicit ScratchDirectory(const std::optional<std::string>& parent) {
    const auto root = parent ? std::filesystem::path(*parent) : std::filesystem::temp_directory_path();
    std::filesystem::create_directories(root);
    path_ = root / "iskra-example-XXXXXX";
    if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot create " + path_);
  }
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;

  ~ScratchDirectory() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};
