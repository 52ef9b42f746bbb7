#include <iskra/shuffle/block_streams.hpp>

#include <iterator>

namespace iskra::detail {

std::uint64_t count_records(const Piece& piece) {
  std::uint64_t total = 0;
  for (const PieceRef& part : piece) total += part.records();
  return total;
}

std::uint64_t count_bytes(const Piece& piece) {
  std::uint64_t total = 0;
  for (const PieceRef& part : piece) total += part.bytes();
  return total;
}

Piece concatenate(std::vector<Piece> pieces) {
  Piece whole;
  for (Piece& piece : pieces) std::ranges::move(piece, std::back_inserter(whole));
  return whole;
}

SegmentCursor::SegmentCursor(const TaskContext& task, Piece piece)
    : unread(count_records(piece)), task_(task), segments_(std::move(piece)) {}

bool SegmentCursor::find_records() {
  task_.check_cancelled();
  if (left != 0) return true;
  bytes.expect_end();
  const std::optional<Segment> segment = segments_.next();
  if (!segment) return false;
  bytes = Reader(segment->bytes);
  left = segment->records;
  return true;
}

}  // namespace iskra::detail
