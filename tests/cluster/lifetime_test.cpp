#include <doctest/doctest.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

#include "cluster/processes.hpp"
#include "support/paths.hpp"
#include "support/program.hpp"

using namespace iskra::test;
using namespace std::chrono_literals;
using doctest::Contains;

namespace {

constexpr const char* two_processes = "local-cluster[2,1,8]";

struct Probe {
  Probe(const std::string& master, const std::string& mode, const std::vector<std::string>& settings = {})
      : program(command(master, mode, settings)) {}

  std::vector<std::string> command(const std::string& master, const std::string& mode,
                                   const std::vector<std::string>& settings) const {
    std::vector<std::string> words{
        program_path("iskra-submit"),       "--master", master, "--driver-memory", "8m", "-c",
        "spark.local.dir=" + scratch.path()};
    for (const std::string& setting : settings) words.push_back("--conf=" + setting);
    words.insert(words.end(), {program_path("cluster_probe"), mode});
    return words;
  }

  void wait_for_tasks(long count) const {
    REQUIRE(eventually([&] { return std::ranges::count(program.output(), '\n') == count; }));
    REQUIRE_FALSE(scratch.entries().empty());
  }

  TemporaryDirectory scratch;
  Program program;
};

/// Does not look into directories, which may be going.
long names_in_scratch(const Probe& probe) {
  return std::distance(std::filesystem::directory_iterator(probe.scratch.path()), {});
}

std::string process_file(int pid, const std::string& name) {
  std::ifstream file("/proc/" + std::to_string(pid) + "/" + name);
  return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace

TEST_CASE("Ctrl-C and SIGTERM end the executors and remove the scratch files") {
  for (const std::string master : {"local[2]", two_processes}) {
    for (const int signal : {SIGINT, SIGTERM}) {
      CAPTURE(master);
      Probe probe(master, "busy");
      probe.wait_for_tasks(2);
      const std::vector<int> executors = executors_of(probe.program.pid());
      probe.program.send_signal(signal);
      const ProgramResult result = probe.program.wait();
      CHECK(result.exit_code == 128 + signal);
      CHECK(result.errors.starts_with("cluster_probe: stopped by SIG"));
      CHECK(std::ranges::count(result.errors, '\n') == 1);
      CHECK(std::ranges::none_of(executors, is_running));
      CHECK(probe.scratch.entries().empty());
    }
  }
}

TEST_CASE("an interrupted save leaves no output, even if the signal comes twice") {
  for (const std::string master : {"local[2]", two_processes}) {
    CAPTURE(master);
    Probe probe(master, "save");
    probe.wait_for_tasks(2);
    probe.program.send_signal(SIGTERM);
    probe.program.send_signal(SIGINT);
    CHECK(probe.program.wait().errors.starts_with("cluster_probe: stopped by SIG"));
    CHECK(probe.scratch.entries().empty());
  }
}

TEST_CASE("std::exit in the body keeps its status and leaves no scratch files") {
  for (const char* master : {"local[2]", two_processes}) {
    Probe probe(master, "spill-and-exit");
    CHECK(probe.program.wait().exit_code == 5);
    CHECK(probe.scratch.entries().empty());
  }
}

TEST_CASE("Ctrl-C works when the tasks or the driver's own code will not stop") {
  Probe threads("local[2]", "stubborn");
  Probe processes(two_processes, "stubborn");
  Probe idle(two_processes, "idle");
  threads.wait_for_tasks(2);
  processes.wait_for_tasks(2);
  REQUIRE(eventually([&] { return idle.program.output() == "idle\n"; }));
  for (Probe* probe : {&threads, &processes, &idle}) probe->program.send_signal(SIGINT);
  for (Probe* probe : {&threads, &processes, &idle}) {
    CHECK(probe->program.wait().exit_code == 128 + SIGINT);
    CHECK(probe->scratch.entries().empty());
  }
}

TEST_CASE("EXEC-08 kill -9 of the driver leaves no executor after 5 s, even a busy or a stopped one") {
  Probe probe(two_processes, "stubborn");
  probe.wait_for_tasks(2);
  const std::vector<int> executors = executors_of(probe.program.pid());
  REQUIRE(executors.size() == 2);
  kill(executors[0], SIGSTOP);
  probe.program.send_signal(SIGKILL);
  CHECK(eventually([&] { return std::ranges::none_of(executors, is_running); }, 5s));
  CHECK(probe.scratch.entries().empty());
}

TEST_CASE("no scratch file or copy of --files outlasts kill -9, even of all processes at once") {
  const TemporaryDirectory files;
  for (const std::string master : {"local[2]", two_processes}) {
    CAPTURE(master);
    Probe probe(master, "stubborn", {"spark.files=" + files.write("table", "rows")});
    probe.wait_for_tasks(2);
    probe.program.send_signal(SIGSTOP);
    for (const int executor : executors_of(probe.program.pid())) kill(executor, SIGKILL);
    probe.program.send_signal(SIGKILL);
    CHECK(eventually([&] { return names_in_scratch(probe) == 0; }));
  }
}

TEST_CASE("a killed executor is replaced and its task rerun, and its scratch files go") {
  for (const int signal : {SIGKILL, SIGTERM}) {
    Probe probe(two_processes, "busy");
    probe.wait_for_tasks(2);
    const std::vector<std::string> before = probe.scratch.entries();
    kill(executors_of(probe.program.pid()).at(0), signal);
    probe.wait_for_tasks(3);
    CHECK(executors_of(probe.program.pid()).size() == 2);
    CHECK_FALSE(std::ranges::includes(probe.scratch.entries(), before));
    probe.program.send_signal(SIGTERM);
    probe.program.wait();
    CHECK(probe.scratch.entries().empty());
  }
}

TEST_CASE("an executor has the driver's command line, and shows its key nowhere") {
  Probe probe(two_processes, "key");
  probe.wait_for_tasks(2);
  const std::string key = probe.program.errors();
  REQUIRE(key.size() >= 16);
  const int executor = executors_of(probe.program.pid()).at(0);
  CHECK(process_file(executor, "cmdline") == process_file(probe.program.pid(), "cmdline"));
  CHECK(process_file(executor, "comm") == "cluster_probe\n");
  const std::string environment = process_file(executor, "environ");
  CHECK(environment.find("ISKRA_EXECUTOR_ID=") != std::string::npos);
  CHECK(environment.find(key) == std::string::npos);
}

TEST_CASE("EXEC-14 local-cluster starts executors when tasks wait, and ends them when they are idle") {
  const Probe probe(
      two_processes, "busy-then-idle",
      {"spark.dynamicAllocation.enabled=true", "spark.dynamicAllocation.schedulerBacklogTimeout=50ms",
       "spark.dynamicAllocation.executorIdleTimeout=100ms"});
  probe.wait_for_tasks(2);
  CHECK(executors_of(probe.program.pid()).size() == 2);
  probe.scratch.write("enough", "");
  CHECK(eventually(
      [&] { return executors_of(probe.program.pid()).empty() && probe.scratch.entries().size() == 1; }));
  CHECK(is_running(probe.program.pid()));
  CHECK(probe.program.errors() == "");
}

TEST_CASE("executors that die or hang at their start fail the job once the budget is spent") {
  Probe dying(two_processes, "busy",
              {"spark.executorEnv.PROBE_EXECUTOR_FAULT=exit", "spark.executor.maxNumFailures=5"});
  Probe hanging(two_processes, "busy",
                {"spark.executorEnv.PROBE_EXECUTOR_FAULT=hang", "spark.executor.maxNumFailures=3",
                 "spark.iskra.executor.registrationTimeout=100ms"});
  const ProgramResult died = dying.program.wait();
  CHECK(died.exit_code == 1);
  CHECK(died.errors.c_str() == Contains("spark.executor.maxNumFailures"));
  CHECK(died.errors.c_str() == Contains("status 42"));
  const ProgramResult hung = hanging.program.wait();
  CHECK(hung.exit_code == 1);
  CHECK(hung.errors.c_str() == Contains("spark.iskra.executor.registrationTimeout"));
}
