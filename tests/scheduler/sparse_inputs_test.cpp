#include "rig.hpp"

#include <iskra/codec/codec.hpp>

namespace iskra::test {
namespace {

/// The maps in a task's only list.
Ints listed_maps(const Task& task) {
  Reader reader(task.inputs);
  const auto list = decode<InputList>(reader);
  CHECK(list.partition == task.partition);
  Ints maps;
  CHECK(list.bytes == reader.remaining());
  while (!reader.empty()) maps.push_back(decode<InputBlock>(reader).map);
  return maps;
}

/// Four maps on four executors, of which the last reports `last`. Returns the RDD of the four reducers.
RddId run_maps(Rig& rig, const std::vector<int>& last) {
  for (const char* name : {"a1", "b1", "c1", "d1"}) rig.add(name, 1);
  const RddId maps = rig.source(4);
  const RddId reduced = rig.shuffled({maps}, 4);
  rig.submit(reduced);
  const std::vector<std::vector<int>> filled{{0}, {0, 2}, {}, last};
  for (const Task& task : rig.tasks_of(maps)) {
    rig.end(task, TaskSuccess{MapStatus{.filled = filled.at(static_cast<std::size_t>(task.partition))}, {}});
  }
  return reduced;
}

TEST_CASE("a map status names its filled partitions only if they are few") {
  std::vector<std::uint64_t> sizes(16);
  CHECK(MapStatus::from_sizes(sizes).filled == std::vector<int>{});
  sizes[3] = sizes[15] = 1;
  CHECK(MapStatus::from_sizes(sizes).filled == std::vector{3, 15});
  sizes[0] = 1;
  CHECK_FALSE(MapStatus::from_sizes(sizes).filled);

  sizes.assign(1024, 1);
  sizes.resize(100'000);
  CHECK(MapStatus::from_sizes(sizes).filled);
  sizes.back() = 1;
  CHECK_FALSE(MapStatus::from_sizes(sizes).filled);
}

TEST_CASE("a reducer of a sparse shuffle is launched with the maps that hold something for it") {
  Rig rig;
  const RddId reduced = run_maps(rig, {2, 3});
  CHECK(listed_maps(rig.task(reduced, 0)) == Ints{0, 1});
  CHECK(listed_maps(rig.task(reduced, 1)) == Ints{});
  CHECK(listed_maps(rig.task(reduced, 2)) == Ints{1, 3});
  CHECK(listed_maps(rig.task(reduced, 3)) == Ints{3});
  rig.finish();
}

TEST_CASE("a map whose list of partitions makes no sense may hold something for every reducer") {
  for (const std::vector<int>& bad : {std::vector{-1}, {4}, {2, 2}, {3, 1}}) {
    Rig rig;
    const RddId reduced = run_maps(rig, bad);
    CHECK(listed_maps(rig.task(reduced, 1)) == Ints{3});
    CHECK(listed_maps(rig.task(reduced, 2)) == Ints{1, 3});
    rig.finish();
  }
}

TEST_CASE("a list that would not fit a message is left out") {
  Rig rig({.max_message_bytes = 2048});
  rig.add("a1", 128);
  const RddId maps = rig.source(128);
  const RddId reduced = rig.shuffled({maps}, 256);
  rig.submit(reduced);
  for (const Task& task : rig.tasks_of(maps))
    rig.end(task, TaskSuccess{MapStatus{.filled = std::vector{0}}, {}});
  CHECK(rig.task(reduced, 0).inputs.empty());
  CHECK(listed_maps(rig.task(reduced, 1)) == Ints{});
  rig.finish();
}

}  // namespace
}  // namespace iskra::test
