#pragma once

#include <iskra/base/random.hpp>
#include <iskra/io/file_system.hpp>

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace iskra::detail {

/// A simulated file or directory, with the part of it that would survive a crash.
struct Inode {
  using Entries = std::map<std::string, std::shared_ptr<Inode>, std::less<>>;

  bool is_directory = false;
  std::string data;
  std::size_t synced_bytes = 0;
  Entries entries;
  Entries synced_entries;
};

/// One node's own files. It outlives the node's restarts.
struct Disk {
  Disk();

  std::shared_ptr<Inode> root;
  bool is_failing = false;
  bool is_full = false;
  bool has_failed = false;  ///< At any time, so that its owner may not have been able to clean up.
};

/// The files as one life of one node sees them: /tmp and /local on its disk, and all else in the shared
/// store.
///
/// A crash takes a disk back to what was synced; syncing a file also saves its name. The shared store is like
/// HDFS: names are safe at once, and data once it is synced or its file is closed.
class SimulatedFiles final : public FileSystem, public std::enable_shared_from_this<SimulatedFiles> {
 public:
  struct Options {
    std::string directory = "/";  ///< Where relative paths start.
    bool is_backdoor = false;     ///< For the test: faults do not apply, and all is synced at once.
    bool torn_writes = false;
    std::uint64_t seed = 0;
  };

  SimulatedFiles(std::shared_ptr<Inode> shared, std::shared_ptr<Disk> disk, Options options);

  static std::shared_ptr<Inode> new_directory();

  std::string absolute(const std::string& path) override;
  std::optional<FileStatus> status(const std::string& path) override;
  std::vector<FileStatus> list(const std::string& directory) override;
  std::unique_ptr<ReadableFile> open(const std::string& path) override;
  std::unique_ptr<WritableFile> create(const std::string& path) override;
  std::unique_ptr<WritableFile> open_to_append(const std::string& path) override;
  bool create_directory(const std::string& path) override;
  void rename(const std::string& from, const std::string& to) override;
  bool remove(const std::string& path) override;
  void sync_directory(const std::string& directory) override;

  /// Loses what was not synced. Every later call fails, also on files that are open.
  void crash();

  /// The files at or under `path`, or with an empty one all that are on the disk.
  std::vector<FileStatus> files_under(const std::string& path);

  /// Flips a bit in one of `files_under(path)`, and returns its path; empty if none has any data.
  std::string corrupt(const std::string& path);

 private:
  class File;

  /// Where a path leads.
  struct Place {
    std::vector<std::string> names;
    bool is_local = false;
    Inode* parent = nullptr;       ///< Null if that directory does not exist, and for the root.
    std::shared_ptr<Inode> inode;  ///< Null if nothing is there.
  };

  Place locate(const std::string& path);
  void check_disk(const char* verb, const std::string& path, bool needs_room = false) const;
  std::shared_ptr<Inode> add(const Place& place, const char* verb, const std::string& path,
                             bool is_directory);
  std::unique_ptr<WritableFile> open_to_write(const std::string& path, bool keeps_data);
  void sync_name(const Place& place);
  void lose_unsynced_data(Inode& file);

  std::shared_ptr<Inode> shared_;
  std::shared_ptr<Disk> disk_;
  Options options_;
  Random random_;
  std::vector<std::shared_ptr<Inode>> open_shared_files_;
  bool has_crashed_ = false;
};

}  // namespace iskra::detail
