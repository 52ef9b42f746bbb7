#pragma once

#include <iskra/base/time.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace iskra {

namespace detail {
class ObjectStore;
}

struct FileStatus {
  std::string path;
  std::uint64_t size = 0;  ///< In bytes; 0 for a directory.
  bool is_directory = false;
  std::int64_t modified_ms = 0;  ///< Since 1970, exactly as the store gives it; 0 if it keeps no time.
  std::uint64_t block_size = 0;  ///< Where the store would cut the file; 0 if it has no preference.
  std::string version;           ///< Changes when the file is replaced; empty if the store cannot tell.

  friend bool operator==(const FileStatus&, const FileStatus&) = default;
};

/// A range of a file, and the hosts whose disks hold it.
struct BlockLocation {
  std::uint64_t offset = 0;
  std::uint64_t length = 0;
  std::vector<std::string> hosts;
};

/// An open file. Any number of threads may read it at once.
class ReadableFile {
 public:
  virtual ~ReadableFile() = default;

  virtual std::uint64_t size() const = 0;

  /// Reads from `offset` and returns how many bytes came: fewer than asked only at the end of the file.
  virtual std::size_t read_at(std::uint64_t offset, std::span<char> into) const = 0;
};

/// A file that grows at its end, for one thread at a time. A local one has no buffer, so append large pieces.
/// A remote one may not be there before `sync` or `close`.
class WritableFile {
 public:
  /// Closes the file without reporting errors. A remote one may lose what was appended since `sync`.
  virtual ~WritableFile() = default;

  virtual void append(std::string_view bytes) = 0;

  /// Returns once what was appended would survive a crash of the machine. On an object store it does
  /// nothing, since an object is stored by `close` or not at all.
  virtual void sync() = 0;

  /// Sets the disk to work on what was appended so far, so that `sync` has less to wait for. It promises
  /// nothing.
  virtual void start_sync() {}

  /// Reports the errors that a store holds back until the end. No other call may follow.
  virtual void close() = 0;
};

/// The one way to files, scratch included, so that a simulation or a test can fill or break a disk.
///
/// Thread-safe. Paths are separated by '/'. One without a scheme is local; pass users' paths through
/// `absolute` or `resolve` first. A call that fails throws an Error that names the path, of the kind
/// `not_found`, `already_exists` or `io`; on a remote store also `refused`, `unreachable`, `timeout` or
/// `corrupt`.
class FileSystem {
 public:
  virtual ~FileSystem() = default;

  /// The form of a user's path that means the same in every process of the application.
  virtual std::string absolute(const std::string& path) = 0;

  /// As `absolute`, for input, output and checkpoints: a path without a scheme is on Hadoop's default file
  /// system, if one is configured.
  virtual std::string resolve(const std::string& path) { return absolute(path); }

  /// Whether each call on `path` is a request to a server, which also keeps checksums of its own.
  virtual bool is_remote(const std::string& /*path*/) { return false; }

  /// Null unless `path` is on a store that cannot rename in one step. It lives as long as this object.
  virtual detail::ObjectStore* object_store(const std::string& /*path*/) { return nullptr; }

  /// In the order of their offsets. Empty on a store whose files are equally near to every host.
  virtual std::vector<BlockLocation> block_locations(const FileStatus& /*file*/) { return {}; }

  /// A URL from which a client that follows redirects can GET the file with no other credential, so it is a
  /// secret. On S3 it lasts for `lifetime`, a week at most, or until the credentials end. Empty for a local
  /// file.
  virtual std::string download_url(const std::string& /*path*/, Duration /*lifetime*/) { return {}; }

  /// Follows symbolic links. Empty if nothing is there.
  virtual std::optional<FileStatus> status(const std::string& path) = 0;

  /// The entries of a directory, sorted bytewise by path, each of which starts with `directory`.
  virtual std::vector<FileStatus> list(const std::string& directory) = 0;

  virtual std::unique_ptr<ReadableFile> open(const std::string& path) = 0;

  /// Opens what `status` or `list` found, to read it in order up to about `expected_end`. If the file has a
  /// `version` and was replaced since, reading throws `corrupt`.
  virtual std::unique_ptr<ReadableFile> open_as_listed(const FileStatus& file,
                                                       std::uint64_t /*expected_end*/) {
    return open(file.path);
  }

  /// Makes an empty file, in place of any that was there. Its directory must exist, unless on an object
  /// store.
  virtual std::unique_ptr<WritableFile> create(const std::string& path) = 0;

  /// The same, but closed to other users from the start, on a store that has users.
  virtual std::unique_ptr<WritableFile> create_private(const std::string& path) { return create(path); }

  /// As `create`, but keeps what an existing file holds. An object store refuses.
  virtual std::unique_ptr<WritableFile> open_to_append(const std::string& path) = 0;

  /// Makes one directory, whose parent must exist. False if the name is taken, so it can serve as a claim.
  virtual bool create_directory(const std::string& path) = 0;

  /// The same, but closed to other users from the start, on a store that has users.
  virtual bool create_private_directory(const std::string& path) { return create_directory(path); }

  /// Moves a file or a directory in one step. A file replaces a file; the directory of `to` must exist.
  /// An object store moves only files, by a copy and a removal.
  virtual void rename(const std::string& from, const std::string& to) = 0;

  /// Removes a file, or a directory with all it holds; of a symbolic link, the link. False if nothing was
  /// there.
  virtual bool remove(const std::string& path) = 0;

  /// Returns once the names made, moved or removed in `directory` would survive a crash of the machine.
  virtual void sync_directory(const std::string& directory) = 0;

  /// Makes a directory and the parents that it lacks.
  void create_directories(const std::string& path);

  std::string read_file(const std::string& path);

  /// Creates, writes and closes a file, without a sync.
  void write_file(const std::string& path, std::string_view content);
};

/// The operating system's files, which `absolute` also accepts as `file:` URLs. It has no state, so any
/// number may exist.
std::shared_ptr<FileSystem> local_file_system();

/// "s3a" for "s3a://bucket/key". Empty unless `path` starts with a scheme and "://".
std::string_view scheme_of(std::string_view path);

std::string join_path(std::string_view directory, std::string_view name);

/// What follows the last '/', as a view into `path`.
std::string_view file_name(std::string_view path);

/// What precedes the last '/', as a view into `path`: "/" for "/a", "s3://b/" for "s3://b/a", and "." if
/// there is no '/'.
std::string_view parent_path(std::string_view path);

}  // namespace iskra
