#include "storage/block_file.hpp"

#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>

#include <lz4.h>
#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

namespace iskra::detail {
namespace {

constexpr std::size_t checksum_bytes = sizeof(std::uint64_t);
constexpr std::size_t write_buffer_bytes = std::size_t{512} << 10;
constexpr std::size_t smallest_compressed = 256;
constexpr int longest_pause = 64;

/// With the frame's position in the checksum, a sound frame in the wrong place is found out too.
std::uint64_t seed_of(const ScratchFile& file, std::uint64_t offset) { return file.number() << 40 ^ offset; }

/// Compresses frames while that halves them, and tries ever more rarely while it does not. Data that shrinks
/// less takes LZ4 longer than it takes to write.
class Compressor {
 public:
  explicit Compressor(bool enabled) : enabled_(enabled) {}

  bool should_try(std::size_t bytes) {
    if (!enabled_ || bytes < smallest_compressed) return false;
    if (paused_for_ == 0) return true;
    --paused_for_;
    return false;
  }

  /// The size written to `out`, or 0 if it does not pay.
  std::size_t compress(std::string_view raw, char* out) {
    const int size = static_cast<int>(raw.size());
    const int written = LZ4_compress_default(raw.data(), out, size, size / 2);
    next_pause_ = written > 0 ? 0 : std::min(2 * next_pause_ + 1, longest_pause);
    paused_for_ = next_pause_;
    return static_cast<std::size_t>(written);
  }

 private:
  bool enabled_;
  int paused_for_ = 0;
  int next_pause_ = 0;
};

/// Gathers frames and appends them to one file in large writes.
class BlockFileWriter {
 public:
  BlockFileWriter(ScratchFile& file, std::size_t file_index, std::size_t most_bytes, bool compress)
      : file_(file),
        file_index_(file_index),
        compressor_(compress),
        capacity_(std::min(most_bytes, write_buffer_bytes)),
        buffer_(new char[capacity_ + std::min(most_bytes, segment_bytes)]) {}

  /// One frame of the bytes of `parts`, which are at most `segment_bytes`.
  Part write(std::span<const Part> parts) {
    Part frame{.piece = parts.front().piece};
    for (const Part& part : parts) {
      frame.bytes += part.bytes;
      frame.records += part.records;
    }
    if (filled_ + checksum_bytes + frame.bytes > capacity_) flush();

    char* header = buffer_.get() + filled_;
    char* payload = header + checksum_bytes;
    std::size_t stored = 0;
    if (compressor_.should_try(frame.bytes)) {
      const char* raw =
          parts.size() == 1 ? parts[0].place.memory() : gather(parts, buffer_.get() + capacity_);
      stored = compressor_.compress({raw, frame.bytes}, payload);
    }
    if (stored == 0) {
      gather(parts, payload);
      stored = frame.bytes;
    }

    const std::uint64_t offset = file_.size() + filled_;
    const std::uint64_t sum = checksum({payload, stored}, seed_of(file_, offset));
    std::memcpy(header, &sum, checksum_bytes);
    frame.place = Place(file_index_, offset);
    frame.frame_bytes = static_cast<std::uint32_t>(checksum_bytes + stored);
    filled_ += frame.frame_bytes;
    return frame;
  }

  void flush() { file_.append({buffer_.get(), std::exchange(filled_, 0)}); }

 private:
  static const char* gather(std::span<const Part> parts, char* out) {
    char* at = out;
    for (const Part& part : parts) at = std::copy_n(part.place.memory(), part.bytes, at);
    return out;
  }

