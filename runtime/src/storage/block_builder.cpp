#include "storage/block_builder.hpp"

#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>
#include <iskra/codec/codec.hpp>
#include <iskra/storage/block_manager.hpp>

#include "storage/block_file.hpp"
#include "storage/stored_block.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace iskra {
namespace detail {
namespace {

constexpr int fewest_logged_pieces = 16;
constexpr std::size_t first_segment = 64;
constexpr std::size_t doubling_limit = 2048;
constexpr std::size_t largest_compaction = std::size_t{8} << 20;
constexpr std::size_t tolerated_waste = 1024;

/// Segments grow with their piece, so that the room left unused in each stays in proportion.
std::size_t next_segment_size(std::size_t piece_bytes) {
  const std::size_t size = std::max(std::min(piece_bytes, doubling_limit), piece_bytes / 3);
  // Whole multiples keep flat records aligned, so that they can be read where they lie.
  return std::clamp(size / first_segment * first_segment, first_segment, segment_bytes);
}

std::size_t checked_count(int pieces) {
  if (pieces < 0) throw Error(ErrorKind::invalid_argument, concat("a block cannot have ", pieces, " pieces"));
  return static_cast<std::size_t>(pieces);
}

}  // namespace

BlockBuilder::BlockBuilder(std::shared_ptr<Storage> storage, int pieces)
    : storage_(std::move(storage)),
      cursors_(checked_count(pieces)),
      memory_(storage_->budget),
      bookkeeping_(storage_->budget) {
  count_bookkeeping();
  if (pieces >= fewest_logged_pieces) log_.emplace(storage_->budget, pieces);
}

int BlockBuilder::add_piece() {
  cursors_.emplace_back();
  return pieces() - 1;
}

char* BlockBuilder::append_elsewhere(int piece, std::size_t bytes, std::uint32_t records) {
  if (log_) {
    if (char* room = log_->append(piece, bytes, records)) return room;
    leave_log();
  }
  return append_to_segment(piece, bytes, records);
}

char* BlockBuilder::append_to_segment(int piece, std::size_t bytes, std::uint32_t records) {
  PieceCursor& cursor = cursors_[static_cast<std::size_t>(piece)];
  if (bytes > static_cast<std::size_t>(cursor.end - cursor.at)) make_room(piece, bytes);
  return cursor.advance(bytes, records);
}

void BlockBuilder::leave_log() {
  // So that each piece's first segment is sized by what it has so far.
  log_->replay([this](int piece, std::string_view bytes, std::uint32_t /*records*/) {
    cursors_[static_cast<std::size_t>(piece)].earlier_bytes += static_cast<std::uint32_t>(bytes.size());
  });
  log_->replay([this](int piece, std::string_view bytes, std::uint32_t records) {
    copy_bytes(append_to_segment(piece, bytes.size(), records), bytes.data(), bytes.size());
  });
  log_.reset();
}

void BlockBuilder::make_room(int piece, std::size_t bytes) {
  PieceCursor& cursor = cursors_[static_cast<std::size_t>(piece)];
  const auto used = static_cast<std::size_t>(cursor.at - cursor.start);
  const std::size_t piece_bytes = cursor.earlier_bytes + used;
  // After an append that is large in itself, spare room would seldom fit the next.
  const std::size_t usual = next_segment_size(piece_bytes);
  std::size_t wanted = bytes > usual / 2 ? bytes : usual;

  const bool may_grow = cursor.start != nullptr && used + bytes <= segment_bytes;
  if (cursor.start != nullptr) memory_.take_back(cursor.at, std::exchange(cursor.end, cursor.at));
  if (may_grow) wanted = std::min(wanted, segment_bytes - used);

  const bool grows = may_grow && memory_.continues(cursor.at, bytes);
  std::span<char> room = memory_.allocate(bytes, wanted);
  if (room.empty()) {
    spill();
    room = memory_.allocate(bytes, bytes);
  } else if (grows) {
    cursor.end = room.data() + room.size();
    return;
  }

  if (cursor.start == nullptr) {
    open_pieces_.push_back(piece);
  } else {
    close_segment(piece);
  }
  cursor.start = cursor.at = room.data();
  cursor.end = room.data() + room.size();
  count_bookkeeping();
}

void BlockBuilder::append(int piece, std::string_view bytes, std::uint32_t records) {
  std::copy(bytes.begin(), bytes.end(), append_elsewhere(piece, bytes.size(), records));
}

void BlockBuilder::close_segment(int piece) {
  PieceCursor& cursor = cursors_[static_cast<std::size_t>(piece)];
  const auto bytes = static_cast<std::size_t>(cursor.at - cursor.start);
  if (bytes == 0) return;
  invariant(cursor.records > 0, "bytes were appended to a block as no record");
  in_memory_.push_back(
      {.place = Place(cursor.start), .bytes = bytes, .records = cursor.records, .piece = piece});
  cursor.records = 0;
  cursor.earlier_bytes =
      static_cast<std::uint32_t>(std::min(cursor.earlier_bytes + bytes, 4 * segment_bytes));
}

void BlockBuilder::close_all_segments() {
  for (const int piece : open_pieces_) {
    close_segment(piece);
    cursors_[static_cast<std::size_t>(piece)] = {};
  }
  open_pieces_.clear();
  sort_by_piece(in_memory_, pieces());
}

void BlockBuilder::spill() {
  close_all_segments();
  const std::size_t frames_before = on_disk_.size();
  try {
    write_frames(*storage_, in_memory_, on_disk_, files_);
  } catch (...) {
    on_disk_.resize(frames_before);
    throw;
  }
  in_memory_.clear();
  memory_.clear();
}

/// A finished block may live long, so a small one that left much room unused is copied to fit.
void BlockBuilder::compact() {
  std::size_t bytes = 0;
  for (const Part& part : in_memory_) bytes += part.bytes;
  const std::size_t waste = memory_.held() - bytes;
  if (bytes == 0 || bytes > largest_compaction || waste <= std::max(bytes / 2, tolerated_waste)) return;

  Arena exact(storage_->budget);
  char* at = exact.allocate_exactly(bytes, storage_->budget.claim_for(bytes));
  if (at == nullptr) return;
  std::size_t kept = 0;
  for (std::span<const Part> rest = in_memory_; !rest.empty();) {
    const std::size_t count = joinable_parts(rest);
    Part joined{.place = Place(at), .piece = rest[0].piece};
    for (const Part& part : rest.first(count)) {
      at = std::copy_n(part.place.memory(), part.bytes, at);
      joined.bytes += part.bytes;
      joined.records += part.records;
    }
    rest = rest.subspan(count);
    in_memory_[kept++] = joined;
  }
  in_memory_.resize(kept);
  memory_.swap(exact);
}

void BlockBuilder::count_bookkeeping() {
  const std::size_t bytes = cursors_.capacity() * sizeof(PieceCursor) +
                            (in_memory_.capacity() + on_disk_.capacity()) * sizeof(Part);
  // The lock is not worth taking for a writer that has hardly begun.
  if (bytes > tolerated_waste) bookkeeping_.set(bytes);
}

std::shared_ptr<Block> BlockBuilder::finish() {
  if (log_) {
    if (const PackedPieces packed = log_->pack(memory_))
      return StoredBlock::make(storage_, packed, pieces(), std::move(memory_));
    leave_log();
  }
  close_all_segments();
  compact();
  if (!on_disk_.empty()) in_memory_.insert(in_memory_.begin(), on_disk_.begin(), on_disk_.end());
  return StoredBlock::make(storage_, std::move(in_memory_), pieces(), std::move(memory_), std::move(files_));
}

}  // namespace detail

BlockWriter::BlockWriter(BlockManager& blocks, int pieces)
    : builder_(std::make_unique<detail::BlockBuilder>(blocks.storage_, pieces)),
      cursors_(builder_->cursors()) {}

BlockWriter::BlockWriter(BlockWriter&&) noexcept = default;
BlockWriter& BlockWriter::operator=(BlockWriter&&) noexcept = default;
BlockWriter::~BlockWriter() = default;

char* BlockWriter::append_elsewhere(int piece, std::size_t bytes, std::uint32_t records) {
  return builder_->append_elsewhere(piece, bytes, records);
}

void BlockWriter::append_bytes(int piece, std::string_view bytes) {
  for (std::size_t done = 0; done < bytes.size(); done += detail::segment_bytes) {
    builder_->append(piece, bytes.substr(done, detail::segment_bytes), 1);
  }
}

std::shared_ptr<Block> BlockWriter::finish() {
  invariant(builder_ != nullptr, "a BlockWriter was finished twice");
  const std::unique_ptr<detail::BlockBuilder> builder = std::move(builder_);
  cursors_ = nullptr;
  return builder->finish();
}

}  // namespace iskra
