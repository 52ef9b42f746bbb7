#include "iskra/io/line_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "io/byte_search.hpp"
#include "io/byte_source.hpp"
#include "io/compression.hpp"
#include "iskra/base/error.hpp"

namespace iskra {
namespace {

constexpr std::size_t read_bytes = 128
                                   << 10;  // Stays in the second-level cache between the read and the scan.
constexpr std::size_t block_bytes = detail::search_block_bytes;
static_assert(LineReader::padding >= block_bytes);

std::size_t first_capacity(const FileSplit& split) {
  if (detail::compression_of(split.path) != Compression::none) return read_bytes;
  return std::min<std::uint64_t>(read_bytes, split.end - split.start + block_bytes);
}

}  // namespace

LineReader::LineReader(FileSystem& files, FileSplit split, std::size_t max_line_bytes)
    : files_(&files),
      split_(std::move(split)),
      max_line_bytes_(max_line_bytes),
      source_(detail::open_text(files, split_)),
      lines_(max_lines),
      capacity_(first_capacity(split_)),
      drops_line_(split_.start > 0) {
  buffer_ = std::make_unique_for_overwrite<char[]>(capacity_ + padding);
}

LineReader::LineReader(std::unique_ptr<detail::ByteSource> source, std::string name,
                       std::size_t max_line_bytes)
    : split_{std::move(name)},
      max_line_bytes_(max_line_bytes),
      source_(std::move(source)),
      lines_(max_lines),
      buffer_(std::make_unique_for_overwrite<char[]>(read_bytes + padding)),
      capacity_(read_bytes) {}

LineReader::~LineReader() = default;

std::span<std::string_view> LineReader::next() {
  while (discarded_ + start_ <= source_->own_bytes()) {
    auto count = scan();
    if (count == 0 && is_drained_) {
      if (start_ == filled_) break;
      lines_[count++] = {&buffer_[start_], filled_ - start_};
      start_ = filled_;
    }
    if (count == 0) {
      refill();
    } else if (const auto lines = own_lines(count); !lines.empty()) {
      return lines;
    }
  }
  return {};
}

std::size_t LineReader::scan() {
  const char* const data = buffer_.get();
  // A last CR waits for the next read, which may bring its LF.
  const std::size_t limit =
      !is_drained_ && filled_ > start_ && data[filled_ - 1] == '\r' ? filled_ - 1 : filled_;
  std::string_view* const lines = lines_.data();
  std::size_t count = 0;
  std::size_t start = start_;
  std::size_t block = scanned_;
  for (; block < limit && count + block_bytes <= max_lines; block += block_bytes) {
    auto ends = detail::block_matches(data + block, limit - block,
                                      [](auto byte) { return (byte == '\n') | (byte == '\r'); });
    for (; ends != 0; ends &= ends - 1) {
      const std::size_t end = block + static_cast<std::size_t>(std::countr_zero(ends));
      if (end < start) continue;  // The LF of a CRLF.
      lines[count++] = {data + start, end - start};
      start = end + (data[end] == '\r' && data[end + 1] == '\n' ? 2 : 1);
    }
  }
  start_ = start;
  scanned_ = std::max(start, std::min(block, limit));
  return count;
}

std::span<std::string_view> LineReader::own_lines(std::size_t count) {
  auto lines = std::span(lines_).first(count);
  if (std::exchange(drops_line_, false)) lines = lines.subspan(1);
  const auto own_bytes = source_->own_bytes();
  while (!lines.empty() &&
         discarded_ + static_cast<std::size_t>(lines.back().data() - buffer_.get()) > own_bytes) {
    lines = lines.first(lines.size() - 1);
  }
  if (filled_ > max_line_bytes_) {
    for (std::size_t index = 0; index < lines.size(); ++index) {
      if (lines[index].size() > max_line_bytes_) refuse_long_line(lines_given_ + index);
    }
  }
  lines_given_ += lines.size();
  return lines;
}

void LineReader::refill() {
  if (drops_line_) start_ = scanned_;
  if (scanned_ - start_ > max_line_bytes_) refuse_long_line(lines_given_);
  const std::size_t kept = filled_ - start_;
  if (kept == capacity_) {
    // The last step goes straight to the longest line with its CRLF, and so never doubles a nearly full
    // buffer.
    capacity_ = capacity_ > max_line_bytes_ / 4 ? max_line_bytes_ + 2 : 2 * capacity_;
    auto larger = std::make_unique_for_overwrite<char[]>(capacity_ + padding);
    std::memcpy(larger.get(), &buffer_[start_], kept);
    buffer_ = std::move(larger);
  } else if (start_ > 0) {
    std::memmove(buffer_.get(), &buffer_[start_], kept);
  }
  discarded_ += start_;
  scanned_ -= std::exchange(start_, 0);
  const auto count = source_->read({&buffer_[kept], std::min(capacity_ - kept, read_bytes)});
  is_drained_ = count == 0;
  filled_ = kept + count;
  std::memset(&buffer_[filled_], 0, padding);
}

std::string_view LineReader::with_end(std::string_view line) {
  const char* const end = line.data() + line.size();
  const std::size_t length = end[0] == '\0' ? 0 : end[0] == '\r' && end[1] == '\n' ? 2 : 1;
  return {line.data(), line.size() + length};
}

std::uint64_t LineReader::lines_before(std::uint64_t enough) const {
  if (split_.start == 0) return 0;
  LineReader earlier(*files_, FileSplit::of(split_.file(), 0, split_.start), max_line_bytes_);
  std::uint64_t count = 0;
  while (count < enough) {
    const auto lines = earlier.next();
    if (lines.empty()) break;
    count += lines.size();
  }
  return count;
}

void LineReader::refuse_long_line(std::uint64_t index) const {
  throw Error(ErrorKind::limit,
              fmt::format("{}, line {}: the line is longer than {} bytes (spark.iskra.files.maxLineLength)",
                          split_.path, lines_before() + index + 1, max_line_bytes_));
}

}  // namespace iskra
