#include <doctest/doctest.h>
#include <iskra/base/random.hpp>
#include <iskra/shuffle/aggregate.hpp>
#include <iskra/shuffle/combine_table.hpp>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <span>
#include <utility>
#include <vector>

namespace iskra::test {
namespace {

using KeyedOne = std::pair<std::int64_t, std::int64_t>;

/// Keys around a centre that may drift, and now and then one far away.
std::vector<KeyedOne> draw_keys(Random& random, std::uint64_t& centre, std::uint64_t spread,
                                bool has_strays) {
  std::vector<KeyedOne> batch(1 + random.below(detail::batch_records));
  for (KeyedOne& record : batch)
    record = {static_cast<std::int64_t>(centre + random.below(spread) - spread / 2), 1};
  if (has_strays && random.chance(0.05)) batch.back().first = static_cast<std::int64_t>(random());
  if (random.chance(0.5)) centre += random.below(spread) - spread / 3;
  return batch;
}

TEST_CASE("an index numbers keys alike whether they lie close together, drift or stray") {
  constexpr auto least = static_cast<std::uint64_t>(std::numeric_limits<std::int64_t>::min());
  Random random(1);
  detail::KeyIndex index(detail::KeyForm::word);
  detail::CombineTable<std::int64_t, std::int64_t> table;
  detail::KeyBatch keys;
  detail::PerRecord<detail::KeyId> ids{};
  int windows = 0;
  int turns_to_hashing = 0;
  for (std::uint64_t round = 0; round < 48; ++round) {
    index.clear();
    std::map<std::int64_t, detail::KeyId> numbers;
    std::map<std::int64_t, std::int64_t> counts;
    std::uint64_t centre = round % 3 == 0 ? 0 : round % 3 == 1 ? least + 3000 * (round % 2) : random();
    const std::uint64_t spread = std::uint64_t{1} << random.below(16);
    for (int step = 0; step < 20; ++step) {
      auto batch = draw_keys(random, centre, spread, round % 4 == 0);
      keys.load(std::span(batch));
      index.find(keys, ids.data());
      bool agrees = true;
      for (std::size_t i = 0; i < batch.size(); ++i) {
        const auto known = numbers.find(batch[i].first);
        agrees &= ids[i] == (known == numbers.end() ? detail::KeyIndex::absent : known->second);
      }
      const bool was_window = step > 0 && index.window().size != 0;
      index.insert(keys, ids.data());
      for (std::size_t i = 0; i < batch.size(); ++i) {
        agrees &= ids[i] ==
                  numbers.emplace(batch[i].first, static_cast<detail::KeyId>(numbers.size())).first->second;
        ++counts[batch[i].first];
      }
      REQUIRE(agrees);
      windows += index.window().size != 0 ? 1 : 0;
      turns_to_hashing += was_window && index.window().size == 0 ? 1 : 0;
      table.add(std::span(batch), detail::Identity{}, std::plus{});
    }
    std::map<std::int64_t, std::int64_t> combined;
    detail::Batch<KeyedOne> slots;
    for (auto entries = table.drain(slots); !entries.empty(); entries = table.drain(slots))
      combined.insert(entries.begin(), entries.end());
    REQUIRE((combined == counts));
  }
  CHECK(windows > 100);
  CHECK(turns_to_hashing > 3);
}

TEST_CASE(
    "a map task soon stops combining keys that do not repeat, and combines those that repeat from afar") {
  const auto share_combined = [](std::size_t period) {
    constexpr std::size_t records = 20'000'000;
    detail::CombineTrial trial;
    std::size_t keys = 0;
    std::size_t combined = 0;
    for (std::size_t done = 0; done < records; done += detail::batch_records) {
      if (trial.bypasses(detail::batch_records)) continue;
      combined += detail::batch_records;
      keys = std::min(keys + detail::batch_records, period);
      if (trial.flushes_after(detail::batch_records, keys, false)) keys = 0;
    }
    return static_cast<double>(combined) / records;
  };
  CHECK(share_combined(1000) >= 1);
  CHECK(share_combined(20'000) > 0.95);
  CHECK(share_combined(100'000) > 0.85);
  CHECK(share_combined(std::numeric_limits<std::size_t>::max()) < 0.05);
}

}  // namespace
}  // namespace iskra::test