  ScratchFile& file_;
  std::size_t file_index_;
  Compressor compressor_;
  std::size_t capacity_;
  std::unique_ptr<char[]> buffer_;  ///< `capacity_` bytes of frames, then room to gather one segment.
  std::size_t filled_ = 0;
};

/// A segment that is too large for one frame. Its records are counted in the last.
void write_split(BlockFileWriter& writer, const Part& whole, std::vector<Part>& written) {
  for (std::uint64_t done = 0; done < whole.bytes; done += segment_bytes) {
    const bool is_last = whole.bytes - done <= segment_bytes;
    const Part slice{.place = Place(whole.place.memory() + done),
                     .bytes = is_last ? whole.bytes - done : segment_bytes,
                     .records = is_last ? whole.records : 0,
                     .piece = whole.piece};
    written.push_back(writer.write({&slice, 1}));
  }
}

[[noreturn]] void throw_damaged(const ScratchFile& file, std::uint64_t offset) {
  throw Error(ErrorKind::corrupt, concat("the block file ", file.path(), " is damaged at byte ", offset));
}

}  // namespace

std::uint64_t checksum(std::string_view bytes, std::uint64_t seed) noexcept {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

std::size_t joinable_parts(std::span<const Part> parts) noexcept {
  std::size_t count = 1;
  for (std::uint64_t bytes = parts[0].bytes; count < parts.size(); ++count) {
    bytes += parts[count].bytes;
    if (parts[count].piece != parts[0].piece || bytes > segment_bytes) break;
  }
  return count;
}

void write_frames(Storage& storage, std::span<const Part> parts, std::vector<Part>& written,
                  FileList& files) {
  if (parts.empty()) return;
  std::uint64_t raw_bytes = 0;
  for (const Part& part : parts) raw_bytes += part.bytes;

  const std::shared_ptr<ScratchFile> file = storage.scratch.begin_writing(raw_bytes);
  if (files.empty() || files.back() != file) files.push_back(file);
  const std::uint64_t size_before = file->size();
  BlockFileWriter writer(*file, files.size() - 1, raw_bytes + parts.size() * checksum_bytes,
                         storage.settings.compress);
  while (!parts.empty()) {
    const std::size_t count = joinable_parts(parts);
    if (parts[0].bytes > segment_bytes) {
      write_split(writer, parts[0], written);
    } else {
      written.push_back(writer.write(parts.first(count)));
    }
    parts = parts.subspan(count);
  }
  writer.flush();

  if (TaskMetrics* metrics = current_metrics()) {
    metrics->memory_bytes_spilled += raw_bytes;
    metrics->disk_bytes_spilled += file->size() - size_before;
  }
  storage.scratch.end_writing(file, raw_bytes);
}

std::string_view BlockFileReader::read(const BlockLayout& layout, const IndexEntry& entry) {
  ScratchFile& file = *layout.files()[entry.place.file()];
  const std::uint64_t offset = entry.place.offset();
  const std::size_t raw_bytes = entry.end - layout.start_of(entry);
  const std::size_t stored = entry.frame_bytes - checksum_bytes;
  const bool is_compressed = stored < raw_bytes;

  // A merge keeps many readers open, so only the buffer that each must keep outlives this call.
  char* kept = buffer_.get();
  const std::unique_ptr<char[]> packed(is_compressed ? new char[entry.frame_bytes] : nullptr);
  char* frame = is_compressed ? packed.get() : kept;
  file.read(offset, {frame, entry.frame_bytes});

  std::uint64_t sum = 0;
  std::memcpy(&sum, frame, checksum_bytes);
  const std::string_view payload(frame + checksum_bytes, stored);
  if (sum != checksum(payload, seed_of(file, offset))) throw_damaged(file, offset);
  if (!is_compressed) return payload;

  const int expected = static_cast<int>(raw_bytes);
  if (LZ4_decompress_safe(payload.data(), kept, static_cast<int>(stored), expected) != expected) {
    throw_damaged(file, offset);
  }
  return {kept, raw_bytes};
}

void BlockFileReader::reserve(std::size_t bytes) {
  if (buffer_ && checksum_bytes + bytes <= charge_.bytes()) return;
  buffer_.reset();
  charge_.set(checksum_bytes + std::bit_ceil(bytes));
  buffer_.reset(new char[charge_.bytes()]);
}

}  // namespace iskra::detail
