#include "io/byte_source.hpp"

#include <fmt/core.h>
#include <iconv.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "io/bzip2_blocks.hpp"
#include "io/checksums.hpp"
#include "io/compression.hpp"
#include "io/names.hpp"
#include "iskra/base/error.hpp"

namespace iskra::detail {
namespace {

constexpr std::string_view utf8_mark = "\xEF\xBB\xBF";
constexpr std::size_t utf16_chunk_bytes = 32 << 10;

bool has_utf16_mark(std::string_view head) {
  return head.starts_with("\xFF\xFE") || head.starts_with("\xFE\xFF");
}

std::string read_head(ByteSource& source) {
  std::string head(utf8_mark.size(), '\0');
  head.resize(source.read_fully(head));
  return head;
}

class ListedFile final : public ReadableFile {
 public:
  ListedFile(FileSystem& files, const FileSplit& split)
      : file_(files.is_remote(split.path) ? files.open_as_listed(split.file(), split.end)
                                          : open_checked(files, split.path)),
        path_(split.path),
        size_(split.file_size) {
    // Nobody appends to a part that has checksums, so its start is no longer what was listed.
    if (file_->size() > size_ && files.status(checksum_path(path_))) {
      throw Error(ErrorKind::corrupt, fmt::format("{} was saved again after this RDD had listed it", path_));
    }
  }

  std::uint64_t size() const override { return size_; }

  std::size_t read_at(std::uint64_t offset, std::span<char> into) const override {
    if (offset >= size_) return 0;
    into = into.first(std::min<std::uint64_t>(into.size(), size_ - offset));
    if (file_->read_at(offset, into) != into.size()) {
      throw Error(ErrorKind::corrupt,
                  fmt::format("{} no longer has the {} bytes that it was listed with", path_, size_));
    }
    return into.size();
  }

 private:
  std::unique_ptr<ReadableFile> file_;
  std::string path_;
  std::uint64_t size_;
};

class PlainSource final : public ByteSource {
 public:
  PlainSource(std::unique_ptr<ReadableFile> file, const FileSplit& split)
      : file_(std::move(file)), offset_(split.start), own_bytes_(split.end - split.start) {}

  std::size_t read(std::span<char> into) override {
    const auto count = file_->read_at(offset_, into);
    offset_ += count;
    return count;
  }

  std::uint64_t own_bytes() const override { return own_bytes_; }

 private:
  std::unique_ptr<ReadableFile> file_;
  std::uint64_t offset_;
  std::uint64_t own_bytes_;
};

std::size_t drain(std::string& pending, std::span<char> into) {
  const auto count = pending.copy(into.data(), into.size());
  pending.erase(0, count);
  return count;
}

/// Gives back the bytes that were read to look for a mark, unless they are one.
class Utf8Source final : public ByteSource {
 public:
  Utf8Source(std::string head, std::unique_ptr<ByteSource> rest)
      : head_(std::move(head)), rest_(std::move(rest)) {
    if (head_ == utf8_mark) dropped_ = std::exchange(head_, {}).size();
  }

  std::size_t read(std::span<char> into) override {
    return head_.empty() ? rest_->read(into) : drain(head_, into);
  }

  std::uint64_t own_bytes() const override { return std::max(rest_->own_bytes(), dropped_) - dropped_; }

 private:
  std::string head_;
  std::unique_ptr<ByteSource> rest_;
  std::uint64_t dropped_ = 0;
};

class Utf16Source final : public ByteSource {
 public:
  Utf16Source(std::string head, std::unique_ptr<ByteSource> rest, std::string path)
      : input_(std::move(head)),
        rest_(std::move(rest)),
        path_(std::move(path)),
        converter_(::iconv_open("UTF-8", "UTF-16")) {
    if (reinterpret_cast<std::intptr_t>(converter_) == -1) {
      throw Error(ErrorKind::io, "cannot read " + path_ + ": this system's iconv lacks UTF-16");
    }
  }
  Utf16Source(const Utf16Source&) = delete;
  Utf16Source& operator=(const Utf16Source&) = delete;
  ~Utf16Source() override { ::iconv_close(converter_); }

  std::size_t read(std::span<char> into) override {
    while (output_.empty() && !has_ended_) convert();
    return drain(output_, into);
  }

 private:
  void convert() {
    const auto kept = input_.size();
    input_.resize(kept + utf16_chunk_bytes);
    input_.resize(kept + rest_->read(std::span(input_).subspan(kept)));
    has_ended_ = input_.size() == kept;
    output_.resize(2 * input_.size());
    char* in = input_.data();
    char* out = output_.data();
    std::size_t in_left = input_.size();
    std::size_t out_left = output_.size();
    ::iconv(converter_, &in, &in_left, &out, &out_left);
    offset_ += input_.size() - in_left;
    // EINVAL: the input stops inside a character, which the next chunk completes.
    if (in_left > 0 && (errno != EINVAL || has_ended_)) {
      throw Error(ErrorKind::corrupt, fmt::format("{} is not valid UTF-16 at byte {}", path_, offset_));
    }
    input_.erase(0, input_.size() - in_left);
    output_.resize(output_.size() - out_left);
  }

  std::string input_;
  std::unique_ptr<ByteSource> rest_;
  std::string path_;
  iconv_t converter_;
  std::string output_;
  std::uint64_t offset_ = 0;
  bool has_ended_ = false;
};

}  // namespace

std::size_t ByteSource::read_fully(std::span<char> into) {
  std::size_t filled = 0;
  while (filled < into.size()) {
    const auto count = read(into.subspan(filled));
    if (count == 0) break;
    filled += count;
  }
  return filled;
}

std::unique_ptr<ReadableFile> open_listed(FileSystem& files, const FileSplit& split) {
  return std::make_unique<ListedFile>(files, split);
}

std::unique_ptr<ByteSource> open_bytes(FileSystem& files, const FileSplit& split) {
  const auto compression = split.file_size == 0 ? Compression::none : compression_of(split.path);
  if (compression == Compression::bzip2 && split.end - split.start < split.file_size) {
    return read_bzip2_blocks(open_listed(files, split), split);
  }
  auto stored = std::make_unique<PlainSource>(open_listed(files, split), split);
  if (compression == Compression::none) return stored;
  return decompress(std::move(stored), compression, split.path);
}

std::unique_ptr<ByteSource> open_text(FileSystem& files, const FileSplit& split) {
  auto source = open_bytes(files, split);
  if (split.start > 0) return source;
  auto head = read_head(*source);
  if (has_utf16_mark(head))
    return std::make_unique<Utf16Source>(std::move(head), std::move(source), split.path);
  return std::make_unique<Utf8Source>(std::move(head), std::move(source));
}

bool starts_as_utf16(ByteSource& source) { return has_utf16_mark(read_head(source)); }

}  // namespace iskra::detail
