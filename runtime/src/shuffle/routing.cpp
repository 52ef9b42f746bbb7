#include <iskra/shuffle/routing.hpp>

#include <iskra/base/text.hpp>
#include <iskra/config/conf.hpp>

#include <algorithm>

#include "shuffle/key_hash.hpp"

namespace iskra::detail {

int pieces_per_partition(const Driver& driver, int partitions) {
  const auto pieces = driver.conf().get_int("spark.iskra.shuffle.pieces") / std::max(partitions, 1);
  return static_cast<int>(std::clamp<std::int64_t>(pieces, 1, 1 << 16));
}

AnyPieceChooser::AnyPieceChooser(const Layout& layout)
    : layout_(layout), router_(layout.router.empty() ? nullptr : receive_object<Router>(layout.router)) {}

void AnyPieceChooser::choose(std::size_t records) {
  const auto partitions = static_cast<std::uint32_t>(layout_.partitions);
  const auto pieces = static_cast<std::uint32_t>(layout_.pieces);
  if (router_) {
    const auto ranges = static_cast<std::uint32_t>(router_->ranges_per_partition());
    const std::uint32_t highest = *std::max_element(pieces_.begin(), pieces_.begin() + records);
    if (highest >= partitions * ranges) {
      throw Error(ErrorKind::invalid_argument,
                  concat("a partitioner of ", partitions, " partitions gave partition ",
                         static_cast<std::int32_t>(highest)));
    }
    if (layout_.pieces_are_ranges) return invariant(ranges == pieces, "a sort has a piece for each range");
    for (std::size_t i = 0; i < records; ++i) pieces_[i] = pieces_[i] / ranges * pieces;
    if (!needs_hashes()) return;
  }

  PerRecord<std::uint64_t> hashes;
  keys_.hash(hashes.data());
  if (layout_.level > 0) {
    const std::uint64_t salt = Random(static_cast<std::uint64_t>(layout_.level))();
    for (std::size_t i = 0; i < records; ++i) hashes[i] = hash_key(hashes[i] ^ salt);
  }
  if (router_) {
    for (std::size_t i = 0; i < records; ++i)
      pieces_[i] += scale(static_cast<std::uint32_t>(hashes[i]), pieces);
  } else {
    for (std::size_t i = 0; i < records; ++i) {
      pieces_[i] = scale(static_cast<std::uint32_t>(hashes[i] >> 32), partitions) * pieces +
                   scale(static_cast<std::uint32_t>(hashes[i]), pieces);
    }
  }
}

void throw_wrong_key_type() {
  throw Error(ErrorKind::invalid_argument, "this partitioner was made for keys of another type");
}

std::vector<Piece> pieces_of(const std::shared_ptr<const Block>& block) {
  std::vector<Piece> pieces(static_cast<std::size_t>(block->pieces()));
  for (int piece = 0; piece < block->pieces(); ++piece) {
    if (block->records(piece) != 0) pieces[static_cast<std::size_t>(piece)].push_back({block, piece});
  }
  return pieces;
}

Layout split_layout(int level) { return {.pieces = 32, .level = level + 1}; }

}  // namespace iskra::detail
