// What is particular to YARN, and holds on any cluster.

#include <doctest/doctest.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <csignal>

#include "deploy/process.hpp"
#include "deploy/process_table.hpp"
#include "support/paths.hpp"
#include "yarn/hadoop.hpp"

namespace iskra::test {
namespace {

/// The rest of each line that has `start`. There must be one.
std::vector<std::string> events_in(const std::string& log, const std::string& start) {
  std::vector<std::string> events;
  for (std::size_t at = log.find(start); at != log.npos; at = log.find(start, at + 1)) {
    events.push_back(log.substr(at, log.find('\n', at) - at));
  }
  REQUIRE(!events.empty());
  return events;
}

std::string hadoop_option(const std::string& key, const std::string& value) {
  return "--conf=spark.hadoop." + key + "=" + value;
}

std::vector<std::string> with_manager_at(const std::string& address) {
  return {hadoop_option("yarn.resourcemanager.ha.enabled", "false"),
          hadoop_option("yarn.resourcemanager.address", address),
          "--conf=spark.iskra.yarn.connectTimeout=1s"};
}

/// A port of this process that never answers.
class DeadPort {
 public:
  explicit DeadPort(bool listens) : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    sockaddr_in local{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof local;
    REQUIRE(bind(socket_.number(), reinterpret_cast<sockaddr*>(&local), size) == 0);
    REQUIRE(getsockname(socket_.number(), reinterpret_cast<sockaddr*>(&local), &size) == 0);
    if (listens) REQUIRE(listen(socket_.number(), 8) == 0);
    address = "127.0.0.1:" + std::to_string(ntohs(local.sin_port));
  }

  std::string address;

