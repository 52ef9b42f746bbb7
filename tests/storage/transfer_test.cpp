#include "storage/cluster.hpp"

#include <doctest/doctest.h>

#include <algorithm>

using namespace iskra;
using namespace iskra::test;
using namespace std::chrono_literals;

namespace {

Records fetch(BlockManager& blocks, int partition, const BlockTask& task = {}) {
  return read_records(blocks.fetch_shuffle(0, partition, 1, task).at(0));
}

template <class Action>
FetchFailure failure_of(Action action) {
  try {
    action();
  } catch (const FetchFailed& failed) {
    return failed.failure();
  }
  FAIL("nothing failed");
  return {};
}

BlockTask task_of_epoch(Epoch epoch) {
  BlockTask task;
  task.epoch = epoch;
  return task;
}

void check_random_shuffle(Cluster& cluster, std::uint64_t seed) {
  constexpr std::size_t per_partition = 3;
  constexpr std::size_t pieces = 2 * per_partition;
  Random random(seed);
  std::vector<Records> model(pieces);
  for (int map = 0; map < 9; ++map) {
    std::vector<Records> output(pieces);
    for (std::size_t piece = 0; piece < pieces; ++piece) {
      if (random.chance(0.3)) continue;
      output[piece] = noise_records(random(), random.below(200), random.below(400));
      if (random.chance(0.1)) output[piece].push_back(noise(random, random.below(1500 * kib)));
      if (random.chance(0.5)) output[piece].emplace_back("last");
      model[piece].insert(model[piece].end(), output[piece].begin(), output[piece].end());
    }
    cluster.add_map(0, random.below(3), output, per_partition);
  }

  for (std::size_t partition = 0; partition < 2; ++partition) {
    TaskMetrics metrics;
    BlockTask task;
    task.metrics = &metrics;
    auto parts = cluster[partition].fetch_shuffle(0, static_cast<int>(partition), per_partition, task);
    std::uint64_t records = 0;
    std::uint64_t bytes = 0;
    for (std::size_t piece = 0; piece < per_partition; ++piece) {
      for (const PieceRef& part : parts.at(piece)) {
        CHECK(part.bytes() > 0);
        bytes += part.bytes();
      }
      const Records& expected = model[partition * per_partition + piece];
      CHECK((read_records(std::move(parts[piece])) == expected));
      records += expected.size();
    }
    CHECK(metrics.shuffle_records_read == records);
    CHECK(metrics.local_bytes_read + metrics.remote_bytes_read == bytes);
    CHECK(metrics.remote_blocks_fetched > 0);
  }

  for (std::size_t executor = 0; executor < 3; ++executor) cluster[executor].remove({BlockGroup::shuffle, 0});
  for (std::size_t executor = 0; executor < 3; ++executor) CHECK(cluster[executor].usage() == StorageUsage{});
}

TEST_CASE("the small parts of many maps are read together, in the maps' order among large and remote ones") {
  Cluster cluster(2, 16 * mib);
  Random random(5);
  std::vector<Records> model(2);
  constexpr std::size_t maps = 100;
  for (std::size_t map = 0; map < maps; ++map) {
    std::vector<Records> output;
    for (Records& all : model) {
      output.push_back(noise_records(random(), 1 + random.below(5), random.chance(0.05) ? 2000 : 30));
      all.insert(all.end(), output.back().begin(), output.back().end());
    }
    cluster.add_map(0, random.chance(0.1) ? 1 : 0, output, 2);
    if (map == 5) cluster.store(0).evict_all();
  }
  TaskMetrics metrics;
  BlockTask task;
  task.metrics = &metrics;
  auto parts = cluster[0].fetch_shuffle(0, 0, 2, task);
  CHECK(metrics.shuffle_records_read == model[0].size() + model[1].size());
  for (std::size_t piece = 0; piece < 2; ++piece) {
    CHECK(parts[piece].size() < maps / 2);
    CHECK((read_records(std::move(parts[piece])) == model[piece]));
  }
}

}  // namespace

TEST_CASE("reducers of many small partitions get theirs in map order, as maps are evicted between them") {
  constexpr std::size_t partitions = 40;
  double filled = 1;
  SUBCASE("most parts have records") {}
  SUBCASE("few have") { filled = 0.05; }
  Cluster cluster(2, 64 * mib);
  Random random(6);
  std::vector<Records> model(partitions);
  for (std::size_t map = 0; map < 150; ++map) {
    std::vector<Records> output;
    for (Records& all : model) {
      output.push_back(noise_records(random(), random.chance(filled) ? random.below(3) : 0,
                                     random.chance(0.1) ? 600 : 12));
      all.insert(all.end(), output.back().begin(), output.back().end());
    }
    cluster.add_map(0, random.chance(0.2) ? 1 : 0, output, 1);
  }
  for (std::size_t partition = 0; partition < partitions; ++partition) {
    if (partition == partitions / 2) cluster.store(0).evict_all();
    CHECK((fetch(cluster[partition % 3 / 2], static_cast<int>(partition)) == model[partition]));
  }
  for (std::size_t executor = 0; executor < 2; ++executor) {
    cluster[executor].remove({BlockGroup::shuffle, 0});
    CHECK(cluster[executor].usage() == StorageUsage{});
  }
}

