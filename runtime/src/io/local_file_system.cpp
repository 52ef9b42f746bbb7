#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <system_error>
#include <utility>

#include "iskra/base/error.hpp"
#include "iskra/io/file_system.hpp"

namespace iskra {
namespace {

[[noreturn]] void fail(const char* verb, const std::string& path, int code = errno) {
  const auto kind = code == ENOENT || code == ENOTDIR     ? ErrorKind::not_found
                    : code == EEXIST || code == ENOTEMPTY ? ErrorKind::already_exists
                                                          : ErrorKind::io;
  throw Error(kind,
              std::string("cannot ") + verb + " " + path + ": " + std::generic_category().message(code));
}

template <class Call>
auto retry_interrupted(Call call) {
  while (true) {
    const auto result = call();
    if (result >= 0 || errno != EINTR) return result;
  }
}

class LocalFile final : public ReadableFile, public WritableFile {
 public:
  LocalFile(std::string path, int flags, mode_t permissions = 0666)
      : path_(std::move(path)),
        descriptor_(
            retry_interrupted([&] { return ::open(path_.c_str(), flags | O_CLOEXEC, permissions); })) {
    if (descriptor_ < 0) fail((flags & O_CREAT) != 0 ? "create" : "open", path_);
  }
  LocalFile(const LocalFile&) = delete;
  LocalFile& operator=(const LocalFile&) = delete;

  ~LocalFile() override {
    if (descriptor_ >= 0) ::close(descriptor_);
  }

  std::uint64_t size() const override {
    struct stat facts {};
    if (::fstat(descriptor_, &facts) != 0) fail("examine", path_);
    return static_cast<std::uint64_t>(facts.st_size);
  }

  std::size_t read_at(std::uint64_t offset, std::span<char> into) const override {
    std::size_t filled = 0;
    while (filled < into.size()) {
      const auto count = retry_interrupted([&] {
        return ::pread(descriptor_, &into[filled], into.size() - filled, static_cast<off_t>(offset + filled));
      });
      if (count < 0 && errno == ESPIPE) {
        throw Error(ErrorKind::io,
                    "cannot read " + path_ + ": it is a pipe or a terminal; save it to a file first");
      }
      if (count < 0) fail("read", path_);
      if (count == 0) break;
      filled += static_cast<std::size_t>(count);
    }
    return filled;
  }

  void append(std::string_view bytes) override {
    while (!bytes.empty()) {
      const auto count = retry_interrupted([&] { return ::write(descriptor_, bytes.data(), bytes.size()); });
      if (count < 0) fail("write", path_);
      bytes.remove_prefix(static_cast<std::size_t>(count));
    }
  }

  void sync() override {
    // EINVAL: the file system has nothing to sync, as some say of their directories.
    if (retry_interrupted([&] { return ::fsync(descriptor_); }) != 0 && errno != EINVAL) fail("sync", path_);
  }

  // If the writing fails, the next fsync reports it.
  void start_sync() override { ::sync_file_range(descriptor_, 0, 0, SYNC_FILE_RANGE_WRITE); }

  void close() override {
    if (::close(std::exchange(descriptor_, -1)) != 0 && errno != EINTR) fail("write", path_);
  }

