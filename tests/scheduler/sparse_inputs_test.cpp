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

TEST_CASE("a task gets no list of a shuffle that a cache spares it") {
  Rig rig;
  rig.add("a1");
  const RddId maps = rig.source(1);
  const RddId reduced = rig.cached(rig.shuffled({maps}, 4));
  rig.submit(reduced);
  rig.end(rig.task(maps, 0), TaskSuccess{MapStatus{.filled = std::vector{0}}, {}});
  CHECK(listed_maps(rig.task(reduced, 0)) == Ints{0});
  rig.complete();

  rig.submit(reduced);
  CHECK(rig.task(reduced, 0).inputs.empty());
  rig.finish();
}

TEST_CASE("stages that start together share one allowance for lists, and give it back") {
  Rig rig({}, {.max_queued_bytes = std::size_t{192} << 20});
  rig.add("a1" + std::string(100, 'x'), 1);
  const RddId maps = rig.source(1000);
  const RddId reduced = rig.shuffled({maps}, 2048);
  // Each task reads one long list, as those of a cartesian product do. A stage's take over 100 MiB.
  const auto branch = [&] {
    const RddId id = rig.narrow({reduced});
    rig.rdd(id).dependencies[0].edge = NarrowEdge{std::vector(2048, std::vector{0})};
    return id;
  };
  const JobRecord& job = rig.submit(rig.shuffled({branch(), branch(), branch()}, 1));
  for (int map = 0; map < 1000; ++map)
    rig.end(rig.tasks.back(), TaskSuccess{MapStatus{.filled = std::vector{0}}, {}});
  REQUIRE(job.message() == "");

  rig.scheduler().cancel_all_jobs("the test has seen enough");
  rig.advance(1ms);
  rig.submit(reduced, {}, std::vector{0});
  CHECK(listed_maps(rig.task(reduced, 0)).size() == 1000);
  rig.finish();
}

}  // namespace
}  // namespace iskra::test
