#pragma once

#include <iskra/io/file_system.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "deploy/sweeper.hpp"

namespace iskra::detail {

/// A private directory that the processes of one application on one host share. The last to let go of it
/// removes it, even if it is killed. In a simulation each process has a disk, and so a directory, of its own.
class HostDirectory {
 public:
  /// Its path starts with `stem`. Throws Error if it cannot be made, or is another user's.
  HostDirectory(std::shared_ptr<FileSystem> files, const std::string& stem);
  HostDirectory(const HostDirectory&) = delete;
  HostDirectory& operator=(const HostDirectory&) = delete;
  ~HostDirectory();

  /// Where the entries are.
  std::string entries() const;

  /// Returns the path of the entry `name`. If no process has made it yet, `make` writes it at the path that
  /// it is given, while the others wait.
  std::string provide(const std::string& name, const std::function<void(const std::string& path)>& make);

 private:
  bool try_to_hold();

  const std::shared_ptr<FileSystem> files_;
  const std::string path_;
  Descriptor hold_;
  std::optional<Sweeper> sweeper_;
};

}  // namespace iskra::detail
