#include <iskra/storage/block.hpp>

#include "storage/piece_scanner.hpp"

#include <string>
#include <utility>

namespace iskra {

struct PieceReader::State {
  explicit State(std::vector<PieceRef> all)
      : pieces(std::move(all)),
        scanner(detail::StoredBlock::of(*pieces.front().block).storage()),
        joiner(detail::StoredBlock::of(*pieces.front().block).storage()->budget) {
    scanner.open(*pieces.front().block, pieces.front().piece);
  }

  /// False after the last piece.
  bool advance() {
    if (current + 1 == pieces.size()) return false;
    scanner.open(*pieces[current + 1].block, pieces[current + 1].piece);
    pieces[current++].block.reset();
    return true;
  }

  std::vector<PieceRef> pieces;
  std::size_t current = 0;
  detail::PieceScanner scanner;
  detail::SegmentJoiner joiner;
};

PieceReader::PieceReader(std::vector<PieceRef> pieces)
    : state_(pieces.empty() ? nullptr : std::make_unique<State>(std::move(pieces))) {}

PieceReader::PieceReader(PieceRef piece) : PieceReader(std::vector{std::move(piece)}) {}
PieceReader::PieceReader(PieceReader&&) noexcept = default;
PieceReader& PieceReader::operator=(PieceReader&&) noexcept = default;
PieceReader::~PieceReader() = default;

std::optional<Segment> PieceReader::next() {
  while (state_) {
    if (const std::optional<Segment> fragment = state_->scanner.next()) {
      if (std::optional<Segment> segment = state_->joiner.add(*fragment)) return segment;
    } else if (!state_->advance()) {
      state_.reset();
    }
  }
  return std::nullopt;
}

Bytes read_all(const PieceRef& piece) {
  detail::PieceScanner scanner(detail::StoredBlock::of(*piece.block).storage());
  scanner.open(*piece.block, piece.piece);
  std::string bytes;
  bytes.reserve(piece.bytes());
  while (const std::optional<Segment> fragment = scanner.next()) bytes += fragment->bytes;
  return Bytes(std::move(bytes));
}

}  // namespace iskra
