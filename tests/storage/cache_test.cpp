// Cached partitions, shared blocks and task results.
#include "storage/cluster.hpp"

#include <doctest/doctest.h>

using namespace iskra;
using namespace iskra::test;

TEST_CASE("cached partitions are reported, and read from near and far") {
  Cluster cluster(2, 4 * mib);
  const Records records = noise_records(1, 300, 1000);
  CHECK(cluster[0].find_cached(0, 0) == nullptr);
  cluster[0].put_cached(0, 0, make_block(cluster[0], {records}), StorageLevel::memory_only);
  cluster[0].put_cached(0, 1, make_block(cluster[0], {records}), StorageLevel::disk_only);
  cluster[0].put_cached(0, 2, make_block(cluster[0], {{}}), StorageLevel::disk_only);
  cluster.settle();
  CHECK_FALSE(cluster[0].find_cached(0, 1)->is_in_memory());
  for (std::size_t reader = 0; reader < 2; ++reader) {
    CHECK((read_records({{cluster[reader].find_cached(0, 0), 0}}) == records));
    CHECK((read_records({{cluster[reader].find_cached(0, 1), 0}}) == records));
    CHECK(read_records({{cluster[reader].find_cached(0, 2), 0}}).empty());
  }
  cluster[0].remove({BlockGroup::cache, 0});
  CHECK(cluster[1].find_cached(0, 0) == nullptr);
  CHECK(cluster[0].usage() == StorageUsage{});
  CHECK(cluster[1].usage() == StorageUsage{});
}

TEST_CASE("eviction drops a memory_only partition and tells the driver; others go to disk") {
  Cluster cluster(1, mib);
  cluster[0].put_cached(0, 0, make_block(cluster[0], {{"a"}}), StorageLevel::memory_only);
  cluster.store(0).evict_all();
  CHECK(cluster[0].usage() == StorageUsage{});

  cluster[0].put_cached(0, 1, make_block(cluster[0], {{"b"}}), StorageLevel::memory_and_disk);
  cluster[0].put_cached(0, 2, make_block(cluster[0], {noise_records(1, 2000, 1000)}),
                        StorageLevel::memory_only);
  cluster[0].put_cached(0, 3, make_block(cluster[0], {{"in use"}}), StorageLevel::memory_only);
  const auto in_use = cluster[0].find_cached(0, 3);
  cluster.store(0).evict_all();
  cluster.settle();
  CHECK(read_records({{in_use, 0}}) == Records{"in use"});
  for (int partition = 0; partition < 4; ++partition) {
    CHECK(cluster.state.cached[partition].empty() == (partition != 1));
    CHECK((cluster[0].find_cached(0, partition) == nullptr) == (partition != 1));
  }
}

TEST_CASE("a cached partition that is damaged or lost must be computed again") {
  Cluster cluster(2, mib);
  cluster[0].put_cached(0, 0, make_block(cluster[0], {noise_records(1, 200, 1000)}), StorageLevel::disk_only);
  cluster.settle();
  SUBCASE("damaged") {
    cluster.store(0).damage_files();
    SUBCASE("near") { CHECK(cluster[0].find_cached(0, 0) == nullptr); }
    SUBCASE("far") { CHECK(cluster[1].find_cached(0, 0) == nullptr); }
    cluster.settle();
    CHECK(cluster.state.cached[0].empty());
    CHECK(cluster[0].usage() == StorageUsage{});
  }
  SUBCASE("lost") {
    cluster.crash(0);
    CHECK(cluster[1].find_cached(0, 0) == nullptr);
  }
}

TEST_CASE("a driver that wrongly takes a partition to be cached is put right") {
  Cluster cluster(1, mib);
  cluster.state.cached[0].insert("0");
  CHECK(cluster[0].find_cached(0, 0) == nullptr);
  cluster.settle();
  CHECK(cluster.state.cached[0].empty());
}

