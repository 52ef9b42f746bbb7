#include "storage/local_outputs.hpp"

#include "storage/stored_block.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace iskra::detail {

LocalOutputs::LocalOutputs(std::shared_ptr<const ShuffleLocations> locations, std::vector<Output> outputs)
    : locations_(std::move(locations)), outputs_(std::move(outputs)), all_(outputs_.size()) {
  std::ranges::sort(outputs_, {}, &Output::map);
  std::iota(all_.begin(), all_.end(), 0U);
  if (!locations_->is_whole) return;
  std::uint64_t records = 0;
  std::size_t pieces = 0;
  for (const Output& output : outputs_) {
    records += output.block->records();
    pieces = std::max(pieces, static_cast<std::size_t>(output.block->pieces()));
  }
  if (records < outputs_.size() * pieces / 8) list_holders(pieces);
}

void LocalOutputs::list_holders(std::size_t pieces) {
  const auto for_each_filled = [this](const auto& visit) {
    for (const std::uint32_t place : all_) {
      int previous = -1;
      for (const Part& part : StoredBlock::of(*outputs_[place].block).layout()->parts()) {
        if (std::exchange(previous, part.piece) != part.piece)
          visit(static_cast<std::size_t>(part.piece), place);
      }
    }
  };
  // A counting sort. Each piece's start is kept one place up until its holders are in.
  starts_.resize(pieces + 2);
  for_each_filled([this](std::size_t piece, std::uint32_t /*place*/) { ++starts_[piece + 2]; });
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  holders_.resize(starts_.back());
  for_each_filled([this](std::size_t piece, std::uint32_t place) { holders_[starts_[piece + 1]++] = place; });
}

std::span<const std::uint32_t> LocalOutputs::holders_of(int piece) const noexcept {
  const auto row = static_cast<std::size_t>(piece);
  if (row + 2 >= starts_.size()) return all_;
  return std::span(holders_).subspan(starts_[row], starts_[row + 1] - starts_[row]);
}

}  // namespace iskra::detail
