#include <exception>
#include <utility>

#include "io/checksums.hpp"
#include "io/compression.hpp"
#include "io/names.hpp"
#include "iskra/base/error.hpp"
#include "iskra/base/log.hpp"
#include "iskra/io/output_committer.hpp"

namespace iskra::detail {
namespace {

/// Where a part is until it is committed. No reader and no resuming save takes this name for a part.
std::string unfinished_path(const std::string& path) {
  return join_path(parent_path(path), concat("_", file_name(path)));
}

}  // namespace

PartFile::PartFile(FileSystem& files, const OutputStaging& staging, int partition, std::int64_t attempt_id)
    : files_(files), path_(join_path(staging.directory, concat(part_name(partition), ".", attempt_id))) {
  // Tasks make no directories. One that outlives its job, or sees another disk, thus leaves nothing.
  try {
    file_ = files_.create(unfinished_path(path_));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::not_found) throw;
    throw Error(ErrorKind::not_found, concat(error.what(),
                                             ". The driver made that directory, so either it was "
                                             "removed or this executor does not share its file system"));
  }
  if (staging.has_checksums) file_ = with_checksums(std::move(file_), files_.create(checksum_path(path_)));
  file_ = compress(std::move(file_), staging.compression);
}

PartFile::~PartFile() {
  if (is_committed_) return;
  // This frees the space for a retry. What cannot be removed now goes when the job ends.
  try {
    file_.reset();
    files_.remove(unfinished_path(path_));
    if (!files_.status(path_)) files_.remove(checksum_path(path_));
  } catch (const std::exception& error) {
    log_debug(error.what());
  }
}

void PartFile::finish() {
  file_->sync();
  file_->close();
}

std::string PartFile::commit() {
  files_.rename(unfinished_path(path_), path_);
  files_.sync_directory(std::string(parent_path(path_)));
  is_committed_ = true;
  return std::string(file_name(path_));
}

}  // namespace iskra::detail