TEST_CASE("a shared piece is fetched once for all tasks of an executor") {
  Cluster cluster(1, 64 * mib);
  BlockManager& driver = cluster.driver->store.blocks;
  const SharedId id = driver.put_shared(make_block(driver, {{"a"}, {"b"}}));
  std::vector<Future<void>> tasks(4);
  int right = 0;
  for (Future<void>& task : tasks) {
    task = cluster.members[0]->node->start_thread(
        "task", [&] { right += read_records({cluster[0].fetch_shared(id, 1)}) == Records{"b"} ? 1 : 0; });
  }
  for (Future<void>& task : tasks) task.get();
  CHECK(right == 4);
  CHECK(cluster.tap.requests == 1);
  CHECK(read_records({driver.fetch_shared(id, 0)}) == Records{"a"});

  cluster.store(0).evict_all();
  cluster.store(0).damage_files();
  CHECK(fails_with(ErrorKind::corrupt, "damaged", [&] { read_all(cluster[0].fetch_shared(id, 1)); }));
  CHECK(read_records({cluster[0].fetch_shared(id, 1)}) == Records{"b"});

  driver.remove({BlockGroup::shared, id});
  cluster[0].remove({BlockGroup::shared, id});
  CHECK(fails_with(ErrorKind::not_found, "shared block", [&] { cluster[0].fetch_shared(id, 1); }));
  CHECK(cluster[0].usage() == StorageUsage{});
  CHECK(driver.usage() == StorageUsage{});
}

TEST_CASE("another task takes over the fetch of one that is cancelled") {
  using namespace std::chrono_literals;
  Cluster cluster(1, mib);
  const SharedId id = cluster.driver->store.blocks.put_shared("value");
  cluster.network->partition("0", "driver");
  bool is_cancelled = false;
  BlockTask doomed;
  doomed.check_cancelled = [&] {
    if (is_cancelled) throw Error(ErrorKind::cancelled, "cancelled");
  };
  Node& node = *cluster.members[0]->node;
  Future<void> first = node.start_thread("first", [&] { cluster[0].fetch_shared(id, 0, doomed); });
  cluster.loop->run_for(1s);
  Bytes value;
  Future<void> second =
      node.start_thread("second", [&] { value = read_all(cluster[0].fetch_shared(id, 0)); });
  cluster.loop->run_for(1s);

  is_cancelled = true;
  CHECK(fails_with(ErrorKind::cancelled, "", [&] { first.get(); }));
  cluster.network->heal();
  second.get();
  CHECK(value.view() == "value");
  cluster[0].remove({BlockGroup::shared, id});
  CHECK(cluster[0].usage() == StorageUsage{});
}

TEST_CASE("a shared piece that is removed while it travels is not kept") {
  Cluster cluster(1, 4 * mib);
  const std::string value = noise_records(1, 1, mib)[0];
  const SharedId id = cluster.driver->store.blocks.put_shared(value);
  cluster.tap.script = [&](const TappedMessage& /*message*/) {
    cluster[0].remove({BlockGroup::shared, id});
    return MessageTap::Verdict::deliver;
  };
  CHECK((read_all(cluster[0].fetch_shared(id, 0)).view() == value));
  CHECK(cluster.tap.requests > 1);
  CHECK(cluster[0].usage() == StorageUsage{});
}

TEST_CASE("TSM-09 a large result is fetched as a block, or fails once it is gone") {
  Cluster cluster(1, mib);
  BlockManager& driver = cluster.driver->store.blocks;
  const std::string result = noise_records(1, 1, 3 * mib)[0];
  CHECK(cluster[0].put_result(7, result).bytes == result.size());
  CHECK((driver.fetch_result(cluster.members[0]->id, 7).get().view() == result));

  cluster[0].remove({BlockGroup::task_result, 7});
  CHECK(cluster[0].usage() == StorageUsage{});
  CHECK(fails_with(ErrorKind::not_found, "", [&] { driver.fetch_result(cluster.members[0]->id, 7).get(); }));
}
