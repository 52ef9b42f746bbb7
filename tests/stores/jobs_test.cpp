#include <iskra/iskra.hpp>

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <stdexcept>
#include <thread>

#include "stores/stores.hpp"
#include "support/paths.hpp"

namespace iskra::test {
namespace {

struct StoredRow {
  static constexpr std::array field_names{"name", "count"};
  std::string name;
  int count = 0;

  bool operator==(const StoredRow&) const = default;
};

/// A partition for each word, which also tells its task what to do.
Rdd<std::string> obeying(Context& context, const Strings& orders) {
  return context.parallelize(orders, static_cast<int>(orders.size())).map([](const std::string& order) {
    const TaskContext& task = TaskContext::current();
    if (order == "fail" || (order == "fail-once" && task.attempt() == 0))
      throw std::runtime_error("told to fail");
    if (order == "die-once" && task.attempt() == 0) (void)std::raise(SIGKILL);
    while (order == "hang-once" && task.attempt() == 0) {
      task.check_cancelled();
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    if (order == "leave" && ::chdir("/") != 0) throw std::runtime_error("cannot leave");
    return order;
  });
}

/// From the store's "in" to its "out", with the event log in its "events".
Strings logged_wordcount(const Store& store) {
  store.files->create_directory(store / "events");
  Strings command{program_path("iskra-submit"), "--conf=spark.eventLog.enabled=true",
                  "--conf=spark.eventLog.compress=false", "--conf=spark.eventLog.dir=" + store / "events"};
  for (const auto& [key, value] : store.conf.entries()) command.push_back(concat("--conf=", key, "=", value));
  command.insert(command.end(), {program_path("wordcount"), store.write("in", "a a\na"), store / "out"});
  return command;
}

TEST_SUITE_BEGIN("every store");

TEST_CASE("text is read by directory, glob and list, in splits, plain or compressed") {
  const auto text = patterned(2'500'000) + "\n";
  const auto lines = static_cast<std::int64_t>(std::ranges::count(text, '\n'));
  const auto bzip2 = through({"bzip2", "-1"}, text);
  on_each_store([&](Store& store) {
    Context context(store.conf);
    const auto one = store.write("in/2024/one", "a\r\nb");
    const auto two = store.write("in/2025/two.gz", through({"gzip"}, "c\n"));
    store.write("in/2025/empty", "");
    store.write("in/2025/_hidden", "x");
    CHECK(context.text_file(store / "in/2025").collect() == Strings{"c"});
    CHECK(context.text_file(store / "in/*/{one,t?o*}").collect() == Strings{"a", "b", "c"});
    const auto local = "file:" + store.disk.write("local", "d");
    CHECK(context.text_file(concat(two, ",", local, ",", one)).collect() == Strings{"c", "d", "a", "b"});
    CHECK(context.whole_text_files(one).collect().at(0).second == "a\r\nb");
    check_fails(ErrorKind::not_found, {store / "in/*/three"},
                [&] { context.text_file(store / "in/*/three"); });
    CHECK(context.text_file(store.write("long", text), 7).count() == lines);
    CHECK(context.text_file(store.write("long.bz2", bzip2), 3).count() == lines);
  });
}

TEST_CASE("rows and objects read back, also from a checkpoint") {
  const std::vector<StoredRow> rows{{"a,b", 1}, {"line\nbreak", 2}};
  on_each_store([&](Store& store) {
    Context context(store.conf);
    const auto rdd = context.parallelize(rows, 3);
    rdd.save_as_csv_file(store / "csv");
    rdd.save_as_json_lines_file(store / "json", {.compression = Compression::zstd});
    rdd.save_as_object_file(store / "objects");
    CHECK(store.names("csv") == Strings{"_SUCCESS", "part-00000.csv", "part-00001.csv", "part-00002.csv"});
    CHECK(context.csv_file<StoredRow>(store / "csv").collect() == rows);
    CHECK(context.json_lines_file<StoredRow>(store / "json").collect() == rows);

    context.set_checkpoint_dir(store / "checkpoints");
    const auto objects = context.object_file<StoredRow>(store / "objects");
    objects.checkpoint();
    CHECK(objects.collect() == rows);
    CHECK(context.remove(store / "objects"));
    CHECK(objects.collect() == rows);
  });
}

TEST_CASE("a save outlasts failed and killed attempts, and a failed one leaves nothing") {
  const Conf cluster{{"spark.master", "local-cluster[2,1,256]"}, {"spark.log.level", "error"}};
  on_each_store(
      [](Store& store) {
        Context context(store.conf);
        const Strings orders{"plain", "fail-once", "die-once", "plain"};
        obeying(context, orders).save_as_text_file(store / "out");
        check_fails(ErrorKind::job_failed, {"told to fail"}, [&] {
          obeying(context, {"plain", "fail"}).save_as_text_file(store / "out", {SaveMode::replace});
        });
        CHECK(context.text_file(store / "out").collect() == orders);
        CHECK(store.names("out").size() == orders.size() + 1);
      },
      cluster);
  set_log_level(LogLevel::warning);
}

TEST_CASE("a speculative copy's part is published, and the attempt that it overtook leaves nothing") {
  on_each_store([](Store& store) {
    Conf conf{{"spark.master", "manual"},
              {"spark.executor.instances", "2"},
              {"spark.driver.host", "127.0.0.1"},
              {"spark.ui.enabled", "false"},
              {"spark.iskra.joinFile", store.disk / "join"},
              {"spark.speculation", "true"},
              {"spark.speculation.quantile", "0.5"}};
    // So that no request to the double is repeated in its region.
    if (store.server != nullptr) conf.set("spark.hadoop.fs.s3a.endpoint.region", "eu-north-1");
    Context context(conf.fill_from(store.conf));
    const auto join_from = [&](const std::string& host) {
      return Program({program_path("stores_tests")},
                     {.environment = {"ISKRA_LAUNCH_FILE=" + store.disk / "join", "ISKRA_HOST=" + host}});
    };
    const Program first = join_from("first");
    const Program second = join_from("second");
    const Strings orders{"plain", "hang-once"};
    obeying(context, orders).save_as_text_file(store / "out");
    CHECK(store.names("out") == Strings{"_SUCCESS", "part-00000", "part-00001"});
    CHECK(context.text_file(store / "out").collect() == orders);
    if (store.has_objects() && store.server != nullptr)
      CHECK(store.server->take_requests("part-00001?uploads").size() == 2);
    context.stop();
  });
}

TEST_CASE("a program counts words from a store into a store, and leaves its event log there") {
  on_each_store([](Store& store) {
    const auto result = run_program(logged_wordcount(store));
    REQUIRE_MESSAGE(result.exit_code == 0, result.errors);
    Context context(store.conf);
    CHECK(context.text_file(store / "out").collect() == Strings{"a\t3"});
    const auto events = context.text_file(store / "events/*").collect();
    REQUIRE_FALSE(events.empty());
    CHECK(events.back().find("SparkListenerApplicationEnd") != std::string::npos);
    for (const auto& event : events) CHECK(event.find("secret+key") == std::string::npos);
  });
}

TEST_SUITE_END();

TEST_CASE(
    "a driver that is killed leaves on S3 the start of its event log, and uploads that a removal finds") {
  const Store store("s3");
  store.server->add_fault("PUT.*publishing", R"("stall": true)");
  Program driver(logged_wordcount(store));
  REQUIRE(eventually([&] { return !store.server->take_requests("/publishing").empty(); }));
  Context context(store.conf);
  REQUIRE(eventually([&] { return store.names("events/" + store.names("events").at(0)).size() > 1; }));
  driver.send_signal(SIGKILL);
  driver.wait();
  CHECK(context.text_file(store / "events/*/events_1_*").collect().at(0).find("SparkListenerLogStart") !=
        std::string::npos);
  CHECK(store.uploads() > 0);
  CHECK(context.remove(store / "out"));
  CHECK(store.uploads() == 0);
}

TEST_CASE("a path without a scheme is on the default file system, and a file: path stays local") {
  const Store store("hdfs");
  Context context(store.conf);
  const auto bare = store.root.substr(store.root.find("/tmp"));
  obeying(context, {"remote"}).save_as_text_file(bare + "/out");
  CHECK(store.files->read_file(store / "out/part-00000") == "remote\n");

  context.set_checkpoint_dir("file://" + store.disk / "checkpoints");
  obeying(context, {"local"}).save_as_text_file("file://" + store.disk / "out");
  CHECK(store.disk.read("out/part-00000") == "local\n");
  const auto lines =
      obeying(context, context.text_file(context.list("file:" + store.disk / "out").back().path).collect());
  lines.checkpoint();
  CHECK(lines.collect() == Strings{"local"});
  CHECK_FALSE(store.disk.entries("checkpoints").empty());
  check_fails(ErrorKind::invalid_argument, {"hdfs://service/ is not removed"},
              [&] { context.remove("hdfs:///"); });
}

TEST_CASE("output and checkpoints on a path that the executors do not share are errors") {
  const BareEnvironment environment;
  const auto before = local_file_system()->absolute(".");
  REQUIRE(::chdir(environment.home.path().c_str()) == 0);
  {
    Context context(Conf{{"spark.master", "local-cluster[1,1,256]"}, {"spark.log.level", "off"}});
    // Once the executor has left the driver's working directory, this path leads elsewhere for it.
    const std::string unshared = "/proc/self/cwd/unshared";
    const auto rdd = obeying(context, {"leave"});
    rdd.collect();
    check_fails(ErrorKind::job_failed, {unshared, "does not share"},
                [&] { rdd.save_as_text_file(unshared); });
    CHECK(environment.home.entries().empty());
    context.set_checkpoint_dir(unshared);
    rdd.checkpoint();
    check_fails(ErrorKind::job_failed, {unshared, "does not share"}, [&] { rdd.collect(); });
    CHECK(environment.home.entries() == Strings{"unshared"});
  }
  set_log_level(LogLevel::warning);
  REQUIRE(::chdir(before.c_str()) == 0);
}

}  // namespace
}  // namespace iskra::test