 private:
  detail::Descriptor socket_;
};

TEST_CASE("YARN gets the final status, with the cause of a failure") {
  in_both_modes([](Mode mode) {
    Run good(mode, "pi", {"2"}, {"--conf=spark.yarn.tags=nightly"});
    check_ends(good, 0, {});
    CHECK(mentions(good.submission().said, "Pi is roughly 3.1"));
    CHECK(hadoop().field(good.submission(), "finalStatus") == "SUCCEEDED");
    CHECK(hadoop().field(good.submission(), "applicationTags") == "nightly");
    const ProgramResult status = run_submit({"--status", hadoop().submission_id(good.submission())});
    CHECK_MESSAGE(mentions(status.output, "/node/containerlogs/container_"), status.output);

    Run bad(mode, "wordcount", {hadoop().shared_path("nothing here")});
    check_ends(bad, 1, {});
    CHECK(mentions(bad.submission().said, "nothing here"));
    // In client mode a driver that ends before its ApplicationMaster runs can only kill the application.
    if (mode == Mode::client) return;
    CHECK(hadoop().field(bad.submission(), "finalStatus") == "FAILED");
    CHECK(mentions(hadoop().field(bad.submission(), "diagnostics"), "nothing here"));
  });
}

TEST_CASE("executors are asked for where the input is, and map tasks run node-local") {
  const std::string input = fresh_name() + "/input.txt";
  hadoop().write(input, "one two\nthree one\nfour\nfive two\n");
  in_both_modes([&](Mode mode) {
    const std::string logs = fresh_name();
    hadoop().write(logs + "/.keep", "");
    Run run(
        mode, "wordcount", {hadoop().shared_path(input)},
        {"--conf=spark.executor.instances=0", "--conf=spark.dynamicAllocation.enabled=true",
         "--conf=spark.dynamicAllocation.maxExecutors=1",
         "--conf=spark.dynamicAllocation.schedulerBacklogTimeout=100ms", "--conf=spark.eventLog.enabled=true",
         "--conf=spark.eventLog.compress=false", "--conf=spark.eventLog.rolling.enabled=false",
         "--conf=spark.eventLog.dir=" + hadoop().shared_path(logs)});
    check_ends(run, 0, {"three"});
    const std::string log = hadoop().read(logs + "/" + hadoop().submission_id(run.submission()));
    for (const std::string& task : events_in(log, R"(SparkListenerTaskStart","Stage ID":0,)")) {
      CHECK_MESSAGE(mentions(task, "NODE_LOCAL"), task);
      CHECK_MESSAGE(mentions(task, '"' + hadoop().hosts_of(input).at(0) + '"'), task);
    }
    const std::string executor = events_in(log, R"(SparkListenerExecutorAdded")").back();
    CHECK_MESSAGE(mentions(executor, "/node/containerlogs/container_"), executor);
  });
}

TEST_CASE("excluded nodes get no executor") {
  std::vector<std::string> hosts = hadoop().node_hosts();
  const std::string allowed = hosts.back();
  std::string excluded;
  for (const std::string& host : hosts) excluded += host == allowed ? "" : host + ", ";
  Run run(Mode::client, "deploy_probe", {"hold", own_name}, {"--conf=spark.yarn.exclude.nodes=" + excluded});
  run.wait_until("two executors", [&] { return run.executors().size() == 2; });
  for (const int executor : run.executors()) CHECK(has_variable(executor, "NM_HOST", allowed));
  run.signal_driver(SIGTERM);
  check_ends(run, 128 + SIGTERM, {});
  CHECK(hadoop().field(run.submission(), "finalStatus") == "KILLED");
}

TEST_CASE("an executor that YARN kills for its memory is reported with the settings to raise") {
  Run run(Mode::cluster, "deploy_probe", {"eat", "1500"},
          {"--conf=spark.executor.instances=1", "--conf=spark.task.maxFailures=1"});
  check_ends(run, 1, {"memory limit", "spark.executor.memoryOverhead"});
}

TEST_CASE("a driver in client mode hears that its application was killed") {
  Run run(Mode::client, "pi", {"1000000"});
  run.wait_until("two executors", [&] { return run.executors().size() == 2; });
  CHECK(run_submit({"--kill", hadoop().submission_id(run.submission())}).exit_code == 0);
  check_ends(run, 1, {"was killed"});
}

TEST_CASE("a failed driver is started again only if the settings ask for it") {
  const auto last_attempt = [](const std::vector<std::string>& options) {
    Run run(Mode::cluster, "deploy_probe", {"throw"}, options);
    check_ends(run, 1, {"the probe gives up"});
    const std::string logs = hadoop().field(run.submission(), "amContainerLogs");
    return logs.substr(logs.find("_000001/") - 2, 2);
  };
  CHECK(last_attempt({}) == "01");
  CHECK(last_attempt({"--conf=spark.yarn.maxAppAttempts=2"}) == "02");
}

TEST_CASE("the next submission removes the staging directory of a driver that died unwatched") {
  Run unwatched(Mode::cluster, "deploy_probe", {"hold", own_name},
                {"--conf=spark.yarn.submit.waitAppCompletion=false"});
  REQUIRE(unwatched.wait() == 0);
  REQUIRE(eventually([&] { return unwatched.executors().size() == 2; }));
  unwatched.signal_driver(SIGKILL);
  REQUIRE(eventually([&] { return hadoop().field(unwatched.submission(), "state") == "FAILED"; }));
  CHECK(hadoop().exists(hadoop().staging_directory(unwatched.submission())));

  Run next(Mode::cluster, "pi", {"1"}, {"--conf=spark.yarn.submit.waitAppCompletion=false"});
  REQUIRE(next.wait() == 0);
  unwatched.check_nothing_remains();
  next.check_nothing_remains();
}

TEST_CASE("an unknown queue is refused") {
  in_both_modes([](Mode mode) {
    Run run(mode, "pi", {"1"}, {"--queue=nonesuch"});
    check_ends(run, 1, {"unknown queue: nonesuch"});
  });
}

TEST_CASE("a ResourceManager that cannot be reached is named, with the cause") {
  in_both_modes([](Mode mode) {
    for (const bool listens : {false, true}) {
      const DeadPort port(listens);
      Run run(mode, "pi", {"1"}, with_manager_at(port.address));
      check_ends(run, 1, {"ResourceManager", port.address, listens ? "no answer" : "refused"});
    }
  });
}

TEST_CASE("Kerberos is refused, whether the configuration or the server asks for it") {
  Run configured(Mode::client, "pi", {"1"}, {hadoop_option("hadoop.security.authentication", "Kerberos")});
  check_ends(configured, 1, {"requires Kerberos"});
  if (Hadoop::is_real()) return;
  Run told(Mode::cluster, "pi", {"1"}, with_manager_at(hadoop().kerberos_address()));
  check_ends(told, 1, {"requires Kerberos"});
}

TEST_CASE("a missing or incomplete configuration, a staging directory that fails and a bad id are named") {
  const auto check_refused = [](const ProgramResult& result, const std::string& cause) {
    CHECK(result.exit_code == 1);
    CHECK_MESSAGE(mentions(result.errors, cause), result.errors);
  };
  const std::string pi = program_path("pi");
  check_refused(run_program({"env", "-u", "HADOOP_CONF_DIR", "-u", "YARN_CONF_DIR",
                             program_path("iskra-submit"), "--master=yarn", pi}),
                "HADOOP_CONF_DIR");
  check_refused(run_submit({hadoop_option("yarn.resourcemanager.ha.enabled", "true"),
                            hadoop_option("yarn.resourcemanager.ha.rm-ids", "third"), pi}),
                "yarn.resourcemanager.hostname.third");
  check_refused(run_submit({"--conf=spark.yarn.stagingDir=file:" + pi, pi}), "spark.yarn.stagingDir");
  check_refused(run_submit({"--conf=spark.yarn.stagingDir=s3a://data/tmp",
                            hadoop_option("fs.s3a.endpoint", "http://127.0.0.1:1"), pi}),
                "key cannot be staged");
  check_refused(run_submit({"--status", "application_1_1"}), "does not know application_1_0001");
  check_refused(run_submit({"--kill", "application_1"}), "is not the id of a YARN application");
}

}  // namespace
}  // namespace iskra::test