TEST_CASE("a reducer gets each piece's parts in map order, under any budget") {
  for (std::uint64_t seed = 0; seed < 6; ++seed) {
    CAPTURE(seed);
    Cluster cluster(3, std::vector{200 * kib, 3 * mib, 256 * mib}[seed % 3]);
    check_random_shuffle(cluster, seed);
  }
}

TEST_CASE("a shuffle crosses real sockets") {
  Cluster cluster(3, 3 * mib, Wire::tcp);
  check_random_shuffle(cluster, 7);
}

TEST_CASE("a transfer goes on when its source is evicted or its connection drops") {
  const Records records = [] {
    Records all = noise_records(1, 400, 50);
    all.push_back(noise_records(2, 1, 150 * kib)[0]);
    all.emplace_back("last");
    return all;
  }();
  for (int moment = 1; moment < 8; ++moment) {
    Cluster cluster(2, mib);
    cluster.add_map(0, 1, {records});
    cluster.tap.script = [&](const TappedMessage& message) {
      if (message.as<FetchBlocks>() != nullptr && cluster.tap.requests == moment) {
        cluster.store(1).evict_all();
        cluster.loop->loop().post([&] { cluster.network->drop_connections("0", "1"); });
      }
      return MessageTap::Verdict::deliver;
    };
    CHECK((fetch(cluster[0], 0) == records));
  }
}

TEST_CASE("one request brings thousands of small map outputs") {
  Cluster cluster(2, 256 * mib);
  Records expected;
  for (int map = 0; map < 5000; ++map) cluster.add_map(0, 1, {{expected.emplace_back(std::to_string(map))}});
  CHECK((fetch(cluster[0], 0) == expected));
  CHECK(cluster.tap.requests == 2);
}

TEST_CASE("data in flight is limited") {
  Cluster cluster(9, 4 * mib);
  for (std::size_t executor = 1; executor < 9; ++executor)
    cluster.add_map(0, executor, {noise_records(1, 300, 1000)});
  int replies = 0;
  int most_in_flight = 0;
  std::size_t largest = 0;
  cluster.tap.script = [&](const TappedMessage& message) {
    if (const auto* data = message.as<BlockData>()) {
      ++replies;
      largest = std::max(largest, data->payload.size());
    }
    most_in_flight = std::max(most_in_flight, cluster.tap.requests - replies);
    return MessageTap::Verdict::deliver;
  };
  CHECK(fetch(cluster[0], 0).size() == 2400);
  CHECK(most_in_flight > 1);
  CHECK(static_cast<std::size_t>(most_in_flight) * largest < 512 * kib);
}

TEST_CASE("a map output that comes after its shuffle's removal is not kept") {
  Cluster cluster(1, mib);
  for (const int shuffle : {3, 1, 6, 2, 0, 2}) cluster[0].remove({BlockGroup::shuffle, shuffle});
  for (int shuffle = 0; shuffle < 8; ++shuffle) cluster.add_map(shuffle, 0, {{"late"}});
  CHECK(cluster[0].usage().map_outputs == 3);
  for (const int shuffle : {4, 5, 7}) cluster[0].remove({BlockGroup::shuffle, shuffle});
  CHECK(cluster[0].usage() == StorageUsage{});
}

TEST_CASE("DAG-22 a task of a later epoch asks for the map locations again") {
  Cluster cluster(2, mib);
  cluster.add_map(0, 1, {{"old"}});
  cluster.state.shuffles[0].epoch = 3;
  CHECK(fetch(cluster[0], 0, task_of_epoch(3)) == Records{"old"});

  cluster.state.shuffles.clear();
  cluster.add_map(0, 0, {{"new"}});
  cluster.state.shuffles[0].epoch = 4;
  CHECK(fetch(cluster[0], 0, task_of_epoch(3)) == Records{"old"});
  CHECK(cluster.state.status_asks == 1);
  CHECK(fetch(cluster[0], 0, task_of_epoch(4)) == Records{"new"});
  CHECK(cluster.state.status_asks == 2);
}

