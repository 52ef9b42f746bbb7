#include <doctest/doctest.h>
#include <iskra/base/text.hpp>
#include <iskra/context/context.hpp>
#include <iskra/scheduler/driver_messages.hpp>
#include <iskra/sim/simulation.hpp>

#include <future>

#include "status/event_log_reader.hpp"
#include "status/store.hpp"
#include "support/temporary_directory.hpp"

namespace iskra::test {
namespace {

using namespace detail::status;
using namespace std::chrono_literals;

std::int64_t run_tasks(Context& context, int tasks) { return context.range(0, tasks, 1, tasks).count(); }

Conf logging_to(const std::string& directory) {
  return {
      {"spark.eventLog.enabled", "true"}, {"spark.eventLog.dir", directory}, {"spark.log.level", "ERROR"}};
}

Replay read_only_log(FileSystem& files, const std::string& directory, Store& store) {
  return read_event_log(files, files.list(directory).at(0).path, store);
}

TEST_CASE("a stuck listener costs the event log nothing, and hears of the application's end") {
  struct Stuck : Listener {
    void on_event(const ListenerEvent& event) override {
      released.wait();
      if (const auto* gap = std::get_if<event::EventsDropped>(&event.what)) missed += gap->count;
      has_heard_end |= std::holds_alternative<event::ApplicationEnd>(event.what);
    }
    std::shared_future<void> released;
    std::uint64_t missed = 0;
    bool has_heard_end = false;
  };
  const TemporaryDirectory directory;
  Context context(logging_to(directory.path())
                      .set_master("local[2]")
                      .set("spark.scheduler.listenerbus.eventqueue.capacity", "50"));
  std::promise<void> release;
  const auto listener = std::make_shared<Stuck>();
  listener->released = release.get_future().share();
  context.add_listener(listener);
  CHECK(run_tasks(context, 2000) == 2000);
  release.set_value();
  context.stop();
  CHECK(listener->missed > 3900);
  CHECK(listener->has_heard_end);

  Store store;
  CHECK(read_only_log(*local_file_system(), directory.path(), store).is_complete);
  CHECK(store.read()->totals.tasks.succeeded == 2000);
  CHECK(store.read()->application.dropped_events == 0);
}

TEST_CASE("secrets in settings and in local properties stay out of the log") {
  const TemporaryDirectory directory;
  Conf conf = logging_to(directory.path()).set_master("local[1]");
  conf.set("spark.eventLog.compress", "false").set("spark.eventLog.rolling.enabled", "false");
  Context context(conf.set("spark.db.password", "hunter2")
                      .set("spark.db.pin", "hunter3")
                      .set("spark.redaction.regex", "pin$"));
  context.set_local_property("api.token", "hunter4");
  context.set_local_property("spark.task.cpus", "not a number");
  int number = 0;
  for (const char* secret :
       {"s3a://AKIA:hunter/5@bucket/in", "Server=db;UID=ada;PWD=hunter6", "Bearer hunter7",
        "https://hunter8@example.org/repo", "https://example.org/in?sv=1&sig=hunter9"}) {
    context.set_local_property(concat("source", ++number), secret);
  }
  for (const char* key : {"DB_PASS", "MYSQL_PWD", "ssh.passphrase", "header.Authorization"})
    context.set_local_property(key, "hunter10");
  context.set_local_property("mail", "hdfs://names:8020/ada@example.org");
  context.set_job_description("count the tokens");
  run_tasks(context, 1);
  context.stop();
  const std::string log = directory.read(directory.entries().at(0));
  CHECK(log.find("hunter") == std::string::npos);
  for (const char* kept :
       {"spark.db.password", "api.token", "not a number", "count the tokens", "8020/ada@"}) {
    CHECK(log.find(kept) != std::string::npos);
  }
}

TEST_CASE("a simulation writes the same event log each time, with its lost executor") {
  const auto simulate = [](Store& store) {
    Simulation cluster{{.seed = 3, .conf = logging_to("/events")}};
    cluster.files().create_directory("/events");
    cluster.after<LaunchTask>(3, crash_receiver);
    CHECK(cluster.run([](Context& context) { return run_tasks(context, 20); }) == 20);
    cluster.stop();
    CHECK(read_only_log(cluster.files(), "/events", store).is_complete);
    return cluster.files().read_file(
        cluster.files().list(cluster.files().list("/events").at(0).path).at(1).path);
  };
  Store store;
  Store again;
  CHECK(simulate(store) == simulate(again));
  const auto state = store.read();
  CHECK(state->totals.tasks.succeeded == 20);
  CHECK(state->totals.tasks.failed == 1);
  CHECK(state->totals.recoveries.at(RecoveryPath::executor_lost) == 1);
}

TEST_CASE("a whole trace ends with the application's events, without secrets and without changing the run") {
  for (const int executors : {0, 2}) {
    const auto simulate = [executors](std::size_t trace_limit) {
      Simulation cluster{{.executors = executors,
                          .conf = {{"spark.db.password", "hunter2"}, {"spark.redaction.regex", "pin$"}},
                          .trace_limit = trace_limit}};
      cluster.run([](Context& context) {
        context.set_local_property("card.pin", "hunter3");
        run_tasks(context, 5);
      });
      cluster.stop();
      return cluster.trace();
    };
    const Trace trace = simulate(100'000);
    CHECK(trace.hash() == simulate(0).hash());
    const std::string text = trace.text();
    CHECK(text == trace.text());
    CHECK(text.find("hunter") == std::string::npos);
    CHECK(trace.text({.logs = false}).find("SparkListener") == std::string::npos);

    const TemporaryDirectory directory;
    local_file_system()->write_file(directory.path() + "/log", text.substr(text.find(R"({"Event")")));
    Store store;
    CHECK(read_only_log(*local_file_system(), directory.path(), store).is_complete);
    const auto state = store.read();
    CHECK(state->totals.tasks.succeeded == 5);
    std::int64_t on_executors = 0;
    for (const auto& [id, executor] : state->executors)
      on_executors += executor.info.cores > 0 ? executor.counts.succeeded : 0;
    CHECK(on_executors == 5);
  }
}

TEST_CASE("a driver that crashes leaves its log in progress") {
  Simulation cluster{{.seed = 3, .conf = logging_to("/events")}};
  cluster.files().create_directory("/events");
  cluster.run([](Context& context) { return run_tasks(context, 4); });
  cluster.inject(fault::crash("driver"));
  cluster.run_for(1min);
  CHECK(cluster.files().list(cluster.files().list("/events").at(0).path).at(0).path.ends_with(".inprogress"));
}

TEST_CASE("a full disk ends the log with an error, and the application goes on") {
  Simulation cluster{{.seed = 3, .conf = logging_to("/local")}};
  cluster.run([](Context& context) { return run_tasks(context, 4); });
  cluster.inject(fault::fill_disk("driver"));
  cluster.run_for(2s);
  CHECK(cluster.run([](Context& context) { return run_tasks(context, 4); }) == 4);
  cluster.stop();
  CHECK(cluster.trace().text().find("ends here, unfinished") != std::string::npos);
}

TEST_CASE("a log line holds no byte that a terminal would obey") {
  CHECK(one_line("a\r\n\x1b[2J\xc2\x9b\xff\xe2\x80\xa8\xe2\x80\xae\xe2\x80\xac é\xc3") ==
        "a\\x0d\\n\\x1b[2J\\u009b\\xff\\u2028\\u202e\\u202c é\\xc3");
}

}  // namespace
}  // namespace iskra::test
