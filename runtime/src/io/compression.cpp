#include "io/compression.hpp"

#define ZLIB_CONST
#include <bzlib.h>
#include <fmt/core.h>
#include <isa-l/igzip_lib.h>
#include <strings.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <new>
#include <utility>

#include "iskra/base/error.hpp"

namespace iskra::detail {
namespace {

constexpr std::size_t buffer_bytes = 64 << 10;
constexpr int gzip_window = MAX_WBITS + 16;  // zlib's way to ask for the gzip wrapper.
constexpr std::string_view gzip_magic = "\x1f\x8b";

enum class Direction { compress, decompress };

struct Step {
  bool ends_member = false;
  const char* error = nullptr;
};

/// One member of a compressed file, on its way in or out.
class Coder {
 public:
  Coder() = default;
  Coder(const Coder&) = delete;
  Coder& operator=(const Coder&) = delete;
  virtual ~Coder() = default;

  /// Advances both ranges past what it took and gave. `finish` tells a compressor that no input follows.
  virtual Step step(std::string_view& in, std::span<char>& out, bool finish) = 0;
};

/// zlib's, ISA-L's and bzip2's streams have the same fields, which count in 32 bits.
template <class Stream, class Call>
int run(Stream& stream, std::string_view& in, std::span<char>& out, Call call) {
  const auto in_size = static_cast<unsigned>(std::min<std::size_t>(in.size(), 1 << 30));
  const auto out_size = static_cast<unsigned>(std::min<std::size_t>(out.size(), 1 << 30));
  stream.next_in = reinterpret_cast<decltype(stream.next_in)>(const_cast<char*>(in.data()));
  stream.next_out = reinterpret_cast<decltype(stream.next_out)>(out.data());
  stream.avail_in = in_size;
  stream.avail_out = out_size;
  const int code = call();
  in.remove_prefix(in_size - stream.avail_in);
  out = out.subspan(out_size - stream.avail_out);
  return code;
}

// On AArch64, ISA-L before 2.32 may end a member at any block that ends with the output buffer, and so
// refuses sound files.
#ifdef __aarch64__
constexpr bool isal_reads_gzip = false;
#else
constexpr bool isal_reads_gzip = true;
#endif

/// zlib always writes gzip, since ISA-L's best level makes larger files than zlib's usual one.
class ZlibCoder final : public Coder {
 public:
  explicit ZlibCoder(Direction direction) : compresses_(direction == Direction::compress) {
    const int code = compresses_ ? deflateInit2(&stream_, Z_DEFAULT_COMPRESSION, Z_DEFLATED, gzip_window, 8,
                                                Z_DEFAULT_STRATEGY)
                                 : inflateInit2(&stream_, gzip_window);
    if (code != Z_OK) throw std::bad_alloc();
  }
  ~ZlibCoder() override { compresses_ ? deflateEnd(&stream_) : inflateEnd(&stream_); }

  Step step(std::string_view& in, std::span<char>& out, bool finish) override {
    const int code = run(stream_, in, out, [&] {
      return compresses_ ? deflate(&stream_, finish ? Z_FINISH : Z_NO_FLUSH) : inflate(&stream_, Z_NO_FLUSH);
    });
    if (code == Z_OK || code == Z_BUF_ERROR || code == Z_STREAM_END) return {code == Z_STREAM_END};
    return {false, stream_.msg != nullptr ? stream_.msg : zError(code)};
  }

 private:
  bool compresses_;
  z_stream stream_{};
};

class IsalReader final : public Coder {
 public:
  IsalReader() {
    isal_inflate_init(&state_);
    state_.crc_flag = ISAL_GZIP_NO_HDR_VER;
  }

  Step step(std::string_view& in, std::span<char>& out, bool /*finish*/) override {
    const int code = run(state_, in, out, [this] {
      // isal_inflate can read the header too, but forgets its flags if it comes in two pieces.
      if (has_header_) return isal_inflate(&state_);
      const int verdict = isal_read_gzip_header(&state_, &header_);
      has_header_ = verdict == ISAL_DECOMP_OK;
      return verdict;
    });
    if (code < 0) return {false, cause_of(code)};
    if (has_header_ && (header_.flags & reserved_flags) != 0) return {false, "unknown header flags set"};
    return {state_.block_state == ISAL_BLOCK_FINISH};
  }

