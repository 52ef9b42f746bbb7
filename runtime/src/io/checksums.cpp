#include "io/checksums.hpp"

#include <fmt/core.h>
#include <isa-l/crc.h>

#include <algorithm>
#include <boost/endian/conversion.hpp>
#include <cstring>
#include <utility>

#include "io/names.hpp"
#include "iskra/base/error.hpp"

namespace iskra::detail {
namespace {

constexpr std::string_view sums_magic{"crc\0", 4};
constexpr std::size_t header_bytes = 8;
constexpr std::size_t sum_bytes = 4;
constexpr std::uint32_t written_chunk_bytes = 512;
constexpr std::uint32_t max_chunk_bytes = 1 << 20;
constexpr std::size_t flush_bytes = 16 << 10;

std::uint32_t crc_of(std::string_view bytes, std::uint32_t so_far = 0) {
  return ::crc32_gzip_refl(so_far, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
}

std::uint32_t load(const char* bytes) {
  return boost::endian::load_big_u32(reinterpret_cast<const unsigned char*>(bytes));
}

class CheckedFile final : public ReadableFile {
 public:
  CheckedFile(FileSystem& files, std::string path)
      : path_(std::move(path)),
        data_(files.open(path_)),
        sums_(files.open(checksum_path(path_))),
        size_(data_->size()) {
    std::string header(header_bytes, '\0');
    sums_->read_at(0, header);
    chunk_ = load(&header[sums_magic.size()]);
    if (!header.starts_with(sums_magic) || chunk_ == 0 || chunk_ > max_chunk_bytes)
      fail("has a damaged checksum file");
    if (sums_->size() != header_bytes + chunks_to(size_) * sum_bytes)
      fail("is not as long as when it was saved");
  }

  std::uint64_t size() const override { return size_; }

  std::size_t read_at(std::uint64_t offset, std::span<char> into) const override {
    const auto end = std::min(size_, offset + into.size());
    if (offset >= end) return 0;
    into = into.first(end - offset);
    const auto first = offset / chunk_;
    const auto count = chunks_to(end) - first;
    // The bytes go straight to the caller. What their first and last chunks have besides is read apart.
    std::string before(offset - first * chunk_, '\0');
    std::string after(std::min(size_, chunks_to(end) * chunk_) - end, '\0');
    std::string sums(count * sum_bytes, '\0');
    data_->read_at(first * chunk_, before);
    std::ranges::fill(into.subspan(data_->read_at(offset, into)), '\0');
    data_->read_at(end, after);
    sums_->read_at(header_bytes + first * sum_bytes, sums);
    std::string_view rest(into.data(), into.size());
    for (std::size_t index = 0; index < count; ++index) {
      const auto piece = rest.substr(0, index == 0 ? chunk_ - before.size() : chunk_);
      rest.remove_prefix(piece.size());
      auto crc = crc_of(piece, index == 0 ? crc_of(before) : 0);
      if (index + 1 == count) crc = crc_of(after, crc);
      if (crc != load(&sums[index * sum_bytes]))
        fail(fmt::format("has changed since it was saved, near byte {}", (first + index) * chunk_));
    }
    return into.size();
  }

 private:
  std::uint64_t chunks_to(std::uint64_t end) const { return (end + chunk_ - 1) / chunk_; }

  [[noreturn]] void fail(std::string_view what) const {
    throw Error(ErrorKind::corrupt, fmt::format("{} {}. If it was edited on purpose, remove {}", path_, what,
                                                checksum_path(path_)));
  }

  std::string path_;
  std::unique_ptr<ReadableFile> data_;
  std::unique_ptr<ReadableFile> sums_;
  std::uint64_t size_;
  std::uint64_t chunk_ = 0;
};

/// The last chunk's sum is written by the first `sync` or `close`, so nothing may be appended after one.
class SummingFile final : public WritableFile {
 public:
  SummingFile(std::unique_ptr<WritableFile> data, std::unique_ptr<WritableFile> sums)
      : data_(std::move(data)), sums_(std::move(sums)), pending_(sums_magic) {
    put(written_chunk_bytes);
  }

  void append(std::string_view bytes) override {
    data_->append(bytes);
    while (!bytes.empty()) {
      const auto piece = bytes.substr(0, written_chunk_bytes - in_chunk_);
      bytes.remove_prefix(piece.size());
      crc_ = crc_of(piece, crc_);
      in_chunk_ += piece.size();
      if (in_chunk_ == written_chunk_bytes) end_chunk();
    }
    if (pending_.size() >= flush_bytes) sums_->append(std::exchange(pending_, {}));
  }

  void sync() override {
    finish();
    data_->sync();
    sums_->sync();
  }

  void start_sync() override { data_->start_sync(); }

  void close() override {
    finish();
    data_->close();
    sums_->close();
  }

 private:
  void put(std::uint32_t value) {
    boost::endian::native_to_big_inplace(value);
    pending_.append(reinterpret_cast<const char*>(&value), sizeof value);
  }

  void end_chunk() {
    put(std::exchange(crc_, 0));
    in_chunk_ = 0;
  }

  void finish() {
    if (in_chunk_ > 0) end_chunk();
    if (!pending_.empty()) sums_->append(std::exchange(pending_, {}));
  }

  std::unique_ptr<WritableFile> data_;
  std::unique_ptr<WritableFile> sums_;
  std::string pending_;
  std::uint32_t crc_ = 0;
  std::size_t in_chunk_ = 0;
};

}  // namespace

std::unique_ptr<ReadableFile> open_checked(FileSystem& files, const std::string& path) {
  if (files.status(checksum_path(path))) return std::make_unique<CheckedFile>(files, path);
  return files.open(path);
}

std::unique_ptr<WritableFile> with_checksums(std::unique_ptr<WritableFile> data,
                                             std::unique_ptr<WritableFile> checksums) {
  return std::make_unique<SummingFile>(std::move(data), std::move(checksums));
}

}  // namespace iskra::detail
