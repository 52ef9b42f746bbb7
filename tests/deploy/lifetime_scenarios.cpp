// An application's life in the cluster: its key, its size, its status and each way that it can end.

#include <doctest/doctest.h>

#include <csignal>
#include <filesystem>

#include "deploy/hex.hpp"
#include "deploy/process_table.hpp"
#include "deploy/run.hpp"

namespace iskra::test {
namespace {

void wait_until_held(Run& run) {
  run.wait_for_output("holding");
  run.wait_until("two executors", [&] { return run.executors().size() == 2; });
}

/// Lists the files below `root` that have `key` in them, and that other users can reach and read.
std::string open_files_with(const std::string& key, const std::string& root) {
  namespace fs = std::filesystem;
  constexpr std::uintmax_t size_of_a_program = 1 << 20;
  std::string found;
  for (const std::string& name : names_in(root)) {
    const std::string path = (fs::path(root) / name).string();
    std::error_code gone;
    const fs::file_status status = fs::symlink_status(path, gone);
    const auto allows = [&](fs::perms right) { return (status.permissions() & right) != fs::perms::none; };
    if (fs::is_directory(status) && allows(fs::perms::others_exec)) found += open_files_with(key, path);
    if (fs::is_regular_file(status) && allows(fs::perms::others_read) &&
        fs::file_size(path, gone) < size_of_a_program && mentions(file_content(path), key)) {
      found += path + '\n';
    }
  }
  return found;
}

void check_key_is_hidden(Run& run) {
  const std::string key = hex_field(run.output(), "key");
  REQUIRE(key.size() >= 16);
  for (const int pid : all_processes()) {
    CAPTURE(process_file(pid, "comm"));
    CHECK_FALSE(mentions(process_file(pid, "cmdline"), key));
  }
  for (const int pid : marked_processes(run.submission().name)) {
    CAPTURE(process_file(pid, "comm"));
    CHECK_FALSE(mentions(process_file(pid, "environ"), key));
  }
  CHECK_FALSE(mentions(run.output(), key));
  const std::string record = cluster().public_record(run.submission());
  CHECK_FALSE(record.empty());
  CHECK_FALSE(mentions(record, key));
  for (const std::string& directory : cluster().work_directories()) {
    CHECK(open_files_with(key, directory) == "");
  }
}

TEST_CASE("the key shows nowhere, and nothing remains after the driver gets SIGTERM") {
  in_both_modes([](Mode mode) {
    Run run(mode, "deploy_probe", {"hold", own_name}, {"--verbose", "--conf=spark.log.level=DEBUG"});
    wait_until_held(run);
    check_key_is_hidden(run);
    run.signal_driver(SIGTERM);
    const int exit_code = run.wait();
    CHECK_MESSAGE(exit_code == 128 + SIGTERM, run.output());
    run.check_nothing_remains();
  });
}

TEST_CASE("nothing remains after the driver gets SIGKILL") {
  in_both_modes([](Mode mode) {
    Run run(mode, "deploy_probe", {"hold", own_name});
    wait_until_held(run);
    run.signal_driver(SIGKILL);
    const int exit_code = run.wait();
    CHECK_MESSAGE(exit_code == 128 + SIGKILL, run.output());
    run.check_nothing_remains();
  });
}

TEST_CASE("--status tells of a running application, and --kill ends it") {
  Run run(Mode::cluster, "deploy_probe", {"hold", own_name});
  wait_until_held(run);
  const std::string id = cluster().submission_id(run.submission());
  CHECK_MESSAGE(mentions(run.submission().said, id), "iskra-submit should tell the user the id ", id);

  // A manager may hear that the driver runs a moment after it does.
  run.wait_until("the status running", [&] {
    const ProgramResult status = run_submit({"--status", id});
    REQUIRE_MESSAGE(status.exit_code == 0, status.errors);
    return mentions(status.output, "RUNNING") || mentions(status.output, "Running");
  });

  const ProgramResult killed = run_submit({"--kill", id});
  CHECK_MESSAGE(killed.exit_code == 0, killed.errors);
  const int exit_code = run.wait();
  CHECK_MESSAGE(exit_code != 0, run.submission().said);
  run.check_nothing_remains();
}

TEST_CASE("dynamic allocation adds executors for waiting tasks, releases idle ones and adds them again") {
  in_both_modes([](Mode mode) {
    Run run(mode, "deploy_probe", {"breathe", own_name},
            {"--conf=spark.executor.instances=1", "--conf=spark.dynamicAllocation.enabled=true",
             "--conf=spark.dynamicAllocation.minExecutors=0", "--conf=spark.dynamicAllocation.maxExecutors=3",
             "--conf=spark.dynamicAllocation.schedulerBacklogTimeout=100ms",
             "--conf=spark.dynamicAllocation.executorIdleTimeout=1s"});
    run.wait_for_output("holding");
    run.wait_until("three executors", [&] { return run.executors().size() == 3; });
    run.signal_driver(SIGUSR1);
    run.wait_until("no executor", [&] { return run.executors().empty(); });
    run.signal_driver(SIGUSR1);
    const int exit_code = run.wait();
    INFO(run.output());
    CHECK(exit_code == 0);
    CHECK(mentions(run.output(), "4 tasks ran"));
    run.check_nothing_remains();
  });
}

}  // namespace
}  // namespace iskra::test