 private:
  /// Each may stand for a field that would be misread as data. ISA-L ignores them.
  static constexpr unsigned reserved_flags = 0xe0;

  const char* cause_of(int code) const {
    if (code == ISAL_UNSUPPORTED_METHOD) return "unknown compression method";
    if (!has_header_) return "incorrect header check";
    if (code == ISAL_INVALID_LOOKBACK) return "invalid distance too far back";
    return code == ISAL_INCORRECT_CHECKSUM ? "incorrect data check" : "damaged data";
  }

  inflate_state state_;
  isal_gzip_header header_{};
  bool has_header_ = false;
};

class Bzip2Coder final : public Coder {
 public:
  explicit Bzip2Coder(Direction direction) : compresses_(direction == Direction::compress) {
    const int code =
        compresses_ ? BZ2_bzCompressInit(&stream_, 9, 0, 0) : BZ2_bzDecompressInit(&stream_, 0, 0);
    if (code != BZ_OK) throw std::bad_alloc();
  }
  ~Bzip2Coder() override { compresses_ ? BZ2_bzCompressEnd(&stream_) : BZ2_bzDecompressEnd(&stream_); }

  Step step(std::string_view& in, std::span<char>& out, bool finish) override {
    const int code = run(stream_, in, out, [&] {
      return compresses_ ? BZ2_bzCompress(&stream_, finish ? BZ_FINISH : BZ_RUN) : BZ2_bzDecompress(&stream_);
    });
    if (code == BZ_MEM_ERROR) throw std::bad_alloc();
    if (code >= 0) return {code == BZ_STREAM_END};
    return {false, code == BZ_DATA_ERROR_MAGIC ? "incorrect header" : "damaged data"};
  }

 private:
  bool compresses_;
  bz_stream stream_{};
};

class ZstdCoder final : public Coder {
 public:
  explicit ZstdCoder(Direction direction)
      : compressor_(direction == Direction::compress ? ZSTD_createCCtx() : nullptr),
        decompressor_(direction == Direction::decompress ? ZSTD_createDCtx() : nullptr) {
    if (compressor_ == nullptr && decompressor_ == nullptr) throw std::bad_alloc();
    if (compressor_ != nullptr) ZSTD_CCtx_setParameter(compressor_, ZSTD_c_checksumFlag, 1);
  }
  ~ZstdCoder() override {
    ZSTD_freeCCtx(compressor_);
    ZSTD_freeDCtx(decompressor_);
  }

  Step step(std::string_view& in, std::span<char>& out, bool finish) override {
    ZSTD_inBuffer input{in.data(), in.size(), 0};
    ZSTD_outBuffer output{out.data(), out.size(), 0};
    const auto left = compressor_ != nullptr ? ZSTD_compressStream2(compressor_, &output, &input,
                                                                    finish ? ZSTD_e_end : ZSTD_e_continue)
                                             : ZSTD_decompressStream(decompressor_, &output, &input);
    if (ZSTD_isError(left) != 0) return {false, ZSTD_getErrorName(left)};
    in.remove_prefix(input.pos);
    out = out.subspan(output.pos);
    return {left == 0};
  }

 private:
  ZSTD_CCtx* compressor_;
  ZSTD_DCtx* decompressor_;
};

std::unique_ptr<Coder> make_coder(Compression compression, Direction direction) {
  if (compression == Compression::gzip && direction == Direction::decompress && isal_reads_gzip)
    return std::make_unique<IsalReader>();
  if (compression == Compression::gzip) return std::make_unique<ZlibCoder>(direction);
  if (compression == Compression::bzip2) return std::make_unique<Bzip2Coder>(direction);
  return std::make_unique<ZstdCoder>(direction);
}

class DecompressedSource final : public ByteSource {
 public:
  DecompressedSource(std::unique_ptr<ByteSource> stored, Compression compression, std::string path)
      : stored_(std::move(stored)),
        compression_(compression),
        path_(std::move(path)),
        buffer_(std::min<std::uint64_t>(buffer_bytes, stored_->own_bytes()), '\0') {}

  std::size_t read(std::span<char> into) override {
    auto out = into;
    while (out.size() == into.size()) {
      if (in_.empty()) {
        in_ = {buffer_.data(), stored_->read(buffer_)};
        bytes_read_ += in_.size();
      }
      const bool is_drained = in_.empty();
      if (is_drained && !member_) return 0;
      if (!member_) start_member();
      check_magic();
      const auto step = member_->step(in_, out, false);
      if (step.error != nullptr) fail(step.error);
      if (step.ends_member) {
        member_.reset();
      } else if (is_drained && out.size() == into.size()) {
        fail("it is truncated");
      }
    }
    return into.size() - out.size();
  }

