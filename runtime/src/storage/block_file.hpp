#pragma once

#include "storage/block_layout.hpp"
#include "storage/storage.hpp"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

// The one format in which blocks go to disk. docs/formats.md describes it.
namespace iskra::detail {

std::uint64_t checksum(std::string_view bytes, std::uint64_t seed) noexcept;

/// How many of the first `parts` make one segment together: those of one piece that fit, and at least one.
std::size_t joinable_parts(std::span<const Part> parts) noexcept;

/// Writes parts from memory, which are in the order of their pieces. Adds their frames to `written` and
/// the file to `files`.
void write_frames(Storage& storage, std::span<const Part> parts, std::vector<Part>& written, FileList& files);

/// Reads frames into a buffer of its own.
class BlockFileReader {
 public:
  explicit BlockFileReader(MemoryBudget& budget) noexcept : charge_(budget) {}

  /// Must come before reading an entry of that many bytes.
  void reserve(std::size_t bytes);

  /// The bytes are valid until the next call. Throws ErrorKind::corrupt, or what the file system throws.
  std::string_view read(const BlockLayout& layout, const IndexEntry& entry);

 private:
  MemoryCharge charge_;
  std::unique_ptr<char[]> buffer_;
};

}  // namespace iskra::detail
