#pragma once

#include <iskra/base/error.hpp>
#include <iskra/base/random.hpp>
#include <iskra/codec/codec.hpp>
#include <iskra/io/file_system.hpp>
#include <iskra/storage/block_manager.hpp>
#include <iskra/storage/settings.hpp>

#include "support/temporary_directory.hpp"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace iskra::test {

inline constexpr std::size_t kib = 1024;
inline constexpr std::size_t mib = 1024 * kib;

using Records = std::vector<std::string>;

/// A manager with scratch files of its own, under "local/scratch".
struct Store {
  explicit Store(std::uint64_t memory_bytes, std::shared_ptr<FileSystem> files = local_file_system(),
                 int task_threads = 1)
      : blocks({.memory_bytes = memory_bytes,
                .task_threads = task_threads,
                .scratch_directories = {directory / "local/scratch"}},
               std::move(files)) {}

  /// Pushes every block out of memory.
  void evict_all() { MemoryReservation(blocks).resize(std::size_t{1} << 40); }

  /// Replaces each block file with what `change` makes of it.
  template <class Change>
  void rewrite_files(Change change) const {
    for (const std::string& name : directory.entries("local/scratch")) {
      std::string content = directory.read("local/scratch/" + name);
      change(content);
      directory.write("local/scratch/" + name, content);
    }
  }

  void damage_files() const {
    rewrite_files([](std::string& content) { content[content.size() / 2] ^= 1; });
  }

  TemporaryDirectory directory;
  BlockManager blocks;
};

/// Bytes that do not compress.
inline std::string noise(Random& random, std::size_t size) {
  std::string bytes(size + sizeof(std::uint64_t), '\0');
  for (char* at = bytes.data(); at < bytes.data() + size;) at = encode_to(at, random());
  bytes.resize(size);
  return bytes;
}

inline Records noise_records(std::uint64_t seed, std::size_t count, std::size_t size) {
  Random random(seed);
  Records records;
  while (records.size() < count) records.push_back(noise(random, size));
  return records;
}

inline void append(BlockWriter& writer, int piece, const std::string& record) {
  encode_to(writer.append(piece, encoded_size(record)), record);
}

inline std::shared_ptr<const Block> make_block(BlockManager& blocks, const std::vector<Records>& pieces) {
  BlockWriter writer(blocks, static_cast<int>(pieces.size()));
  int piece = 0;
  for (const Records& records : pieces) {
    for (const std::string& record : records) append(writer, piece, record);
    ++piece;
  }
  return writer.finish();
}

/// Throws unless the segment is exactly the records that it says.
inline void decode_segment(const Segment& segment, Records& records) {
  Reader input(segment.bytes);
  for (std::uint32_t i = 0; i < segment.records; ++i) records.push_back(decode<std::string>(input));
  input.expect_end();
}

inline Records read_records(std::vector<PieceRef> pieces) {
  PieceReader reader(std::move(pieces));
  Records records;
  while (const std::optional<Segment> segment = reader.next()) decode_segment(*segment, records);
  return records;
}

template <class Action>
std::optional<Error> error_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error;
  }
  return std::nullopt;
}

/// Whether `action` throws that kind of error, with `text` in its message.
template <class Action>
bool fails_with(ErrorKind kind, std::string_view text, Action action) {
  const std::optional<Error> error = error_of(action);
  return error && error->kind() == kind &&
         std::string_view(error->what()).find(text) != std::string_view::npos;
}

}  // namespace iskra::test
