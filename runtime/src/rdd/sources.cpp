#include <iskra/rdd/sources.hpp>

#include <iskra/context/context.hpp>
#include <iskra/storage/block_manager.hpp>

#include <cstring>

#include "rdd/recipes.hpp"

namespace iskra {
namespace detail {
namespace {

/// Unsigned, so that no range of 64-bit numbers overflows.
struct Progression {
  std::uint64_t start = 0;
  std::uint64_t step = 0;
  std::uint64_t size = 0;
};

class ProgressionStream final : public Stream<std::int64_t> {
 public:
  ProgressionStream(const TaskContext& task, Progression left) : task_(task), left_(left) {}

  std::span<std::int64_t> next() override {
    task_.check_cancelled();
    const std::span<std::int64_t> slots = batch_.start(left_.size);
    using Lanes [[gnu::vector_size(16)]] = std::uint64_t;
    const Lanes offsets[] = {{0, left_.step},
                             {2 * left_.step, 3 * left_.step},
                             {4 * left_.step, 5 * left_.step},
                             {6 * left_.step, 7 * left_.step}};
    const std::uint64_t stride = 8 * left_.step;
    Lanes start = {left_.start, left_.start};
    std::size_t i = 0;
    for (; i + 8 <= slots.size(); i += 8, start += stride) {
#pragma GCC unroll 4
      for (std::size_t pair = 0; pair < 4; ++pair) {
        const Lanes numbers = start + offsets[pair];
        std::memcpy(&slots[i + 2 * pair], &numbers, sizeof numbers);
      }
    }
    for (; i < slots.size(); ++i) slots[i] = static_cast<std::int64_t>(left_.start + i * left_.step);
    left_.start += slots.size() * left_.step;
    left_.size -= slots.size();
    return slots;
  }

 private:
  const TaskContext& task_;
  Progression left_;
  Batch<std::int64_t> batch_;
};

struct Range {
  StreamPtr<std::int64_t> compute(const Partition& partition) const {
    const std::uint64_t first = slice_start(whole.size, partitions, partition.index());
    const std::uint64_t last = slice_start(whole.size, partitions, partition.index() + 1);
    return std::make_unique<ProgressionStream>(
        partition.task(), Progression{whole.start + first * whole.step, whole.step, last - first});
  }

  Progression whole;
  int partitions = 1;
};

}  // namespace

std::uint64_t slice_start(std::uint64_t size, int slices, int index) {
  return static_cast<std::uint64_t>(static_cast<__uint128_t>(size) * static_cast<unsigned>(index) /
                                    static_cast<unsigned>(slices));
}

int source_partitions(Driver& driver, std::optional<int> partitions) {
  const int count = partitions ? *partitions : driver.default_parallelism();
  check_partition_count(count);
  return count;
}

std::pair<std::int64_t, std::shared_ptr<const void>> share_block(const std::shared_ptr<Driver>& driver,
                                                                 std::shared_ptr<const Block> block) {
  const SharedId id = driver->blocks().put_shared(std::move(block));
  return {id, std::shared_ptr<const void>(nullptr, [driver, id](const void*) { driver->remove_shared(id); })};
}

Piece fetch_shared_piece(std::int64_t block, const Partition& partition) {
  return {partition.task().blocks().fetch_shared(block, partition.index(), partition.task())};
}

}  // namespace detail

Rdd<std::string> Context::parallelize(std::initializer_list<const char*> texts,
                                      std::optional<int> partitions) const {
  return parallelize(std::vector<std::string_view>(texts.begin(), texts.end()), partitions);
}

Rdd<std::int64_t> Context::range(std::int64_t start, std::int64_t end, std::int64_t step,
                                 std::optional<int> partitions) const {
  if (step == 0) throw Error(ErrorKind::invalid_argument, "the step of a range must not be 0");
  detail::Progression whole{static_cast<std::uint64_t>(start), static_cast<std::uint64_t>(step), 0};
  const std::uint64_t span = static_cast<std::uint64_t>(end) - whole.start;
  if (step > 0 && start < end) whole.size = (span - 1) / whole.step + 1;
  if (step < 0 && start > end) whole.size = (-span - 1) / -whole.step + 1;
  const int count = detail::source_partitions(*driver(), partitions);
  return Rdd<std::int64_t>(detail::make_node<std::int64_t>(driver(), {.name = "range", .partitions = count},
                                                           detail::Range{whole, count}));
}

Rdd<std::int64_t> Context::range(std::int64_t end) const { return range(0, end); }

}  // namespace iskra
