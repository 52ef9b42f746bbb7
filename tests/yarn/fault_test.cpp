// Faults that only the double can be told to have.

#include <doctest/doctest.h>

#include <algorithm>
#include <csignal>

#include "deploy/process_table.hpp"
#include "yarn/hadoop.hpp"

namespace iskra::test {
namespace {

std::vector<int> two_executors_without(Run& run, const std::vector<int>& gone) {
  std::vector<int> executors;
  run.wait_until("two new executors", [&] {
    executors = run.executors();
    return executors.size() == 2 && std::ranges::find_first_of(executors, gone) == executors.end();
  });
  return executors;
}

TEST_SUITE("with the double" * doctest::skip(Hadoop::is_real())) {
  TEST_CASE("preempted executors are replaced, and do not count as failures") {
    in_both_modes([](Mode mode) {
      Run run(mode, "deploy_probe", {"hold", own_name}, {"--conf=spark.executor.maxNumFailures=1"});
      run.wait_for_output("holding");
      std::vector<int> executors = two_executors_without(run, {});
      for (int round = 0; round < 2; ++round) {
        for (const int executor : executors) hadoop().order("preempt/" + std::to_string(executor));
        executors = two_executors_without(run, executors);
      }
      run.signal_driver(SIGTERM);
      check_ends(run, 128 + SIGTERM, {});
    });
  }

  TEST_CASE("an application outlives a failover of the ResourceManager, and a lost answer") {
    in_both_modes([](Mode mode) {
      hadoop().order("lose-a-reply");
      Run run(mode, "deploy_probe", {"hold", own_name});
      run.wait_for_output("holding");
      const std::vector<int> executors = two_executors_without(run, {});
      hadoop().order("fail-over");
      ::kill(executors[0], SIGKILL);
      CHECK(std::ranges::count(two_executors_without(run, {executors[0]}), executors[1]) == 1);
      hadoop().order("fail-over");
      run.signal_driver(SIGTERM);
      check_ends(run, 128 + SIGTERM, {});
      CHECK(hadoop().field(run.submission(), "state") == "FINISHED");
    });
  }

  TEST_CASE("a driver in client mode outlives a preempted ApplicationMaster") {
    Run run(Mode::client, "deploy_probe", {"hold", own_name});
    run.wait_for_output("holding");
    const std::vector<int> executors = two_executors_without(run, {});
    hadoop().order("preempt/" + hadoop().field(run.submission(), "masterPid"));
    two_executors_without(run, executors);
    run.signal_driver(SIGTERM);
    check_ends(run, 128 + SIGTERM, {});
    CHECK(mentions(hadoop().field(run.submission(), "amContainerLogs"), "_02_000001"));
  }

  TEST_CASE("the UI's address is the tracking URL") {
    Run run(Mode::cluster, "deploy_probe", {"hold", own_name},
            {"--conf=spark.ui.enabled=true", "--conf=spark.ui.port=0"});
    run.wait_for_output("holding");
    const std::string url = hadoop().field(run.submission(), "originalTrackingUrl");
    CHECK(url.starts_with("http://"));
    run.signal_driver(SIGTERM);
    check_ends(run, 128 + SIGTERM, {url});
  }

  TEST_CASE("containers that NodeManagers refuse are given back, and the refusal is the cause in the end") {
    hadoop().order("refuse-starts/100");
    Run run(Mode::client, "pi", {"1"}, {"--conf=spark.executor.maxNumFailures=3"});
    check_ends(run, 1, {"did not start it: This token is expired"});
    CHECK(hadoop().field(run.submission(), "finalStatus") == "FAILED");
    hadoop().order("refuse-starts/0");
  }

  TEST_CASE("a queue that grants nothing ends the wait with its reason") {
    in_both_modes([](Mode mode) {
      Run no_master(mode, "pi", {"1"}, {"--queue=full", "--conf=spark.iskra.executor.allocationTimeout=3s"});
      Run no_executor(mode, "pi", {"1"},
                      {"--queue=tiny", "--conf=spark.iskra.executor.allocationTimeout=6s",
                       "--conf=spark.scheduler.minRegisteredResourcesRatio=0"});
      check_ends(no_master, 1, {"AM resource limit exceeded"});
      check_ends(no_executor, 1, {"spark.iskra.executor.allocationTimeout"});
    });
  }

  TEST_CASE("a container above the queue's own maximum, or with an unknown label, fails the application") {
    in_both_modes([](Mode mode) {
      Run large(mode, "pi", {"1"}, {"--queue=small", "--executor-memory=2g"});
      check_ends(large, 1, {"in the queue small", "1024 MiB"});
      Run labelled(mode, "pi", {"1"}, {"--conf=spark.yarn.executor.nodeLabelExpression=gpu"});
      check_ends(labelled, 1, {"No label gpu"});
    });
  }

  TEST_CASE("the bundle may be staged on a shared local file system, and kept") {
    const TemporaryDirectory staging;
    const std::string option = "--conf=spark.yarn.stagingDir=file:" + staging.path();
    Run kept(Mode::cluster, "pi", {"1"}, {option, "--conf=spark.yarn.preserve.staging.files=true"});
    check_ends(kept, 0, {"Pi is roughly"});
    const std::vector<std::string> entries = staging.entries();
    CHECK(std::ranges::count_if(entries,
                                [](const std::string& name) { return name.ends_with("/bundle.tar"); }) == 1);
    CHECK(std::ranges::none_of(entries, [](const std::string& name) { return name.ends_with("/launch"); }));
    Run removed(Mode::client, "pi", {"1"}, {option});
    check_ends(removed, 0, {"Pi is roughly"});
    CHECK(staging.entries() == entries);
  }
}

}  // namespace
}  // namespace iskra::test
