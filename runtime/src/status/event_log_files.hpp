#pragma once

#include <iskra/base/time.hpp>
#include <iskra/config/conf.hpp>
#include <iskra/io/file_system.hpp>

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace iskra::detail::status {

/// The files of one application's event log, named as Spark's History Server expects. For one thread at a
/// time. Every call may block, and throws what the file system does.
class EventLogFiles {
 public:
  /// Makes the first file, marked as in progress.
  EventLogFiles(const Conf& conf, std::shared_ptr<FileSystem> files, const std::string& attempt);
  ~EventLogFiles();

  /// Takes whole lines. Compressed, they make a frame of their own, so a reader can take all that was
  /// written.
  void append(std::string_view lines);
  /// Lets the readers of a remote store see what was appended. On an object store that takes a new file, so
  /// only a rolling log does it, and at pauses that grow to a minute.
  void publish();
  /// No call but the next two may follow.
  void complete();

  /// Of the file or the directory.
  const std::string& path() const { return path_; }
  /// The log as it is stored now, in a ZIP archive.
  std::string zipped() const;

 private:
  struct Compressor;

  void start_next_file();
  void close_file();

  std::shared_ptr<FileSystem> files_;
  std::unique_ptr<Compressor> compressor_;  ///< Null for plain text.
  std::string application_;
  std::string path_;
  std::string marker_;               ///< The file whose name says that the log is in progress.
  std::uint64_t roll_at_bytes_ = 0;  ///< 0 for a single file.
  int file_number_ = 0;
  std::uint64_t file_bytes_ = 0;
  std::unique_ptr<WritableFile> file_;  ///< Null between two files.
  Instant close_object_at_;
  Duration object_pause_ = std::chrono::seconds(1);
};

}  // namespace iskra::detail::status
