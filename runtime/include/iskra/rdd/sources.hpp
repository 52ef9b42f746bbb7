#pragma once

#include <iskra/rdd/computation.hpp>
#include <iskra/shuffle/block_streams.hpp>

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

// parallelize and range.
namespace iskra::detail {

/// Where slice `index` of `slices` starts among `size` records.
std::uint64_t slice_start(std::uint64_t size, int slices, int index);

/// The given number, checked, or else the default parallelism.
int source_partitions(Driver& driver, std::optional<int> partitions);

/// Up to this much travels with the lineage, which saves each task a round trip to the driver.
inline constexpr std::size_t max_inlined_bytes = std::size_t{32} << 10;

template <class T>
struct InlinedRecords {
  StreamPtr<T> compute(const Partition& partition) const {
    return range_stream<T>(partition.task(), partition.index(), [this](int index) {
      const auto at = [this](int slice) {
        return records.begin() + static_cast<std::ptrdiff_t>(slice_start(records.size(), partitions, slice));
      };
      return std::vector<T>(at(index), at(index + 1));
    });
  }

  std::vector<T> records;
  int partitions = 1;
};

/// The driver offers the block until the second part of the result is gone.
std::pair<std::int64_t, std::shared_ptr<const void>> share_block(const std::shared_ptr<Driver>& driver,
                                                                 std::shared_ptr<const Block> block);
Piece fetch_shared_piece(std::int64_t block, const Partition& partition);

template <class T>
struct SharedRecords {
  StreamPtr<T> compute(const Partition& partition) const {
    return read_piece<T>(partition.task(), fetch_shared_piece(block, partition));
  }

  std::int64_t block = 0;
};

template <class T, class Range>
NodePtr parallelize_node(const std::shared_ptr<Driver>& driver, const Range& records, int partitions) {
  using Element = std::ranges::range_value_t<const Range>;
  RddShape shape{.name = "parallelize", .partitions = partitions};
  std::size_t bytes = 0;
  for (auto record = std::ranges::begin(records);
       record != std::ranges::end(records) && bytes <= max_inlined_bytes; ++record) {
    bytes += encoded_size<Element>(*record);
  }
  if (bytes <= max_inlined_bytes) {
    InlinedRecords<T> inlined{{}, partitions};
    for (const auto& record : records) inlined.records.push_back(T(record));
    return make_node<T>(driver, std::move(shape), std::move(inlined));
  }

  BlockWriter writer(driver->blocks(), partitions);
  const auto size = static_cast<std::uint64_t>(std::ranges::distance(records));
  auto record = std::ranges::begin(records);
  for (int slice = 0; slice < partitions; ++slice) {
    auto left = slice_start(size, partitions, slice + 1) - slice_start(size, partitions, slice);
    if constexpr (std::ranges::contiguous_range<const Range>) {
      write_records(writer, slice, std::span<const Element>(std::to_address(record), left));
      record += static_cast<std::ptrdiff_t>(left);
    } else {
      for (; left > 0; --left, ++record) {
        const Element& element = *record;
        encode_to(writer.append(slice, encoded_size(element)), element);
      }
    }
  }
  auto [block, lease] = share_block(driver, writer.finish());
  return make_node(driver, std::move(shape),
                   ship_object<Computation, ComputationOf<T, SharedRecords<T>>>({block}), std::move(lease));
}

}  // namespace iskra::detail