 private:
  std::string path_;
  int descriptor_;
};

/// Hadoop writes a local file's URL as file:/path or file:///path, with no percent-encoding.
std::string without_scheme(const std::string& path) {
  for (const std::string_view prefix : {"file:///", "file://localhost/"}) {
    if (path.starts_with(prefix)) return path.substr(prefix.size() - 1);
  }
  if (path.starts_with("file://")) {
    throw Error(ErrorKind::invalid_argument, path + " names a host; a local file is written file:///path");
  }
  if (path.starts_with("file:/")) return path.substr(path.find('/'));
  if (const std::string scheme(scheme_of(path)); !scheme.empty()) {
    throw Error(ErrorKind::invalid_argument,
                "cannot reach " + path + ": the scheme " + scheme + " is not supported");
  }
  return path;
}

bool make_directory(const std::string& path, mode_t permissions) {
  if (::mkdir(path.c_str(), permissions) == 0) return true;
  if (errno != EEXIST) fail("make the directory", path);
  return false;
}

class LocalFileSystem final : public FileSystem {
 public:
  std::string absolute(const std::string& path) override {
    if (path.empty()) throw Error(ErrorKind::invalid_argument, "a path is empty");
    if (path.find('\0') != std::string::npos)
      throw Error(ErrorKind::invalid_argument, "a path holds a NUL byte");
    std::error_code error;
    const auto whole = std::filesystem::absolute(without_scheme(path), error);
    if (error) fail("find", path, error.value());
    // ".." stays, since after a symbolic link it does not undo the name before it.
    std::filesystem::path plain;
    for (const auto& name : whole) {
      if (!name.empty() && name != ".") plain /= name;
    }
    return plain.string();
  }

  std::optional<FileStatus> status(const std::string& path) override {
    struct stat facts {};
    if (::stat(path.c_str(), &facts) != 0) {
      if (errno == ENOENT || errno == ENOTDIR || errno == ENAMETOOLONG) return std::nullopt;
      fail("examine", path);
    }
    const bool is_directory = S_ISDIR(facts.st_mode);
    return FileStatus{path, is_directory ? 0 : static_cast<std::uint64_t>(facts.st_size), is_directory,
                      facts.st_mtim.tv_sec * 1000 + facts.st_mtim.tv_nsec / 1'000'000};
  }

  std::vector<FileStatus> list(const std::string& directory) override {
    std::vector<FileStatus> entries;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(directory, error), end; !error && entry != end;
         entry.increment(error)) {
      // A broken link is listed, so that reading it fails instead of passing it over.
      const std::string& path = entry->path().native();
      entries.push_back(status(path).value_or(FileStatus{path}));
    }
    if (error) fail("list", directory, error.value());
    std::ranges::sort(entries, {}, &FileStatus::path);
    return entries;
  }

  std::unique_ptr<ReadableFile> open(const std::string& path) override {
    // Without O_NONBLOCK, opening a named pipe would wait for a writer.
    return std::make_unique<LocalFile>(path, O_RDONLY | O_NONBLOCK);
  }

  std::unique_ptr<WritableFile> create(const std::string& path) override {
    return std::make_unique<LocalFile>(path, O_WRONLY | O_CREAT | O_TRUNC);
  }

  std::unique_ptr<WritableFile> create_private(const std::string& path) override {
    // Whoever has an earlier file open must not see what goes into this one.
    if (::unlink(path.c_str()) != 0 && errno != ENOENT) fail("replace", path);
    return std::make_unique<LocalFile>(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
  }

  std::unique_ptr<WritableFile> open_to_append(const std::string& path) override {
    return std::make_unique<LocalFile>(path, O_WRONLY | O_CREAT | O_APPEND);
  }

  bool create_directory(const std::string& path) override { return make_directory(path, 0777); }
  bool create_private_directory(const std::string& path) override { return make_directory(path, 0700); }

  void rename(const std::string& from, const std::string& to) override {
    std::error_code error;
    std::filesystem::rename(from, to, error);
    if (error) fail("move", from + " to " + to, error.value());
  }

  bool remove(const std::string& path) override {
    std::error_code error;
    const auto removed = std::filesystem::remove_all(path, error);
    if (error) fail("remove", path, error.value());
    return removed > 0;
  }

  void sync_directory(const std::string& directory) override {
    LocalFile(directory, O_RDONLY | O_DIRECTORY).sync();
  }
};

}  // namespace

std::shared_ptr<FileSystem> local_file_system() { return std::make_shared<LocalFileSystem>(); }

}  // namespace iskra