 private:
  void start_member() {
    member_ = make_coder(compression_, Direction::decompress);
    member_start_ = bytes_read_ - in_.size();
    if (compression_ == Compression::gzip) magic_to_come_ = gzip_magic;
  }

  /// ISA-L looks at these bytes only once it has ten, so a shorter text would pass for a truncated member.
  void check_magic() {
    const auto start = in_.substr(0, magic_to_come_.size());
    if (!magic_to_come_.starts_with(start)) fail("it is not gzip data");
    magic_to_come_.remove_prefix(start.size());
  }

  [[noreturn]] void fail(std::string_view why) const {
    const auto place = member_start_ == 0 ? "" : fmt::format(" from byte {} on", member_start_);
    throw Error(ErrorKind::corrupt, fmt::format("cannot decompress {}{}: {}", path_, place, why));
  }

  std::unique_ptr<ByteSource> stored_;
  Compression compression_;
  std::string path_;
  std::string buffer_;
  std::string_view in_;
  std::uint64_t bytes_read_ = 0;
  std::uint64_t member_start_ = 0;
  std::string_view magic_to_come_;
  std::unique_ptr<Coder> member_;  ///< Null between members.
};

class CompressingFile final : public WritableFile {
 public:
  CompressingFile(std::unique_ptr<WritableFile> file, Compression compression)
      : file_(std::move(file)), coder_(make_coder(compression, Direction::compress)) {}

  void append(std::string_view bytes) override {
    while (!bytes.empty()) step(bytes, false);
  }

  void sync() override {
    finish();
    file_->sync();
  }

  void start_sync() override { file_->start_sync(); }

  void close() override {
    finish();
    file_->close();
  }

 private:
  bool step(std::string_view& in, bool finish) {
    std::span<char> out = buffer_;
    const auto result = coder_->step(in, out, finish);
    if (result.error != nullptr) throw Error(ErrorKind::io, fmt::format("cannot compress: {}", result.error));
    if (out.size() < buffer_.size()) file_->append({buffer_.data(), buffer_.size() - out.size()});
    return result.ends_member;
  }

  void finish() {
    for (std::string_view nothing; coder_;) {
      if (step(nothing, true)) coder_.reset();
    }
  }

  std::unique_ptr<WritableFile> file_;
  std::unique_ptr<Coder> coder_;
  std::string buffer_ = std::string(buffer_bytes, '\0');
};

}  // namespace

std::string_view suffix_of(Compression compression) {
  switch (compression) {
    case Compression::gzip:
      return ".gz";
    case Compression::bzip2:
      return ".bz2";
    case Compression::zstd:
      return ".zst";
    case Compression::none:
      break;
  }
  return "";
}

Compression compression_of(std::string_view path) {
  for (const auto compression : {Compression::gzip, Compression::bzip2, Compression::zstd}) {
    const auto suffix = suffix_of(compression);
    if (path.size() >= suffix.size() &&
        ::strncasecmp(&path[path.size() - suffix.size()], suffix.data(), suffix.size()) == 0) {
      return compression;
    }
  }
  return Compression::none;
}

std::unique_ptr<ByteSource> decompress(std::unique_ptr<ByteSource> stored, Compression compression,
                                       std::string path) {
  return std::make_unique<DecompressedSource>(std::move(stored), compression, std::move(path));
}

std::optional<std::string> decompress_bzip2(std::string_view stream) {
  Bzip2Coder coder(Direction::decompress);
  std::string content;
  while (true) {
    const auto filled = content.size();
    content.resize(filled + buffer_bytes);
    auto out = std::span(content).subspan(filled);
    const auto step = coder.step(stream, out, false);
    content.resize(content.size() - out.size());
    if (step.ends_member) return content;
    if (step.error != nullptr || !out.empty()) return std::nullopt;
  }
}

std::unique_ptr<WritableFile> compress(std::unique_ptr<WritableFile> file, Compression compression) {
  if (compression == Compression::none) return file;
  return std::make_unique<CompressingFile>(std::move(file), compression);
}

}  // namespace iskra::detail
