#include <doctest/doctest.h>

#include <iskra/iskra.hpp>
#include <iskra/scheduler/driver_messages.hpp>
#include <iskra/sim/simulation.hpp>
#include <iskra/storage/block_messages.hpp>

#include <map>

namespace iskra::test {
namespace {

using Sums = std::map<std::int64_t, std::int64_t>;

constexpr int executors = 12;
constexpr int partitions = 64;
constexpr std::int64_t sparse_rows = 128;

/// Rows that share a key come from different maps.
Rdd<std::pair<std::int64_t, std::int64_t>> pairs(Context& context, std::int64_t rows, int maps = partitions) {
  return context.range(0, rows, 1, maps).map([rows](std::int64_t row) {
    return std::pair{row % (rows / 2), row};
  });
}

auto summed(const Rdd<std::pair<std::int64_t, std::int64_t>>& rows) {
  return rows.reduce_by_key(std::plus{}, partitions);
}

Sums added_up(const std::vector<std::pair<std::int64_t, std::int64_t>>& rows) {
  Sums sums;
  for (const auto& [key, value] : rows) sums[key] += value;
  return sums;
}

Sums sums_of(std::initializer_list<std::int64_t> sources) {
  Sums sums;
  for (const std::int64_t rows : sources) {
    for (std::int64_t row = 0; row < rows; ++row) sums[row % (rows / 2)] += row;
  }
  return sums;
}

Sums sum_sparse(Context& context) { return added_up(summed(pairs(context, sparse_rows)).collect()); }

TEST_CASE("the reducers of a sparse shuffle ask only executors that hold something, and not the driver") {
  Simulation cluster{{.executors = executors}};
  CHECK(cluster.run(sum_sparse) == sums_of({sparse_rows}));
  CHECK(cluster.trace().count<FetchBlocks>() > 0);
  CHECK(cluster.trace().count<FetchBlocks>() <= sparse_rows);
  CHECK(cluster.trace().count<GetMapOutputStatuses>() == 0);
  CHECK(cluster.left_overs().empty());
}

TEST_CASE("the reducers of a dense shuffle share one answer on each executor") {
  Simulation cluster{{.executors = executors}};
  CHECK(cluster.run([](Context& context) { return added_up(summed(pairs(context, 10'000)).collect()); }) ==
        sums_of({10'000}));
  CHECK(cluster.trace().count<GetMapOutputStatuses>() == executors);
}

TEST_CASE("lists of inputs follow unions and coalescing, and include a map that fills every block") {
  Simulation cluster{{.executors = executors}};
  const Sums sums = cluster.run([](Context& context) {
    const auto mixed = summed(pairs(context, sparse_rows).union_with(pairs(context, 1000, 1)));
    return added_up(mixed.union_with(summed(pairs(context, 100))).coalesce(25).collect());
  });
  CHECK(sums == sums_of({sparse_rows, 1000, 100}));
  CHECK(cluster.trace().count<GetMapOutputStatuses>() == 0);
}

TEST_CASE("a task may read a sparse and a dense shuffle") {
  Simulation cluster{{.executors = executors}};
  const auto joined = cluster.run([](Context& context) {
    return pairs(context, sparse_rows).join(pairs(context, 10'000), partitions).count();
  });
  CHECK(joined == sparse_rows * 2);
  CHECK(cluster.trace().count<GetMapOutputStatuses>() == executors);
}

TEST_CASE("a sparse shuffle outlives the holders that its lists name") {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    CAPTURE(seed);
    Simulation cluster{{.seed = seed, .executors = executors}};
    cluster.before(1 + static_cast<int>(seed) * 3, message<FetchBlocks>(), crash_receiver);
    CHECK(cluster.run(sum_sparse) == sums_of({sparse_rows}));
    CHECK(cluster.trace().count<ResubmitFailedStages>() > 0);
    CHECK(cluster.left_overs().empty());
  }
}

}  // namespace
}  // namespace iskra::test
