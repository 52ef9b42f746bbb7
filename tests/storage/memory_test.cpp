#include "storage/fixtures.hpp"

#include <doctest/doctest.h>

using namespace iskra;
using namespace iskra::test;

TEST_CASE("the least recently used block is evicted first") {
  Store store(4 * mib);
  std::vector<std::shared_ptr<const Block>> blocks(3);
  for (auto& block : blocks) block = make_block(store.blocks, {noise_records(1, 1, mib)});
  read_records({{blocks[0], 0}});
  MemoryReservation table(store.blocks);
  REQUIRE(table.try_resize(mib));
  CHECK(blocks[0]->is_in_memory());
  CHECK_FALSE(blocks[1]->is_in_memory());
  CHECK(blocks[2]->is_in_memory());
}

TEST_CASE("writers and their blocks stay within the budget") {
  const std::size_t budget = 512 * kib;
  Store store(budget);
  const Records records = noise_records(1, 50, 1000);
  std::vector<std::shared_ptr<const Block>> blocks;
  std::uint64_t peak = 0;
  for (const int copies : {1, 40, 2, 3, 4, 5, 20, 1}) {
    BlockWriter writer(store.blocks, 4);
    for (int copy = 0; copy < copies; ++copy) {
      for (const std::string& record : records) append(writer, copy % 4, record);
      peak = std::max(peak, store.blocks.usage().memory_bytes);
    }
    blocks.push_back(writer.finish());
  }
  CHECK(peak <= budget);
  CHECK(peak > budget / 2);
}

TEST_CASE("a reservation is refused past its share, and keeps its size") {
  Store store(64 * mib, local_file_system(), 2);
  MemoryReservation table(store.blocks);
  CHECK(table.share() < 32 * mib);
  CHECK(table.try_resize(table.share()));
  CHECK_FALSE(table.try_resize(table.share() + 1));
  CHECK(table.size() == table.share());
  CHECK(table.try_resize(0));
  CHECK(store.blocks.usage() == StorageUsage{});
}

TEST_CASE("the floor is granted when others hold everything, and a refusal evicts nothing") {
  Store store(64 * mib);
  MemoryReservation greedy(store.blocks);
  greedy.resize(50 * mib);
  const auto block = make_block(store.blocks, {{"small"}});
  MemoryReservation table(store.blocks);
  CHECK_FALSE(table.try_resize(20 * mib));
  CHECK(block->is_in_memory());

  greedy.resize(100 * mib);
  CHECK(table.try_resize(table.floor()));
  CHECK_FALSE(table.try_resize(table.floor() + 1));
  CHECK(greedy.try_resize(90 * mib));
}

TEST_CASE("what cannot spill may take the whole budget, and then names the setting") {
  Store store(64 * mib, local_file_system(), 4);
  MemoryReservation group(store.blocks);
  group.resize_or_fail(50 * mib, "one group");
  CHECK(fails_with(ErrorKind::limit, "spark.executor.memory", [&] { group.resize_or_fail(65 * mib, "x"); }));
  CHECK(group.size() == 50 * mib);

  MemoryReservation other(store.blocks);
  other.resize_or_fail(other.share(), "a fair share");
  CHECK(fails_with(ErrorKind::limit, "another group",
                   [&] { other.resize_or_fail(30 * mib, "another group"); }));
  group = MemoryReservation(store.blocks);
  other.resize_or_fail(30 * mib, "another group");
  CHECK(store.blocks.usage().memory_bytes == 30 * mib);
}
