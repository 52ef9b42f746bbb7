#include <doctest/doctest.h>
#include <iskra/shuffle/combine_table.hpp>

#include <cstddef>
#include <span>
#include <utility>
#include <vector>

namespace iskra::test {
namespace {

TEST_CASE("large combiners count at once, also when their keys follow a long run of one key") {
  using Histogram = std::vector<char>;
  constexpr std::size_t bins = 4096;
  detail::CombineTable<int, Histogram> table;
  std::vector<std::pair<int, int>> batch(detail::batch_records);
  const auto add_batch = [&] {
    table.add(
        std::span(batch), [](int) { return Histogram(bins); }, [](Histogram&, int) {});
    return table.memory_bytes();
  };
  for (int round = 0; round < 100; ++round) add_batch();
  for (int key = 1; key < 2000;) {
    for (auto& record : batch) record.first = key++;
    const std::size_t counted = add_batch();
    CHECK(counted >= table.size() * bins);
  }
}

}  // namespace
}  // namespace iskra::test
