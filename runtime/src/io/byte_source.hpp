#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <string>

#include "iskra/io/input_files.hpp"

namespace iskra::detail {

/// The bytes from a split's start to the end of its file, in order.
class ByteSource {
 public:
  static constexpr std::uint64_t unbounded = std::numeric_limits<std::uint64_t>::max();

  virtual ~ByteSource() = default;

  /// Fills some of `into`, which is not empty. Returns 0 only at the end.
  virtual std::size_t read(std::span<char> into) = 0;

  /// How many of the bytes are the split's own. Known, at the latest, once a later byte has been read.
  virtual std::uint64_t own_bytes() const { return unbounded; }

  /// Fills all of `into`, unless the bytes end first.
  std::size_t read_fully(std::span<char> into);
};

/// Opens a file as it was listed: reads stop at that size, and throw if the file has become shorter.
std::unique_ptr<ReadableFile> open_listed(FileSystem& files, const FileSplit& split);

/// A split's bytes, decompressed as its suffix says.
std::unique_ptr<ByteSource> open_bytes(FileSystem& files, const FileSplit& split);

/// As `open_bytes`, without a byte order mark at the file's start, and with UTF-16 turned into UTF-8.
std::unique_ptr<ByteSource> open_text(FileSystem& files, const FileSplit& split);

/// Consumes the first bytes.
bool starts_as_utf16(ByteSource& source);

}  // namespace iskra::detail
