#pragma once

#include <iskra/io/file_system.hpp>

#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace iskra::detail {

class Scratch;
class Sweeper;

/// A file that the blocks with frames in it own together. It is deleted with the last of them. One thread
/// appends, while any may read what was appended before.
class ScratchFile {
 public:
  ScratchFile(Scratch& scratch, std::uint64_t number, std::string path, std::unique_ptr<WritableFile> writer);
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile();

  std::uint64_t number() const noexcept { return number_; }
  const std::string& path() const noexcept { return path_; }
  std::uint64_t size() const noexcept { return size_; }

  void append(std::string_view bytes);

  /// Fills all of `into`, or throws.
  void read(std::uint64_t offset, std::span<char> into);

 private:
  friend class Scratch;

  struct Handle {
    ScratchFile* file;
    std::shared_ptr<const ReadableFile> reader;
  };

  Scratch& scratch_;
  const std::uint64_t number_;
  const std::string path_;
  std::unique_ptr<WritableFile> writer_;
  std::uint64_t size_ = 0;
  bool is_open_ = false;  ///< This and `handle_` are under the Scratch's mutex.
  std::list<Handle>::iterator handle_;
};

/// One process's directories under spark.local.dir. Thread-safe; it must outlive its files. A write that
/// fails throws ErrorKind::io, naming the directory.
class Scratch {
 public:
  static constexpr std::size_t max_open_readers = 64;

  Scratch(const std::vector<std::string>& directories, std::shared_ptr<FileSystem> files);
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { remove_directories(); }

  /// A file for the caller alone to append about `bytes` to. Small writes share files, so that many small
  /// blocks do not mean as many files; a large one gets its own, so that its space comes back with it.
  std::shared_ptr<ScratchFile> begin_writing(std::uint64_t bytes);
  /// Not to be called after a failed append, which leaves the file's end unknown.
  void end_writing(const std::shared_ptr<ScratchFile>& file, std::uint64_t bytes);

  /// No file can be made afterwards.
  void remove_directories() noexcept;

  std::uint64_t file_count() const;
  std::uint64_t disk_bytes() const;

 private:
  friend class ScratchFile;

  struct Directory {
    std::string path;
    bool made = false;
    std::shared_ptr<Sweeper> sweeper;
  };

  std::shared_ptr<ScratchFile> create_file();
  void make(Directory& directory);
  std::shared_ptr<const ReadableFile> reader_of(ScratchFile& file);
  void forget(ScratchFile& file) noexcept;

  const std::shared_ptr<FileSystem> files_;

  mutable std::mutex mutex_;
  std::vector<Directory> directories_;
  bool removed_ = false;
  std::uint64_t files_made_ = 0;
  std::uint64_t file_count_ = 0;
  std::uint64_t disk_bytes_ = 0;
  std::vector<std::weak_ptr<ScratchFile>> unfilled_;
  std::list<ScratchFile::Handle> open_readers_;  ///< The latest used is first.
};

}  // namespace iskra::detail
