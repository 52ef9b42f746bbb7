#include <iskra/io/file_system.hpp>

#include <map>
#include <optional>
#include <variant>

#include "io/local_context.hpp"
#include "support/paths.hpp"

namespace iskra::test {
namespace {

struct Order {
  static constexpr std::string_view type_name = "shop.Order";
  static constexpr int type_version = 1;

  std::int64_t id = 0;
  std::string customer;
  std::optional<double> discount;
  std::map<std::string, std::uint16_t> items;
  std::variant<bool, std::vector<float>> extra;

  bool operator==(const Order&) const = default;
};

struct LaterOrder {
  static constexpr std::string_view type_name = "shop.Order";
  static constexpr int type_version = 2;

  std::int64_t id = 0;
  std::string customer;
  std::optional<double> discount;
  std::map<std::string, std::uint16_t> items;
  std::variant<bool, std::vector<float>> extra;
};

/// What tests/io/fixtures/orders holds.
const std::vector<Order> orders{{1, "Ada", 0.25, {{"ink", 2}, {"pen", 65535}}, true},
                                {-2, "", std::nullopt, {}, std::vector{1.5F, -2.F}},
                                {3, std::string(200, 'z'), -0.0, {{"żółć", 0}}, false}};

TEST_CASE_FIXTURE(LocalContext, "an object file of format version 1 still opens") {
  CHECK(context.object_file<Order>(source_path("tests/io/fixtures/orders")).collect() == orders);
}

TEST_CASE_FIXTURE(LocalContext, "object files keep records and partitions") {
  auto many = orders;
  for (int id = 0; id < 3000; ++id) many.push_back({id, std::string(id == 7 ? 600'000 : 50, 'x')});
  for (const auto compression : {Compression::none, Compression::zstd}) {
    context.parallelize(many, 2).save_as_object_file(root / "out", {SaveMode::replace, compression});
    const auto read = context.object_file<Order>(root / "out");
    CHECK(read.num_partitions() == 2);
    CHECK(read.collect() == many);
  }
  context.parallelize(orders, 5).save_as_object_file(root / "out", {SaveMode::replace});
  CHECK(context.object_file<Order>(root / "out").collect() == orders);
  CHECK(context.object_file<Order>(root / "out/part-00004").collect() == std::vector{orders[2]});
}

TEST_CASE_FIXTURE(LocalContext, "borrowed text and RDDs without partitions save as objects too") {
  context.text_file(root.write("in", "a\nb\n")).save_as_object_file(root / "out");
  CHECK(context.object_file<std::string>(root / "out").collect() == Strings{"a", "b"});
  context.text_file(root.write("in", "")).save_as_object_file(root / "none");
  CHECK(context.object_file<std::string>(root / "none").count() == 0);
}

TEST_CASE_FIXTURE(LocalContext, "a file of another type, version or format is refused") {
  context.parallelize(orders, 1).save_as_object_file(root / "out");
  const auto part = root / "out/part-00000";
  check_fails(ErrorKind::corrupt, {part, "another type"},
              [&] { context.object_file<std::string>(root / "out"); });
  check_fails(ErrorKind::corrupt, {part, "another version"},
              [&] { context.object_file<LaterOrder>(root / "out"); });
  check_fails(ErrorKind::job_failed, {part, "another type"},
              [&] { context.object_file<std::string>(part).count(); });

  auto newer = root.read("out/part-00000");
  newer[8] = 2;
  root.write("out/part-00000", newer);
  check_fails(ErrorKind::corrupt, {part, "format version is 2"},
              [&] { context.object_file<Order>(root / "out"); });
  root.write("out/part-00000", "text\n");
  check_fails(ErrorKind::corrupt, {part, "not an object file"},
              [&] { context.object_file<Order>(root / "out"); });
}

TEST_CASE_FIXTURE(LocalContext, "an object file that is cut or changed at any byte fails") {
  set_log_level(LogLevel::off);
  context.parallelize(std::vector{orders[0]}, 1).save_as_object_file(root / "out");
  const auto saved = root.read("out/part-00000");
  const auto check_refused = [&](const std::string& bytes) {
    const auto path = root.write("damaged", bytes);
    check_fails(ErrorKind::job_failed, {path}, [&] { context.object_file<Order>(path).count(); });
  };
  for (std::size_t at = 0; at < saved.size(); ++at) {
    check_refused(saved.substr(0, at));
    auto changed = saved;
    changed[at] ^= 0x10;
    check_refused(changed);
  }
  check_refused(saved + saved);
  check_refused(saved.substr(0, 36) + saved.substr(saved.size() - 32));  // Without its one frame of records.
  set_log_level(LogLevel::warning);
}

TEST_CASE_FIXTURE(LocalContext,
                  "a directory with a part missing, doubled or misplaced is never a short count") {
  const auto save = [&] {
    context.parallelize(orders, 3).save_as_object_file(root / "out", {SaveMode::replace});
  };
  const auto count = [&] { context.object_file<Order>(root / "out").count(); };
  for (const std::string part : {"out/part-00000", "out/part-00001", "out/part-00002"}) {
    save();
    context.remove(root / part);
    check_fails(ErrorKind::corrupt, {root / part, "missing"}, count);
  }
  context.remove(root / "out/part-00000");
  context.remove(root / "out/part-00001");
  check_fails(ErrorKind::corrupt, {"no object files"}, count);

  save();
  check_fails(ErrorKind::corrupt, {root.write("out/part-00001 copy", root.read("out/part-00001"))}, count);
  context.remove(root / "out/part-00001 copy");
  save();
  check_fails(ErrorKind::job_failed,
              {root.write("out/part-00002", root.read("out/part-00001")), "part 1 of 3"}, count);
}

TEST_CASE_FIXTURE(LocalContext, "a checkpoint is written after the next action and replaces the lineage") {
  const auto lines = context.text_file(root.write("in", "one\ntwo\nthree\n"));
  check_fails(ErrorKind::invalid_argument, {"set_checkpoint_dir"}, [&] { lines.checkpoint(); });
  context.set_checkpoint_dir(root / "checkpoints");
  {
    const auto initials = lines.map([](std::string_view line) { return line.substr(0, 2); });
    const auto sizes = initials.map([](std::string_view text) { return text.size(); });
    initials.checkpoint();
    CHECK_FALSE(initials.is_checkpointed());
    CHECK(root.entries("checkpoints").empty());

    CHECK(sizes.count() == 3);
    CHECK(initials.is_checkpointed());
    CHECK(sizes.to_debug_string().find("text_file") == std::string::npos);
    context.remove(root / "in");
    CHECK(initials.collect() == Strings{"on", "tw", "th"});
    CHECK(sizes.count() == 3);
    CHECK(root.entries("checkpoints").size() == 4);
  }
  CHECK(eventually([&] { return context.list(root / "checkpoints").empty(); }));
}

TEST_CASE("a loop that checkpoints keeps few files, unless they are to stay") {
  for (const bool cleans : {true, false}) {
    const TemporaryDirectory directory;
    Context context(Conf{{"spark.master", "local[2]"},
                         {"spark.checkpoint.dir", directory.path()},
                         {"spark.cleaner.referenceTracking.cleanCheckpoints", cleans ? "true" : "false"}});
    auto numbers = context.parallelize(std::vector{0, 100}, 2);
    for (int round = 0; round < 10; ++round) {
      numbers = numbers.map([](int number) { return number + 1; });
      numbers.checkpoint();
      numbers.count();
    }
    CHECK(numbers.collect() == std::vector{10, 110});
    CHECK(eventually([&] { return context.list(directory.path()).size() == (cleans ? 1 : 10); }));
  }
}

}  // namespace
}  // namespace iskra::test
