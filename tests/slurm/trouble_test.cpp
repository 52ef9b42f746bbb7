// What goes wrong on a Slurm cluster is reported with its cause.

#include <doctest/doctest.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <optional>

#include "deploy/process_table.hpp"
#include "deploy/run.hpp"
#include "slurm/slurm_cluster.hpp"
#include "slurm/user_job.hpp"

namespace iskra::test {
namespace {

void check_failure(Run& run, const std::string& cause) {
  const int exit_code = run.wait();
  INFO(run.output());
  CHECK(exit_code != 0);
  CHECK_MESSAGE(mentions(run.output(), cause), cause);
  run.check_nothing_remains();
}

void check_refused(const std::vector<std::string>& options, const std::string& cause) {
  in_both_modes([&](Mode mode) {
    Run run(mode, "pi", {"1"}, options);
    check_failure(run, cause);
  });
}

/// Sets variables for the applications that start while it exists.
struct SubmitVariables {
  explicit SubmitVariables(std::vector<std::string> variables) { slurm().variables = std::move(variables); }
  ~SubmitVariables() { slurm().variables.clear(); }
};

void wait_for_two_executors(Run& run) {
  run.wait_for_output("holding");
  run.wait_until("two executors", [&] { return run.executors().size() == 2; });
}

TEST_CASE("an unknown partition") {
  check_refused({"--queue=nowhere"}, "invalid partition specified: nowhere");
}

TEST_CASE("an option that Slurm does not know") {
  check_refused({"--conf=spark.iskra.slurm.option.colour=red"}, "--colour");
}

TEST_CASE("an option that Iskra sets itself") {
  check_refused({"--conf=spark.iskra.slurm.option.ntasks=5"}, "--num-executors");
}

TEST_CASE("a job that Slurm would keep waiting for ever") {
  check_refused({"--queue=short", "--conf=spark.iskra.slurm.time=31"}, "can never start in partition short");
}

TEST_CASE("a job with several partitions is hopeless only if it fits none") {
  const UserJob in_the_way({"--nodes=3", "--exclusive"});
  const auto status_of = [](const std::string& partitions) {
    const std::string job =
        SlurmCluster::ask({"sbatch", "--parsable", "--partition=" + partitions, "--time=1-0", "--wrap=true"})
            .at(0);
    std::string status;
    // Slurm's reason may be that of either partition.
    CHECK(eventually([&] {
      return mentions(status = run_submit({"--status", job}).output, "PartitionTimeLimit");
    }));
    SlurmCluster::ask({"scancel", job});
    return status;
  };
  const std::string ahead = SlurmCluster::ask({"sbatch", "--parsable", "--wrap=true"}).at(0);
  CHECK(mentions(status_of("main,short"), "waits in partition"));
  SlurmCluster::ask({"scontrol", "create", "PartitionName=brief", "Nodes=ALL", "MaxTime=23:00:00"});
  CHECK(mentions(status_of("brief,short"), "can never start"));
  SlurmCluster::ask({"scancel", ahead});
}

TEST_CASE("a job whose nodes are still booting is waited for") {
  // This cluster's nodes are always on, so for as long as a file exists, a script tells otherwise.
  const TemporaryDirectory directory;
  const std::string booting = directory.write("booting", "");
  std::optional<UserJob> job;
  SUBCASE("outside a job") {}
  SUBCASE("inside a job") { job.emplace(std::vector<std::string>{"--ntasks=2"}); }
  std::vector<std::string> variables = slurm().variables;
  variables.push_back(wrap_command(directory, "scontrol", R"([ -e "${0%/*}/booting" ] || exec scontrol "$@"
    scontrol "$@" | sed s/JobState=RUNNING/JobState=CONFIGURING/)"));
  const SubmitVariables with_script(variables);
  Run run(Mode::client, "pi", {"1"});
  run.wait_for_output("waits for its nodes to boot");
  std::filesystem::remove(booting);
  const int exit_code = run.wait();
  CHECK_MESSAGE(exit_code == 0, run.output());
  run.check_nothing_remains();
}

TEST_CASE("Slurm's variables cannot turn a job into an array, or send it to another cluster") {
  const SubmitVariables variables(
      {"SBATCH_ARRAY_INX=1-2", "SBATCH_CLUSTERS=elsewhere", "SALLOC_CLUSTERS=elsewhere"});
  in_both_modes([](Mode mode) {
    Run run(mode, "pi", {"1"});
    const int exit_code = run.wait();
    CHECK_MESSAGE(exit_code == 0, run.output());
    run.check_nothing_remains();
  });
}

TEST_CASE("a job that asks for more nodes than its partition allows is known never to start") {
  const std::string job =
      SlurmCluster::ask({"sbatch", "--parsable", "--partition=short", "--nodes=3", "--wrap=true"}).at(0);
  REQUIRE(eventually([&] {
    return SlurmCluster::ask({"squeue", "--noheader", "--jobs=" + job, "--format=%r"}).at(0) ==
           "PartitionNodeLimit";
  }));
  const ProgramResult status = run_submit({"--status", job});
  CHECK_MESSAGE(mentions(status.output, "can never start in partition short"), status.output, status.errors);
  CHECK(run_submit({"--kill", job}).exit_code == 0);
  CHECK(SlurmCluster::ask({"squeue", "--noheader"}).empty());
}

TEST_CASE("an option that leaves a job too little memory for an executor") {
  check_refused({"--conf=spark.iskra.slurm.option.mem=300M"},
                "has room for an executor of 1 CPUs and 896 MiB");
}

TEST_CASE("a scratch directory that the nodes cannot make") {
  check_refused({"--conf=spark.local.dir=/dev/null/scratch"}, "spark.local.dir");
}

TEST_CASE("if one node cannot make its scratch directory, nothing remains on the others") {
  const std::string name = fresh_name();
  std::ofstream(slurm().path_on("n2", name)) << "in the way";
  Run run(Mode::client, "pi", {"1"},
          {"--conf=spark.local.dir=" + slurm().local_path(name),
           "--conf=spark.iskra.slurm.option.nodelist=n1,n2"});
  check_failure(run, "on node n2");
  CHECK(std::filesystem::is_empty(slurm().path_on("n1", name)));
}

TEST_CASE("an output file that the node cannot write") {
  Run run(Mode::cluster, "pi", {"1"}, {"--conf=spark.iskra.slurm.output=/dev/null/output"});
  check_failure(run, "spark.iskra.slurm.output");
}

TEST_CASE("a job whose script never comes to run is left nothing") {
  const TemporaryDirectory directory;
  const SubmitVariables variables(
      {wrap_command(directory, "sbatch", R"(exec sbatch "$@" --wrap='sleep 3; exit 9')")});
  Run run(Mode::cluster, "pi", {"1"});
  check_failure(run, "FAILED");
}

TEST_CASE("a controller that cannot be reached") {
  // The same cluster but for the port, on which nothing listens in this private network.
  slurm();
  std::string settings = file_content(std::getenv("SLURM_CONF"));
  settings.replace(settings.find("16817"), 5, "16999");
  const TemporaryDirectory directory;
  const SubmitVariables variables(
      {"SLURM_CONF=" + directory.write("slurm.conf", settings + "MessageTimeout=1\n")});
  check_refused({}, "Slurm's controller cannot be reached");
}

TEST_CASE("Slurm's commands are not installed") {
  const TemporaryDirectory directory;
  std::filesystem::create_symlink("/usr/bin/env", directory / "env");
  const SubmitVariables variables({"PATH=" + directory.path()});
  check_refused({}, "needs Slurm's command");
}

TEST_CASE("--status and --kill refuse an id that names no job") {
  for (const char* option : {"--status", "--kill"}) {
    const ProgramResult unknown = run_submit({option, "999999"});
    CHECK(unknown.exit_code == 1);
    CHECK_MESSAGE(mentions(unknown.errors, "Slurm knows no job 999999"), unknown.errors);
    const ProgramResult malformed = run_submit({option + std::string("=--user=root")});
    CHECK(malformed.exit_code == 1);
    CHECK_MESSAGE(mentions(malformed.errors, "is a number"), malformed.errors);
  }
}

TEST_CASE("--status turns to the accounts for a job that the controller has forgotten") {
  // This cluster keeps no accounts, so a script answers as sacct does.
  const TemporaryDirectory directory;
  const SubmitVariables variables({wrap_command(directory, "sacct", "echo '999999|TIMEOUT|0:15|01:00:00'")});
  const ProgramResult status = run_submit({"--status", "999999"});
  CHECK_MESSAGE(mentions(status.output, "time limit of 01:00:00"), status.output, status.errors);
}

TEST_CASE("a job that waits says why, and is withdrawn when its submitter ends") {
  in_both_modes([](Mode mode) {
    Run run(mode, "pi", {"1"}, {"--conf=spark.iskra.slurm.option.hold=", "--conf=spark.log.level=INFO"});
    run.wait_for_output("waits in partition main: JobHeld");
    run.signal_submitter(mode == Mode::client ? SIGKILL : SIGINT);
    CHECK(run.wait() != 0);
    run.check_nothing_remains();
  });
}

TEST_CASE("a job that someone cancels ends the application") {
  Run run(Mode::client, "deploy_probe", {"hold"});
  wait_for_two_executors(run);
  SlurmCluster::ask({"scancel", slurm().submission_id(run.submission())});
  check_failure(run, "was cancelled");
}

TEST_CASE("a job that reaches its time limit ends the application") {
  // Both at once, since the controller looks at time limits only every 30 seconds.
  Run client(Mode::client, "deploy_probe", {"hold"}, {"--conf=spark.iskra.slurm.time=10"});
  Run batch(Mode::cluster, "deploy_probe", {"hold"}, {"--conf=spark.iskra.slurm.time=10"});
  for (Run* run : {&client, &batch}) wait_for_two_executors(*run);
  for (Run* run : {&client, &batch}) {
    SlurmCluster::ask(
        {"scontrol", "update", "JobId=" + slurm().submission_id(run->submission()), "EndTime=now"});
  }
  for (Run* run : {&client, &batch}) check_failure(*run, "has reached its time limit");
}

TEST_CASE("an executor that Slurm kills for its memory") {
  Run run(Mode::client, "deploy_probe", {"eat", "400"},
          {"--executor-memory=100m", "--conf=spark.executor.memoryOverhead=200m",
           "--conf=spark.task.maxFailures=1", "--conf=spark.iskra.slurm.stepOption.acctg-freq=task=1"});
  check_failure(run, "spark.executor.memoryOverhead");
}

TEST_CASE("the executor of a node that fails is replaced in a further job") {
  Run run(Mode::client, "deploy_probe", {"hold"}, {"--conf=spark.iskra.slurm.option.nodes=2"});
  wait_for_two_executors(run);
  const std::vector<int> before = run.executors();
  SlurmCluster::ask({"scontrol", "update", "NodeName=n2", "State=DOWN", "Reason=test"});
  run.wait_for_output("node n2 has failed");
  run.wait_until("a replacement", [&] { return run.executors().size() == 2 && run.executors() != before; });
  CHECK(SlurmCluster::jobs(run.submission()).size() == 2);
  run.signal_driver(SIGTERM);
  run.wait();
  SlurmCluster::revive("n2");
  run.check_nothing_remains();
}

TEST_CASE("the executors of a preempted job are replaced, and no failure is counted") {
  Run run(Mode::client, "deploy_probe", {"hold"},
          {"--conf=spark.executor.maxNumFailures=1", "--conf=spark.task.maxFailures=1"});
  wait_for_two_executors(run);
  const std::vector<int> before = run.executors();
  SlurmCluster::ask({"srun", "--partition=urgent", "--ntasks=6", "true"});
  run.wait_for_output("was preempted");
  run.wait_until("replacements", [&] { return run.executors().size() == 2 && run.executors() != before; });
  run.signal_driver(SIGTERM);
  CHECK(run.wait() == 128 + SIGTERM);
  run.check_nothing_remains();
}

TEST_CASE("the nodes give the job back when the driver's machine falls silent") {
  Run run(Mode::client, "deploy_probe", {"hold"},
          {"--conf=spark.network.timeout=3s", "--conf=spark.executor.heartbeatInterval=200ms"});
  wait_for_two_executors(run);
  run.signal_driver(SIGSTOP);
  CHECK(eventually([&] { return slurm().left_overs(run.submission()).empty(); }));
  run.signal_driver(SIGKILL);
  run.check_nothing_remains();
}

}  // namespace
}  // namespace iskra::test
