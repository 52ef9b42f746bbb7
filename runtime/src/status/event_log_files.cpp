#include "status/event_log_files.hpp"

#include <zstd.h>
#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>

#include <algorithm>
#include <cctype>
#include <new>
#include <utility>
#include <vector>

#include "config/values.hpp"
#include "status/event_log_names.hpp"
#include "status/zip.hpp"

namespace iskra::detail::status {
namespace {

/// A dot would be read as the start of a codec's name.
std::string as_log_name(std::string_view id) {
  std::string name = lower_case(id);
  for (char& each : name) {
    if (each == ' ' || each == ':' || each == '/') each = '-';
    if (each != '-' && std::isalnum(static_cast<unsigned char>(each)) == 0) each = '_';
  }
  return name;
}

}  // namespace

struct EventLogFiles::Compressor {
  Compressor() {
    if (!context) throw std::bad_alloc();
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, 1);
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  }

  std::string_view frame_of(std::string_view lines) {
    if (const std::size_t most = ZSTD_compressBound(lines.size()); frame.size() < most) frame.resize(most);
    const std::size_t size =
        ZSTD_compress2(context.get(), frame.data(), frame.size(), lines.data(), lines.size());
    if (ZSTD_isError(size) != 0)
      throw Error(ErrorKind::io, concat("cannot compress: ", ZSTD_getErrorName(size)));
    return {frame.data(), size};
  }

  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context{ZSTD_createCCtx(), &ZSTD_freeCCtx};
  std::string frame;
};

EventLogFiles::EventLogFiles(const Conf& conf, std::shared_ptr<FileSystem> files, const std::string& attempt)
    : files_(std::move(files)),
      compressor_(conf.get_bool("spark.eventLog.compress") ? std::make_unique<Compressor>() : nullptr),
      application_(as_log_name(concat(conf.get("spark.app.id"), attempt.empty() ? "" : "_", attempt))) {
  const std::string directory = files_->absolute(conf.get("spark.eventLog.dir"));
  if (const auto found = files_->status(directory); !found || !found->is_directory) {
    throw Error(ErrorKind::not_found, concat("spark.eventLog.dir is ", quote(directory),
                                             found ? ", which is no directory" : ", which does not exist"));
  }
  const bool rolls = conf.get_bool("spark.eventLog.rolling.enabled");
  const std::string whole =
      join_path(directory, rolls ? concat(rolling_prefix, application_)
                                 : concat(application_, compressor_ ? zstd_suffix : ""));
  path_ = rolls ? whole : concat(whole, in_progress_suffix);
  for (const std::string& taken : {whole, path_}) {
    if (conf.get_bool("spark.eventLog.overwrite")) {
      files_->remove(taken);
    } else if (files_->status(taken)) {
      throw Error(ErrorKind::already_exists,
                  concat("the event log ", taken, " exists; spark.eventLog.overwrite=true would replace it"));
    }
  }
  if (rolls) {
    roll_at_bytes_ = conf.get_bytes("spark.eventLog.rolling.maxFileSize");
    files_->create_directory(path_);
    marker_ = join_path(path_, concat(status_file_prefix, application_, in_progress_suffix));
    files_->write_file(marker_, "");
    start_next_file();
  } else {
    marker_ = path_;
    file_ = files_->create(path_);
  }
}

EventLogFiles::~EventLogFiles() = default;

void EventLogFiles::close_file() {
  if (file_) std::exchange(file_, nullptr)->close();
  file_bytes_ = 0;
}

void EventLogFiles::start_next_file() {
  file_ = files_->create(join_path(
      path_, concat(rolled_file_prefix, ++file_number_, '_', application_, compressor_ ? zstd_suffix : "")));
}

void EventLogFiles::append(std::string_view lines) {
  if (lines.empty()) return;
  const std::string_view stored = compressor_ ? compressor_->frame_of(lines) : lines;
  if (roll_at_bytes_ != 0 && file_bytes_ != 0 && file_bytes_ + stored.size() > roll_at_bytes_) close_file();
  if (!file_) start_next_file();
  file_->append(stored);
  file_bytes_ += stored.size();
}

void EventLogFiles::publish() {
  if (scheme_of(path_).empty() || !file_) return;
  if (files_->object_store(path_) == nullptr) return file_->sync();
  const Instant now = std::chrono::steady_clock::now();
  if (roll_at_bytes_ == 0 || file_bytes_ == 0 || now < close_object_at_) return;
  close_file();
  close_object_at_ = now + object_pause_;
  object_pause_ = std::min<Duration>(2 * object_pause_, std::chrono::minutes(1));
}

void EventLogFiles::complete() {
  close_file();
  const std::string completed = marker_.substr(0, marker_.size() - in_progress_suffix.size());
  files_->rename(marker_, completed);
  if (roll_at_bytes_ == 0) path_ = completed;
}

std::string EventLogFiles::zipped() const {
  constexpr std::uint64_t most_bytes = 256 << 20;
  std::vector<FileStatus> parts;
  if (roll_at_bytes_ != 0) {
    parts = files_->list(path_);
  } else if (const auto only = files_->status(path_)) {
    parts.push_back(*only);
  }
  if (parts.empty())
    throw Error(ErrorKind::not_found, concat(path_, " cannot be read before it is complete"));
  std::uint64_t bytes = 0;
  for (const FileStatus& part : parts) bytes += part.size;
  if (bytes > most_bytes) {
    throw Error(ErrorKind::limit, concat("the event log is over 256 MiB; copy it from ", path_));
  }
  const std::string folder = roll_at_bytes_ != 0 ? concat(file_name(path_), '/') : "";
  ZipArchive archive;
  for (const FileStatus& part : parts)
    archive.add(concat(folder, file_name(part.path)), files_->read_file(part.path));
  return std::move(archive).finish();
}

}  // namespace iskra::detail::status
