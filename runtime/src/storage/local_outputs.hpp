#pragma once

#include <iskra/storage/block.hpp>

#include "storage/map_locations.hpp"

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace iskra::detail {

/// The map outputs that an executor holds itself, according to one answer of the tracker. It never changes.
class LocalOutputs {
 public:
  struct Output {
    int map;
    std::shared_ptr<const Block> block;
  };

  LocalOutputs(std::shared_ptr<const ShuffleLocations> locations, std::vector<Output> outputs);

  bool follows(const ShuffleLocations& locations) const noexcept { return &locations == locations_.get(); }

  std::size_t size() const noexcept { return outputs_.size(); }
  const Output& operator[](std::size_t place) const noexcept { return outputs_[place]; }

  /// The places of the outputs that may have something in a piece, in map order.
  std::span<const std::uint32_t> holders_of(int piece) const noexcept;

 private:
  void list_holders(std::size_t pieces);

  std::shared_ptr<const ShuffleLocations> locations_;
  std::vector<Output> outputs_;
  std::vector<std::uint32_t> all_;
  /// Only where most pieces are empty, so that no reducer looks into every output.
  std::vector<std::uint32_t> holders_;
  std::vector<std::size_t> starts_;
};

}  // namespace iskra::detail
