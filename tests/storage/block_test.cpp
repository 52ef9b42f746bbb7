#include "storage/fixtures.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <thread>

using namespace iskra;
using namespace iskra::test;

namespace {

std::string random_record(Random& random) {
  const std::size_t size = random.below(random.chance(0.002) ? 300 * kib : (random.chance(0.05) ? 3000 : 30));
  return random.chance(0.5) ? noise(random, size) : std::string(size, static_cast<char>(random()));
}

void check_block(const std::shared_ptr<const Block>& block, const std::vector<Records>& model) {
  int piece = 0;
  bool matches = true;
  for (const Records& records : model) {
    matches = matches && block->records(piece) == records.size() &&
              block->bytes(piece) == encoded_size(records) - length_size(records.size()) &&
              read_records({{block, piece}}) == records;
    ++piece;
  }
  CHECK(matches);
}

}  // namespace

TEST_CASE("pieces keep their records in order, under any budget") {
  int spilled = 0;
  for (std::uint64_t seed = 0; seed < 24; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    Store store(std::vector{20 * kib, 200 * kib, 2 * mib, 256 * mib}[seed % 4]);
    std::vector<Records> model(std::vector<std::size_t>{1, 7, 5000}[seed % 3]);
    {
      BlockWriter writer(store.blocks, static_cast<int>(model.size()));
      for (std::uint64_t left = random.below(6000); left > 0; --left) {
        const std::size_t piece = random.below(1 + random.below(model.size()));
        append(writer, static_cast<int>(piece), model[piece].emplace_back(random_record(random)));
      }
      const std::shared_ptr<const Block> block = writer.finish();
      spilled += block->is_in_memory() ? 0 : 1;
      check_block(block, model);
      store.evict_all();
      check_block(block, model);
    }
    CHECK(store.blocks.usage() == StorageUsage{});
  }
  CHECK(spilled >= 8);
  CHECK(spilled <= 18);
}

TEST_CASE("a block of many small pieces reads the same at every size, before and after its eviction") {
  Random random(3);
  for (const std::size_t pieces : {16U, 300U}) {
    for (std::size_t records = 1; records < 100 * pieces; records = records * 2 + random.below(3)) {
      CAPTURE(records);
      Store store(256 * mib);
      std::vector<Records> model(pieces);
      const bool is_skewed = random.chance(0.3);
      BlockWriter writer(store.blocks, static_cast<int>(pieces));
      for (std::size_t left = records; left > 0; --left) {
        const std::size_t piece = is_skewed && random.chance(0.9) ? 1 : random.below(pieces);
        append(writer, static_cast<int>(piece), model[piece].emplace_back(noise(random, random.below(80))));
      }
      const std::shared_ptr<const Block> block = writer.finish();
      check_block(block, model);
      store.evict_all();
      CHECK_FALSE(block->is_in_memory());
      check_block(block, model);
    }
  }
}

TEST_CASE("empty blocks and pieces read as nothing") {
  Store store(mib);
  const auto empty = make_block(store.blocks, {{}, {}});
  const auto some = make_block(store.blocks, {{}, {"a"}});
  CHECK(read_records({}).empty());
  CHECK(read_records({{empty, 1}, {some, 0}, {some, 1}, {empty, 0}, {some, 1}}) == Records{"a", "a"});
  CHECK(read_all({empty, 0}).empty());
  CHECK(fails_with(ErrorKind::invalid_argument, "no piece 2", [&] { read_records({{some, 2}}); }));
}

TEST_CASE("segments are at most 64 KiB, and one larger append stays whole") {
  Store store(64 * mib);
  Records records = noise_records(1, 3000, 100);
  records.insert(records.begin() + 1000, std::string(200 * kib, 'x'));
  const auto block = make_block(store.blocks, {records});
  for (int round = 0; round < 2; ++round) {
    PieceReader reader(PieceRef{block, 0});
    while (const auto segment = reader.next()) {
      CHECK((segment->bytes.size() <= 64 * kib || segment->records == 1));
    }
    store.evict_all();
  }
}

TEST_CASE("a reader goes on from any point at which its block is evicted") {
  const Records records = noise_records(2, 1500, 60);
  for (int stop = 0; stop < 20; ++stop) {
    Store store(16 * mib);
    BlockWriter writer(store.blocks, 2);
    for (const std::string& record : records) {
      append(writer, 0, record);
      append(writer, 1, record);
    }
    const std::shared_ptr<const Block> block = writer.finish();

    PieceReader reader(PieceRef{block, 1});
    Records seen;
    for (int step = 0; const auto segment = reader.next(); ++step) {
      if (step == stop) store.evict_all();
      decode_segment(*segment, seen);
    }
    CHECK(seen == records);
  }
}

TEST_CASE("threads read and write blocks while they evict each other's") {
  Store store(mib, local_file_system(), 3);
  const Records records = noise_records(3, 300, 500);
  const auto common = make_block(store.blocks, {records});
  std::atomic<int> mismatches = 0;
  std::vector<std::thread> threads(3);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      std::vector<PieceRef> mine;
      for (int round = 0; round < 20; ++round) {
        mine.push_back({make_block(store.blocks, {records}), 0});
        MemoryReservation table(store.blocks);
        table.resize(100 * kib);
        if (read_records({{common, 0}}) != records || read_records({mine[mine.size() / 2]}) != records) {
          ++mismatches;
        }
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(mismatches == 0);
}

TEST_CASE("small blocks take little memory") {
  Store store(1024 * mib);
  std::vector<std::shared_ptr<const Block>> blocks(1000);
  for (auto& block : blocks) block = make_block(store.blocks, {{"tiny"}});
  CHECK(store.blocks.usage().memory_bytes < blocks.size() * kib);

  blocks.clear();
  BlockWriter writer(store.blocks, 10'000);
  append(writer, 9'999, "alone");
  blocks.push_back(writer.finish());
  CHECK(store.blocks.usage().memory_bytes < kib);
}

TEST_CASE("a block may exceed 4 GiB") {
  Store store(8 * mib);
  constexpr std::uint64_t appends = 66'000;
  constexpr std::size_t size = 64 * kib;
  BlockWriter writer(store.blocks, 2);
  for (std::uint64_t i = 0; i < appends; ++i) {
    char* room = writer.append(0, size);
    std::memset(encode_to(room, i), 0, size - sizeof(i));
  }
  append(writer, 1, "beyond");
  const std::shared_ptr<const Block> block = writer.finish();
  CHECK(block->bytes(0) == appends * size);
  CHECK(store.blocks.usage().memory_bytes <= 8 * mib);
  CHECK(read_records({{block, 1}}) == Records{"beyond"});

  PieceReader reader(PieceRef{block, 0});
  std::uint64_t in_order = 0;
  while (const auto segment = reader.next()) {
    if (decode<std::uint64_t>(segment->bytes.substr(0, sizeof(in_order))) == in_order) ++in_order;
  }
  CHECK(in_order == appends);
}

TEST_CASE("blocks may outlive their manager") {
  std::shared_ptr<const Block> block;
  {
    Store store(mib);
    block = make_block(store.blocks, {{"kept"}});
  }
  CHECK(read_records({{block, 0}}) == Records{"kept"});
}
