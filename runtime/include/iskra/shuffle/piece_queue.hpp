#pragma once

#include <iskra/rdd/partition.hpp>
#include <iskra/shuffle/routing.hpp>
#include <iskra/storage/memory_reservation.hpp>

#include <cstddef>
#include <string_view>
#include <utility>
#include <vector>

namespace iskra::detail {

/// The pieces that an operation on keys has yet to work through. With several inputs, or sides, the pieces
/// of the same number hold the same keys and are taken together.
class PieceQueue {
 public:
  struct Item {
    std::vector<Piece> sides;
    int level = 0;
  };

  /// `sides[side][piece]`. They come before the pieces that wait already, so few splits are open at once.
  void add(std::vector<std::vector<Piece>> sides, int level);
  bool empty() const noexcept { return items_.empty(); }
  Item pop();

  /// Adds the inputs of a partition, made by partitioned_input, whose values have these types.
  template <class K, class... Values>
  void add_inputs(const Partition& partition, int pieces) {
    std::vector<std::vector<Piece>> sides;
    (sides.push_back(input<K, Values>(partition, static_cast<int>(sides.size()), pieces)), ...);
    add(std::move(sides), 0);
  }

  /// Puts an item back as smaller ones.
  template <class K, class... Values>
  void split(TaskContext& task, Item item) {
    std::vector<std::vector<Piece>> sides;
    (sides.push_back(pieces_of(
         write_pairs(task, split_layout(item.level),
                     *read_piece<std::pair<K, Values>>(task, std::move(item.sides[sides.size()]))))),
     ...);
    add(std::move(sides), item.level + 1);
  }

 private:
  template <class K, class V>
  static std::vector<Piece> input(const Partition& partition, int dependency, int pieces) {
    if (partition.is_shuffle(dependency)) return partition.fetch(dependency, pieces);
    return pieces_of(
        write_pairs(partition.task(), {.pieces = pieces}, *partition.stream<std::pair<K, V>>(dependency)));
  }

  std::vector<Item> items_;
};

/// Grows `memory` to `bytes` for a table of that many keys. False if the piece should be split instead.
/// Where splitting cannot help, it takes all that the budget has, or throws ErrorKind::limit naming `what`.
bool claim(MemoryReservation& memory, std::size_t bytes, std::size_t keys, int level, std::string_view what);

}  // namespace iskra::detail
