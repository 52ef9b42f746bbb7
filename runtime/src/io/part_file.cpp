#include "io/commit_protocol.hpp"
#include "io/compression.hpp"
#include "iskra/base/text.hpp"
#include "iskra/io/output_committer.hpp"

namespace iskra::detail {

PartFile::PartFile(FileSystem& files, const OutputStaging& staging, int partition, std::int64_t attempt_id) {
  const auto name = concat(part_name(partition), ".", attempt_id);
  ObjectStore* const store = files.object_store(staging.directory);
  draft_ = store != nullptr ? draft_to_upload(files, *store, staging, name, partition)
                            : draft_to_rename(files, staging, name);
  file_ = compress(draft_->open(), staging.compression);
}

PartFile::~PartFile() = default;

void PartFile::append(std::string_view bytes) {
  constexpr std::size_t sync_step_bytes = 1 << 20;
  file_->append(bytes);
  bytes_since_sync_start_ += bytes.size();
  if (bytes_since_sync_start_ < sync_step_bytes) return;
  bytes_since_sync_start_ = 0;
  file_->start_sync();
}

void PartFile::finish() {
  file_->sync();
  file_->close();
}

std::string PartFile::commit() { return draft_->commit(); }

}  // namespace iskra::detail
