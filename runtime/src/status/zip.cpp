#include "status/zip.hpp"

#include <zlib.h>
#include <iskra/base/error.hpp>

#include <cstdint>
#include <initializer_list>
#include <utility>

namespace iskra::detail::status {
namespace {

void put_little_endian(std::string& into, int width, std::initializer_list<std::uint64_t> numbers) {
  for (const std::uint64_t number : numbers) {
    for (int byte = 0; byte < width; ++byte) into += static_cast<char>(number >> (8 * byte));
  }
}

}  // namespace

void ZipArchive::add(std::string_view name, std::string_view content) {
  if (++count_ > 0xffff) throw Error(ErrorKind::limit, "a ZIP archive holds at most 65,535 files");
  constexpr std::uint64_t version = 20;
  constexpr std::uint64_t first_day_of_1980 = 0x21;
  std::string header;
  put_little_endian(header, 2, {version, 0, 0, 0, first_day_of_1980});  // No flags, no method, midnight.
  put_little_endian(header, 4,
                    {crc32_z(0, reinterpret_cast<const Bytef*>(content.data()), content.size()),
                     content.size(), content.size()});
  put_little_endian(header, 2, {name.size(), 0});

  directory_ += "PK\1\2";
  put_little_endian(directory_, 2, {version});
  directory_ += header;
  put_little_endian(directory_, 2, {0, 0, 0});  // No comment, the first disk, no attributes.
  put_little_endian(directory_, 4, {0, entries_.size()});
  directory_ += name;
  entries_.append("PK\3\4").append(header).append(name).append(content);
}

std::string ZipArchive::finish() && {
  const std::size_t directory_offset = entries_.size();
  entries_.append(directory_).append("PK\5\6");
  put_little_endian(entries_, 2, {0, 0, count_, count_});
  put_little_endian(entries_, 4, {directory_.size(), directory_offset});
  put_little_endian(entries_, 2, {0});
  return std::move(entries_);
}

}  // namespace iskra::detail::status
