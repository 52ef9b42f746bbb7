// A bzip2 stream is "BZh" and a digit, then blocks, then an end. Each of those starts, at any bit, with a
// 48-bit marker and a 32-bit CRC. libbz2 reads only whole streams, so each block is wrapped as a stream of
// its own.
#include "io/bzip2_blocks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "io/compression.hpp"
#include "iskra/base/error.hpp"

namespace iskra::detail {
namespace {

constexpr std::uint64_t block_marker = 0x314159265359;
constexpr std::uint64_t end_marker = 0x177245385090;
constexpr unsigned marker_bits = 48;
constexpr unsigned crc_bits = 32;
constexpr unsigned header_bits = 32;
constexpr std::uint64_t header_letters = 0x425a68;
constexpr std::uint64_t max_block_bits = std::uint64_t{3 << 20} * 8;  // 900,000 symbols of up to 20 bits.
constexpr int max_false_markers = 2;  // Compressed data spells a marker by chance about once in 16 TiB.

class BitWriter {
 public:
  void put(std::uint64_t value, unsigned count) {
    pending_ = pending_ << count | value;
    for (held_ += count; held_ >= 8;) bytes_ += static_cast<char>(pending_ >> (held_ -= 8));
  }

  std::string finish() {
    put(0, 7);
    return std::move(bytes_);
  }

 private:
  std::string bytes_;
  std::uint64_t pending_ = 0;
  unsigned held_ = 0;
};

/// A file as bits, with zeros past its end.
class BitReader {
 public:
  explicit BitReader(std::unique_ptr<ReadableFile> file) : file_(std::move(file)), size_(file_->size() * 8) {}

  std::uint64_t size() const { return size_; }

  std::uint64_t get(std::uint64_t bit, unsigned count) {
    std::uint64_t value = 0;
    const auto end = (bit + count + 7) / 8;
    for (auto at = bit / 8; at < end; ++at) value = value << 8 | byte(at);
    return value >> (end * 8 - bit - count) & ((std::uint64_t{1} << count) - 1);
  }

  /// The first marker of either kind that starts in [from, to).
  std::optional<std::uint64_t> find_marker(std::uint64_t from, std::uint64_t to) {
    to = std::min(to, size_);
    constexpr unsigned window_bytes = marker_bits / 8 + 1;
    std::uint64_t window = get(from / 8 * 8, marker_bits);
    for (auto at = from / 8; at * 8 < to; ++at) {
      window = window << 8 | byte(at + window_bytes - 1);
      for (unsigned shift = 0; shift < 8; ++shift) {
        const auto bits = window << (8 + shift) >> (64 - marker_bits);
        const auto bit = at * 8 + shift;
        if ((bits == block_marker || bits == end_marker) && bit >= from && bit < to) return bit;
      }
    }
    return std::nullopt;
  }

 private:
  std::uint8_t byte(std::uint64_t at) {
    if (at - start_ >= buffer_.size()) load(at);
    return static_cast<std::uint8_t>(buffer_[at - start_]);
  }

  /// A block is read twice, to find its end and to decode it, so the last bytes stay. Going back in a remote
  /// file would cost a request.
  void load(std::uint64_t at) {
    constexpr std::size_t step_bytes = 64 << 10;
    constexpr std::size_t kept_bytes = 1 << 20;
    if (at != start_ + buffer_.size()) {
      buffer_.clear();
    } else if (buffer_.size() >= 2 * kept_bytes) {
      buffer_.erase(0, buffer_.size() - kept_bytes);
    }
    start_ = at - buffer_.size();
    buffer_.append(step_bytes, '\0');
    file_->read_at(at, std::span(buffer_).last(step_bytes));
  }

  std::unique_ptr<ReadableFile> file_;
  std::uint64_t size_;
  std::string buffer_;
  std::uint64_t start_ = 0;
};

class Bzip2Blocks final : public ByteSource {
 public:
  Bzip2Blocks(std::unique_ptr<ReadableFile> file, const FileSplit& split)
      : bits_(std::move(file)), path_(split.path), end_(split.end * 8) {
    if (split.start == 0) {
      enter_stream(0);
      return;
    }
    // What does not decode may be a false marker. If it is damage, the owner of the block before it will
    // fail, since it reads on into the next block to finish its last line.
    for (auto marker = bits_.find_marker(split.start * 8, end_); marker;
         marker = bits_.find_marker(*marker + 1, end_)) {
      if (bits_.get(*marker, marker_bits) == block_marker && decode_block(*marker)) return;
    }
    own_bytes_ = 0;
    next_ = bits_.size();
  }

  std::size_t read(std::span<char> into) override {
    while (taken_ == block_.size()) {
      if (next_ == bits_.size()) return 0;
      advance();
    }
    const auto count = block_.copy(into.data(), into.size(), taken_);
    taken_ += count;
    given_ += count;
    return count;
  }

  std::uint64_t own_bytes() const override { return own_bytes_; }

 private:
  void advance() {
    const auto marker = bits_.get(next_, marker_bits);
    if (marker == end_marker) {
      const auto after = (next_ + marker_bits + crc_bits + 7) / 8 * 8;
      if (after > bits_.size()) fail(next_);
      next_ = after;
      if (after < bits_.size()) enter_stream(after);
      return;
    }
    if (next_ >= end_) own_bytes_ = std::min(own_bytes_, given_);
    if (marker != block_marker || !decode_block(next_)) fail(next_);
  }

  void enter_stream(std::uint64_t bit) {
    next_ = bit + header_bits;
    if (bits_.get(bit, header_bits) >> 8 != header_letters || next_ >= bits_.size()) fail(bit);
  }

  bool decode_block(std::uint64_t start) {
    auto from = start + marker_bits;
    for (int passed = 0; passed <= max_false_markers; ++passed) {
      const auto end = bits_.find_marker(from, start + max_block_bits);
      if (!end) return false;
      if (auto content = decompress_bzip2(as_stream(start, *end))) {
        block_ = std::move(*content);
        taken_ = 0;
        next_ = *end;
        return true;
      }
      from = *end + 1;
    }
    return false;
  }

  std::string as_stream(std::uint64_t start, std::uint64_t end) {
    BitWriter stream;
    stream.put(header_letters << 8 | '9', header_bits);
    for (auto bit = start; bit < end; bit += marker_bits) {
      const auto count = static_cast<unsigned>(std::min<std::uint64_t>(marker_bits, end - bit));
      stream.put(bits_.get(bit, count), count);
    }
    stream.put(end_marker, marker_bits);
    stream.put(bits_.get(start + marker_bits, crc_bits),
               crc_bits);  // A lone block's CRC is also its stream's.
    return stream.finish();
  }

  [[noreturn]] void fail(std::uint64_t bit) const {
    throw Error(
        ErrorKind::corrupt,
        fmt::format("cannot decompress {}: it is damaged or truncated after byte {}", path_, bit / 8));
  }

  BitReader bits_;
  std::string path_;
  std::uint64_t end_;
  std::uint64_t next_ = 0;  ///< The next marker, or the end of the file.
  std::string block_;
  std::size_t taken_ = 0;
  std::uint64_t given_ = 0;
  std::uint64_t own_bytes_ = unbounded;
};

}  // namespace

std::unique_ptr<ByteSource> read_bzip2_blocks(std::unique_ptr<ReadableFile> file, const FileSplit& split) {
  return std::make_unique<Bzip2Blocks>(std::move(file), split);
}

}  // namespace iskra::detail
