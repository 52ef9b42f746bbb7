#include <doctest/doctest.h>
#include <iskra/actors/seeded_loop.hpp>
#include <iskra/deploy/startup.hpp>
#include <iskra/io/file_system.hpp>
#include <iskra/rpc/simulated_network.hpp>
#include <iskra/scheduler/messages.hpp>

#include <optional>
#include <string>
#include <vector>

#include "support/temporary_directory.hpp"

// A real executor against a scripted driver, in virtual time.
using namespace iskra;
using namespace std::chrono_literals;
using doctest::Contains;

namespace {

struct Script {
  bool refuses = false;
  bool knows_executor = true;
  std::optional<RegisterExecutor> registration;
  int launched = 0;
  int heartbeats = 0;
  std::vector<StatusUpdate> updates;
};

class ScriptedDriver final : public RpcEndpoint {
 public:
  using Messages = iskra::Messages<RegisterExecutor, LaunchedExecutor, StatusUpdate, Heartbeat>;

  explicit ScriptedDriver(Script& script) : script_(script) {}

  RegisteredExecutor receive_and_reply(RegisterExecutor message) {
    if (script_.refuses) throw Error(ErrorKind::refused, "that id is taken");
    script_.registration = std::move(message);
    return {};
  }
  void receive(const LaunchedExecutor& /*message*/) { ++script_.launched; }
  void receive(StatusUpdate message) { script_.updates.push_back(std::move(message)); }
  HeartbeatResponse receive_and_reply(const Heartbeat& /*message*/) {
    ++script_.heartbeats;
    return {!script_.knows_executor};
  }

 private:
  Script& script_;
};

struct Stage {
  static RpcSettings listening() { return {.listen = ListenSettings{}, .key = std::string(32, 'k')}; }

  Stage() { driver.setup_endpoint<ScriptedDriver>({driver_endpoint_name, Lane::control}, script); }

  void start(const std::string& key = listening().key) {
    const Conf conf{{"spark.app.id", "test"},
                    {"spark.iskra.seed", "1"},
                    {"spark.executor.cores", "2"},
                    {"spark.executor.memory", "16m"},
                    {"spark.local.dir", scratch.path()}};
    executor = detail::start_executor({"7", *driver.address(), conf},
                                      {.node = executor_node,
                                       .transport = network.attach(*executor_node, "worker"),
                                       .files = local_file_system(),
                                       .key = key,
                                       .host = "worker"});
    loop.run_for(1s);
  }

  bool is_serving() const { return !executor->finished().is_ready(); }
  doctest::String exit_reason() const {
    return is_serving() ? "still serving" : executor->finished().get().c_str();
  }

  test::TemporaryDirectory scratch;
  Script script;
  SeededLoop loop{1};
  SimulatedNetwork network{loop, 1};
  std::shared_ptr<SeededNode> driver_node = loop.add_node("driver");
  std::shared_ptr<SeededNode> executor_node = loop.add_node("executor");
  RpcEnv driver{*driver_node, network.attach(*driver_node, "master"), listening()};
  std::unique_ptr<detail::RunningExecutor> executor;
};

}  // namespace

TEST_CASE_FIXTURE(Stage, "EXEC-02 an executor registers, reports ready, and then sends heartbeats") {
  start();
  REQUIRE(script.registration);
  CHECK(script.registration->executor == "7");
  CHECK(script.registration->host == "worker");
  CHECK(script.registration->cores == 2);
  CHECK(script.launched == 1);
  loop.run_for(35s);
  CHECK(script.heartbeats == 3);
  CHECK(is_serving());
}

TEST_CASE_FIXTURE(Stage, "EXEC-01 an executor that is refused exits with the reason") {
  script.refuses = true;
  start();
  CHECK(exit_reason() == Contains("that id is taken"));
  CHECK(script.launched == 0);
}

TEST_CASE_FIXTURE(Stage, "an executor with another key exits unheard") {
  start(std::string(32, 'x'));
  CHECK(exit_reason() == Contains("could not register"));
  CHECK_FALSE(script.registration);
}

TEST_CASE_FIXTURE(Stage, "EXEC-07 an executor that the driver has removed exits at its next heartbeat") {
  start();
  script.knows_executor = false;
  loop.run_for(10s);
  CHECK(exit_reason() == Contains("given it up"));
  CHECK(script.launched == 1);
}

TEST_CASE_FIXTURE(Stage,
                  "EXEC-08 an executor exits when the driver's link drops, and not when another's does") {
  start();
  {
    const auto peer_node = loop.add_node("peer");
    const RpcEnv peer(*peer_node, network.attach(*peer_node, "elsewhere"), listening());
    peer.endpoint_ref<ExecutorProtocol>("ExecutorEndpoint", *executor->env().address(), Lane::control)
        .send(KillTask{});
    loop.run_for(1s);
    REQUIRE(network.drop_connections("peer", "executor") == 1);
    loop.run_for(1s);
  }
  CHECK(is_serving());
  network.drop_connections("driver", "executor");
  loop.run_for(1s);
  CHECK(exit_reason() == Contains("lost its connection"));
}

TEST_CASE_FIXTURE(Stage, "EXEC-08 an executor exits when 60 heartbeats in a row fail") {
  start();
  const auto silence = [this](Duration duration) {
    driver_node->pause();
    loop.run_for(duration);
    driver_node->resume();
  };
  for (int round = 0; round < 2; ++round) {
    silence(580s);
    loop.run_for(20s);
  }
  CHECK(is_serving());
  silence(620s);
  CHECK(exit_reason() == Contains("spark.executor.heartbeat.maxFailures"));
}

TEST_CASE_FIXTURE(Stage, "EXEC-10 a stop order is obeyed outside the handler, and no task starts after it") {
  start();
  script.registration->endpoint.send(StopExecutor{});
  script.registration->endpoint.send(LaunchTask{{.id = 1}, TaskSetDescription{}});
  loop.run_for(1s);
  CHECK(exit_reason() == "");
  CHECK(executor->stop());
  CHECK(script.updates.empty());
}

TEST_CASE_FIXTURE(Stage, "EXEC-11 a task whose lineage is damaged fails alone, and a killed one says so") {
  start();
  const auto endpoint = script.registration->endpoint;
  executor_node->pause();
  endpoint.send(LaunchTask{{.id = 1}, TaskSetDescription{.lineage = Bytes("\x7f damaged")}});
  endpoint.send(LaunchTask{{.id = 2}, std::nullopt});
  endpoint.send(LaunchTask{{.id = 3}, std::nullopt});
  endpoint.send(KillTask{3, "not needed"});
  loop.run_for(1s);
  executor_node->resume();
  loop.run_for(1s);
  REQUIRE(script.updates.size() == 3);
  for (const StatusUpdate& update : script.updates) {
    CHECK(std::holds_alternative<ExceptionFailure>(update.reason) == (update.task != 3));
    CHECK(std::holds_alternative<TaskKilled>(update.reason) == (update.task == 3));
  }
  CHECK(is_serving());
}