TEST_CASE("DAG-23 an output with no location is a fetch failure that blames no executor") {
  Cluster cluster(1, mib);
  CHECK(failure_of([&] { fetch(cluster[0], 0); }).executor.empty());

  cluster.add_map(0, 0, {{"a"}});
  cluster.add_map(0, 0, {{"b"}});
  cluster.state.shuffles[0].outputs[1].server = -1;
  const FetchFailure failure = failure_of([&] { fetch(cluster[0], 0); });
  CHECK(failure.executor.empty());
  CHECK(failure.map_partition == 1);
  CHECK(cluster[0].usage().known_shuffles == 0);

  cluster.state.shuffles[0].outputs[1].server = 0;
  CHECK(fetch(cluster[0], 0) == Records{"a", "b"});
}

TEST_CASE("a dead executor is a fetch failure at once") {
  Cluster cluster(2, mib);
  cluster.add_map(0, 1, {{"a"}});
  SUBCASE("never dialled") {}
  SUBCASE("dialled before") { fetch(cluster[0], 0); }
  cluster.crash(1);
  const Instant start = cluster.loop->now();
  CHECK(failure_of([&] { fetch(cluster[0], 0); }).executor == "1");
  CHECK(cluster.loop->now() - start < 100ms);
}

TEST_CASE("an executor that does not answer is a fetch failure after one timeout") {
  Cluster cluster(2, mib);
  cluster.add_map(0, 1, {{"a"}});
  SUBCASE("never dialled") {}
  SUBCASE("dialled before") { fetch(cluster[0], 0); }
  cluster.network->partition("0", "1");
  const Instant start = cluster.loop->now();
  CHECK(failure_of([&] { fetch(cluster[0], 0); }).executor == "1");
  CHECK(cluster.loop->now() - start < 121s);
}

TEST_CASE("a missing or damaged map output is a fetch failure that names it, near or far") {
  Cluster cluster(2, mib);
  cluster.add_map(0, 0, {{}, {"fine"}});
  cluster.add_map(0, 1, {{}, noise_records(1, 10, 100)});
  SUBCASE("missing") { cluster[1].remove({BlockGroup::shuffle, 0}); }
  SUBCASE("damaged") {
    cluster.store(1).evict_all();
    cluster.store(1).damage_files();
  }
  for (std::size_t reader = 0; reader < 2; ++reader) {
    const FetchFailure failure = failure_of([&] { fetch(cluster[reader], 1); });
    CHECK(failure.executor == "1");
    CHECK(failure.map_partition == 1);
    CHECK(failure.reduce_partition == 1);
  }
}

TEST_CASE("a reply that is damaged on its way is asked for again, but not for ever") {
  Cluster cluster(2, mib);
  cluster.add_map(0, 1, {{"right"}});
  int to_damage = 2;
  cluster.tap.script = [&](const TappedMessage& message) {
    if (const auto* data = message.as<BlockData>(); data != nullptr && to_damage-- > 0) {
      const_cast<BlockData*>(data)->payload = encode(std::string("wrong"));
    }
    return MessageTap::Verdict::deliver;
  };
  CHECK(fetch(cluster[0], 0) == Records{"right"});
  to_damage = 100;
  CHECK(failure_of([&] { fetch(cluster[0], 0); }).executor == "1");
  CHECK(cluster.tap.requests == 3 + 4);
}

TEST_CASE("a cancelled task stops waiting") {
  Cluster cluster(2, mib);
  cluster.add_map(0, 1, {{"a"}});
  SUBCASE("for the tracker") { cluster.network->partition("0", "driver"); }
  SUBCASE("for a holder") { cluster.network->partition("0", "1"); }
  const Instant cancelled_at = cluster.loop->now() + 1s;
  BlockTask task;
  task.check_cancelled = [&] {
    if (cluster.loop->now() >= cancelled_at) throw Error(ErrorKind::cancelled, "cancelled");
  };
  CHECK(fails_with(ErrorKind::cancelled, "", [&] { fetch(cluster[0], 0, task); }));
  CHECK(cluster.loop->now() - cancelled_at < 1s);
  CHECK(cluster[0].usage().memory_bytes == 0);
}

TEST_CASE("the server refuses requests that are out of range") {
  Cluster cluster(1, mib);
  cluster.add_map(0, 0, {{"a"}});
  const auto server =
      cluster.members[0]->env.endpoint_ref<BlockServerProtocol>(block_server_name, Lane::bulk);
  for (const FetchBlocks& request :
       {FetchBlocks{}, FetchBlocks{.members = {100}, .pieces = 0},
        FetchBlocks{.members = {100}, .first_piece = -1}, FetchBlocks{.members = {100}, .from = {1}},
        FetchBlocks{.members = {100}, .reply_bytes = 1U << 30}}) {
    CHECK(fails_with(ErrorKind::invalid_argument, "out of range", [&] { server.ask(request).get(); }));
  }
  CHECK(server.ask(FetchBlocks{.members = {100}, .first_piece = 5}).get().fault.has_value());
  CHECK(server.ask(FetchBlocks{.members = {100}, .from = {0, ~std::uint64_t{0}}}).get().payload.empty());
}
