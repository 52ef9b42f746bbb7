#include <iskra/shuffle/piece_queue.hpp>

#include <algorithm>

namespace iskra::detail {

void PieceQueue::add(std::vector<std::vector<Piece>> sides, int level) {
  for (std::size_t piece = sides.front().size(); piece-- > 0;) {
    if (std::ranges::all_of(sides, [piece](const auto& side) { return side[piece].empty(); })) continue;
    Item& item = items_.emplace_back();
    item.level = level;
    for (std::vector<Piece>& side : sides) item.sides.push_back(std::move(side[piece]));
  }
}

PieceQueue::Item PieceQueue::pop() {
  Item item = std::move(items_.back());
  items_.pop_back();
  return item;
}

bool claim(MemoryReservation& memory, std::size_t bytes, std::size_t keys, int level, std::string_view what) {
  // A table keeps its memory from piece to piece, so the claim does not shrink with it.
  if (bytes <= memory.size() || memory.try_resize(bytes)) return true;
  if (keys > 1 && level < deepest_level) return false;
  memory.resize_or_fail(bytes, what);
  return true;
}

}  // namespace iskra::detail
