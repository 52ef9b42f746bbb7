#include "storage/scratch.hpp"

#include <iskra/base/error.hpp>
#include <iskra/base/log.hpp>
#include <iskra/base/text.hpp>

#include <utility>

#include "deploy/sweeper.hpp"

namespace iskra::detail {
namespace {

constexpr std::uint64_t own_file_bytes = std::uint64_t{1} << 20;
constexpr std::uint64_t shared_file_bytes = std::uint64_t{4} << 20;

template <class Write>
void write_in(std::string_view directory, const Write& write) {
  try {
    write();
  } catch (const Error& error) {
    throw Error(ErrorKind::io, concat("cannot write to the scratch directory ", directory,
                                      " (spark.local.dir): ", error.what()));
  }
}

void remove_quietly(FileSystem& files, const std::string& path) noexcept {
  try {
    files.remove(path);
  } catch (const std::exception& error) {
    log_warning("cannot remove scratch data: ", error.what());
  }
}

}  // namespace

ScratchFile::ScratchFile(Scratch& scratch, std::uint64_t number, std::string path,
                         std::unique_ptr<WritableFile> writer)
    : scratch_(scratch), number_(number), path_(std::move(path)), writer_(std::move(writer)) {}

ScratchFile::~ScratchFile() {
  writer_.reset();
  scratch_.forget(*this);
}

void ScratchFile::append(std::string_view bytes) {
  // If the append fails, the writer is closed here, though other blocks keep the file.
  std::unique_ptr<WritableFile> writer = std::move(writer_);
  write_in(parent_path(path_), [&] { writer->append(bytes); });
  writer_ = std::move(writer);
  size_ += bytes.size();
  const std::lock_guard lock(scratch_.mutex_);
  scratch_.disk_bytes_ += bytes.size();
}

void ScratchFile::read(std::uint64_t offset, std::span<char> into) {
  if (scratch_.reader_of(*this)->read_at(offset, into) != into.size()) {
    throw Error(ErrorKind::corrupt, concat("the block file ", path_, " is truncated"));
  }
}

Scratch::Scratch(const std::vector<std::string>& directories, std::shared_ptr<FileSystem> files)
    : files_(std::move(files)) {
  for (const std::string& path : directories) directories_.push_back({path});
}

std::shared_ptr<ScratchFile> Scratch::begin_writing(std::uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  if (removed_) throw Error(ErrorKind::stopped, "the block manager has stopped");
  while (bytes < own_file_bytes && !unfilled_.empty()) {
    std::shared_ptr<ScratchFile> file = unfilled_.back().lock();
    unfilled_.pop_back();
    if (file) return file;
  }
  return create_file();
}

void Scratch::end_writing(const std::shared_ptr<ScratchFile>& file, std::uint64_t bytes) {
  if (bytes < own_file_bytes && file->size() < shared_file_bytes) {
    const std::lock_guard lock(mutex_);
    unfilled_.push_back(file);
  } else {
    const std::unique_ptr<WritableFile> writer = std::move(file->writer_);
    write_in(parent_path(file->path()), [&] { writer->close(); });
  }
}

std::shared_ptr<ScratchFile> Scratch::create_file() {
  if (directories_.empty()) {
    throw Error(ErrorKind::io, "data must go to disk, but spark.local.dir names no directory");
  }
  const std::uint64_t number = files_made_++;
  Directory& directory = directories_[number % directories_.size()];
  std::string path = join_path(directory.path, concat(number, ".blocks"));
  std::unique_ptr<WritableFile> writer;
  write_in(directory.path, [&] {
    // Cleaners of /tmp remove directories that have been idle for long.
    if (!directory.made || !files_->status(directory.path)) make(directory);
    writer = files_->create(path);
  });
  ++file_count_;
  return std::make_shared<ScratchFile>(*this, number, std::move(path), std::move(writer));
}

void Scratch::make(Directory& directory) {
  directory.made = false;
  files_->create_directories(std::string(parent_path(directory.path)));
  if (!files_->create_private_directory(directory.path)) {
    throw Error(ErrorKind::already_exists, "something else has taken its name");
  }
  directory.made = true;
  directory.sweeper = std::make_shared<Sweeper>(directory.path);
}

std::shared_ptr<const ReadableFile> Scratch::reader_of(ScratchFile& file) {
  const std::lock_guard lock(mutex_);
  if (file.is_open_) {
    open_readers_.splice(open_readers_.begin(), open_readers_, file.handle_);
  } else {
    if (open_readers_.size() == max_open_readers) {
      open_readers_.back().file->is_open_ = false;
      open_readers_.pop_back();
    }
    open_readers_.push_front({&file, files_->open(file.path())});
    file.handle_ = open_readers_.begin();
    file.is_open_ = true;
  }
  return file.handle_->reader;
}

void Scratch::forget(ScratchFile& file) noexcept {
  std::unique_lock lock(mutex_);
  if (file.is_open_) open_readers_.erase(file.handle_);
  if (!removed_) {
    lock.unlock();
    remove_quietly(*files_, file.path());
    lock.lock();
  }
  --file_count_;
  disk_bytes_ -= file.size();
}

void Scratch::remove_directories() noexcept {
  const std::lock_guard lock(mutex_);
  removed_ = true;
  for (Directory& directory : directories_) {
    if (std::exchange(directory.made, false)) remove_quietly(*files_, directory.path);
    directory.sweeper.reset();
  }
}

std::uint64_t Scratch::file_count() const {
  const std::lock_guard lock(mutex_);
  return file_count_;
}

std::uint64_t Scratch::disk_bytes() const {
  const std::lock_guard lock(mutex_);
  return disk_bytes_;
}

}  // namespace iskra::detail
