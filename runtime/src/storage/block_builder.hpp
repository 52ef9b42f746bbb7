#pragma once

#include <iskra/storage/block_writer.hpp>

#include "storage/append_log.hpp"
#include "storage/block_layout.hpp"
#include "storage/storage.hpp"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

namespace iskra::detail {

/// All of a BlockWriter but its inline path.
class BlockBuilder {
 public:
  BlockBuilder(std::shared_ptr<Storage> storage, int pieces);

  PieceCursor* cursors() noexcept { return cursors_.data(); }

  /// Moves the cursors. Only for a builder that began with no pieces.
  int add_piece();

  /// BlockWriter::append, where the piece's cursor has too little room.
  char* append_elsewhere(int piece, std::size_t bytes, std::uint32_t records);

  void append(int piece, std::string_view bytes, std::uint32_t records);

  std::shared_ptr<Block> finish();

 private:
  int pieces() const noexcept { return static_cast<int>(cursors_.size()); }
  /// Leaves room for `bytes` at the piece's cursor.
  void make_room(int piece, std::size_t bytes);
  char* append_to_segment(int piece, std::size_t bytes, std::uint32_t records);
  void leave_log();
  void close_segment(int piece);
  void close_all_segments();
  void spill();
  void compact();
  void count_bookkeeping();

  const std::shared_ptr<Storage> storage_;
  std::vector<PieceCursor> cursors_;
  std::optional<AppendLog> log_;  ///< While it is there, no cursor has room.
  std::vector<int> open_pieces_;
  Arena memory_;
  std::vector<Part> in_memory_;
  std::vector<Part> on_disk_;
  FileList files_;
  MemoryCharge bookkeeping_;
};

}  // namespace iskra::detail
