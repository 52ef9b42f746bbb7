// The jobs that Iskra asks Slurm for, and how it uses one that the user has made.

#include <doctest/doctest.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <set>

#include "deploy/hex.hpp"
#include "deploy/process_table.hpp"
#include "deploy/run.hpp"
#include "slurm/slurm_cluster.hpp"
#include "slurm/user_job.hpp"
#include "support/paths.hpp"

namespace iskra::test {
namespace {

std::string job_details(const std::string& job) {
  return run_program({"scontrol", "show", "job", job}).output;
}

/// Puts iskra-submit, pi and the libraries that nodes lack in a shared directory, and returns it.
std::string install_for_nodes() {
  std::string directory = slurm().shared_path(fresh_name());
  const std::string copy =
      R"(mkdir "$0" && cp -L "$@" /usr/lib/*/libcaf_*.so.* /usr/lib/*/libboost_context.so.* "$0")";
  REQUIRE(run_program({"sh", "-c", copy, directory, program_path("pi"), program_path("iskra-submit")})
              .exit_code == 0);
  return directory;
}

TEST_CASE("a program that the nodes have is not sent") {
  const std::string installed = install_for_nodes();
  in_both_modes([&](Mode mode) {
    const std::string name = fresh_name();
    slurm().variables = {"LD_LIBRARY_PATH=" + installed};
    const ProgramResult result =
        run_submit({"--name=" + name, mode == Mode::client ? "--deploy-mode=client" : "--deploy-mode=cluster",
                    "--conf=spark.log.level=INFO", "local://" + installed + "/pi", "2"});
    slurm().variables.clear();
    const std::string output = result.output + result.errors + slurm().driver_output({name});
    INFO(output);
    CHECK(result.exit_code == 0);
    CHECK(mentions(output, "Pi is roughly 3.14"));
    CHECK_FALSE(mentions(output, "sending the application"));
    CHECK(eventually([&] { return slurm().left_overs({name}).empty(); }));
  });
}

TEST_CASE("files reach a program that the nodes have as a bundle") {
  const std::string bundle = slurm().shared_path(fresh_name());
  REQUIRE(run_submit({"--write-bundle", bundle, program_path("deploy_probe")}).exit_code == 0);
  // The nodes do not see this directory.
  const std::string own = slurm().local_path(fresh_name());
  const char* make =
      R"(mkdir -p "$0/inner" && cd "$0" && echo a >plain.txt && echo b >inner/leaf.txt && tar -cf t.tar inner)";
  REQUIRE(run_program({"sh", "-c", make, own}).exit_code == 0);
  const std::string name = fresh_name();
  const ProgramResult result =
      run_submit({"--name=" + name, "--deploy-mode=cluster", "--archives=" + own + "/t.tar#unpacked",
                  "--files=" + own + "/plain.txt," + own + "/plain.txt#alias.txt",
                  "local://" + bundle + "/run", "inspect"});
  REQUIRE_MESSAGE(result.exit_code == 7, result.errors);
  CHECK(hex_field(slurm().driver_output({name}), "executor-files") == "a\na\nb\n");
  CHECK(eventually([&] { return slurm().left_overs({name}).empty(); }));
}

TEST_CASE("an archive that the nodes have is not sent, though the driver has one too") {
  const std::string name = fresh_name();
  const char* make = R"(mkdir -p "$0/inner" && cd "$0" && echo "$1" >inner/leaf.txt && tar -cf t.tar inner)";
  REQUIRE(run_program({"sh", "-c", make, slurm().local_path(name), "the driver's"}).exit_code == 0);
  REQUIRE(run_program({"sh", "-c", make, slurm().path_on("n1", name), "the node's"}).exit_code == 0);
  const TemporaryDirectory own;
  Run run(Mode::client, "deploy_probe", {"inspect"},
          {"--conf=spark.iskra.slurm.option.nodelist=n1",
           "--files=" + own.write("plain.txt", "") + "," + own.write("alias.txt", ""),
           "--archives=local://" + slurm().local_path(name) + "/t.tar#unpacked"});
  REQUIRE_MESSAGE(run.wait() == 7, run.output());
  CHECK(hex_field(run.output(), "executor-files") == "the node's\n");
  run.check_nothing_remains();
}

TEST_CASE("the driver's node is not sent the bundle again for its executors") {
  const TemporaryDirectory directory;
  const std::string list = "ls " + slurm().path_on("n?", "scratch/*/bundle.tar") + " >" + directory / "sent";
  slurm().variables = {wrap_command(directory, "sbcast", "sbcast \"$@\" || exit\n" + list + " 2>&1 || :")};
  Run run(Mode::cluster, "pi", {"2"}, {"--conf=spark.iskra.slurm.option.nodes=3"});
  slurm().variables.clear();
  REQUIRE_MESSAGE(run.wait() == 0, run.output());
  CHECK_MESSAGE(std::ranges::count(directory.read("sent"), '\n') == 2, directory.read("sent"));
  run.check_nothing_remains();
}

TEST_CASE("the program may be rebuilt while its job waits") {
  const std::string program = install_for_nodes() + "/pi";
  const std::string name = fresh_name();
  std::vector<std::string> command = slurm().options(Mode::client);
  command.insert(command.begin(), program_path("iskra-submit"));
  command.insert(command.end(), {"--name=" + name, "--conf=spark.iskra.slurm.option.hold=", program, "2"});
  Program driver(command);
  REQUIRE(eventually([&] { return !SlurmCluster::jobs({name}).empty(); }));
  std::filesystem::remove(program);
  SlurmCluster::ask({"scontrol", "release", SlurmCluster::jobs({name}).at(0)});
  const ProgramResult result = driver.wait();
  CHECK_MESSAGE(mentions(result.output, "Pi is roughly 3.14"), result.errors);
  CHECK(eventually([&] { return slurm().left_overs({name}).empty(); }));
}

TEST_CASE("inside the task of an array that has the array's id, executors use that task's nodes") {
  const std::string array = SlurmCluster::ask({"sbatch", "--parsable", "--array=0-1", "--exclusive",
                                               "--output=/dev/null", "--wrap=sleep 600"})
                                .at(0);
  REQUIRE(eventually([] {
    return SlurmCluster::ask({"squeue", "--noheader", "--states=running"}).size() == 2;
  }));
  slurm().variables = {"SLURM_JOB_ID=" + array};
  Run run(Mode::client, "pi", {"2"});
  slurm().variables.clear();
  const int exit_code = run.wait();
  CHECK_MESSAGE(exit_code == 0, run.output());
  run.check_nothing_remains();
  SlurmCluster::ask({"scancel", array});
  CHECK(eventually([] { return SlurmCluster::ask({"squeue", "--noheader"}).empty(); }));
}

TEST_CASE("in the user's own batch script, executors take their size from the job") {
  const std::string installed = install_for_nodes();
  const std::string name = fresh_name();
  const std::string job =
      SlurmCluster::ask(
          {"sbatch", "--parsable", "--job-name=" + name, "--nodes=2", "--ntasks=4", "--cpus-per-task=1",
           "--mem=2000M", "--chdir=" + installed, "--export=ALL,LD_LIBRARY_PATH=" + installed,
           "--output=" + slurm().shared_path("logs/%x.out"),
           "--wrap=./iskra-submit --master slurm --conf spark.local.dir=" + *slurm().unshared_directory() +
               " --conf spark.scheduler.minRegisteredResourcesRatio=1 --conf spark.log.level=INFO ./pi 4"})
          .at(0);
  REQUIRE(eventually([&] { return slurm().left_overs({name}).empty(); }));
  const std::string output = slurm().driver_output({name});
  INFO(output);
  CHECK(mentions(output, "Pi is roughly 3.14"));
  CHECK(mentions(output, "4 executors of 1 CPUs and 7"));
  CHECK(mentions(job_details(job), "JobState=COMPLETED"));
}

TEST_CASE("partition, account, time limit and other options reach the one job of an application") {
  in_both_modes([](Mode mode) {
    const std::string comment = "two words, 'quotes' and $HOME";
    Run run(
        mode, "deploy_probe", {"hold", own_name},
        {"--queue=short", "--conf=spark.iskra.slurm.account=physics", "--conf=spark.iskra.slurm.time=20",
         "--conf=spark.iskra.slurm.option.comment=" + comment,
         "--conf=spark.iskra.slurm.option.contiguous=", "--conf=spark.iskra.slurm.option.open-mode=append",
         "--conf=spark.executor.memoryOverhead=188m", "--conf=spark.driver.memoryOverhead=100m",
         "--conf=spark.iskra.slurm.stepOption.job-name=iskra-mine"});
    run.wait_until("two executors", [&] { return run.executors().size() == 2; });
    const std::vector<std::string> jobs = SlurmCluster::jobs(run.submission());
    REQUIRE(jobs.size() == 1);
    const std::string details = job_details(jobs[0]);
    INFO(details);
    for (const char* expected : {"Partition=short", "Account=physics", "TimeLimit=00:20:00", "Contiguous=1",
                                 "MinMemoryCPU=700M", mode == Mode::client ? "NumTasks=2" : "NumTasks=3"}) {
      CHECK_MESSAGE(mentions(details, expected), std::string(expected));
    }
    CHECK(mentions(details, "Comment=" + comment));
    CHECK(std::ranges::count(SlurmCluster::ask({"squeue", "--noheader", "--steps", "--format=%j"}),
                             "iskra-mine") == 2);
    run.signal_driver(SIGTERM);
    run.wait();
    run.check_nothing_remains();
  });
}

TEST_CASE("the nodes have neither the program nor CAF") {
  const std::string count = R"(cat "$0" /usr/lib/*/libcaf_core.so | wc -c)";
  CHECK(SlurmCluster::ask({"srun", "sh", "-c", count, program_path("pi")}).at(0) == "0");
}

TEST_CASE("inside an allocation, executors fill it as steps, and the allocation outlives them") {
  const UserJob job({"--ntasks=3", "--cpus-per-task=2"});
  const std::string name = fresh_name();
  std::vector<std::string> command = slurm().options(Mode::client);
  command.insert(command.begin(), program_path("iskra-submit"));
  command.insert(command.end(), {"--conf=spark.executorEnv." + std::string(executor_mark) + "=" + name,
                                 program_path("deploy_probe"), "hold"});
  Program driver(command, {.environment = slurm().variables});
  const Submission submission{name, Mode::client, "deploy_probe"};
  REQUIRE_MESSAGE(eventually([&] { return slurm().executors(submission).size() == 3; }), driver.errors());

  std::set<std::string> nodes;
  for (const std::string& step : SlurmCluster::ask({"squeue", "--noheader", "--steps", "--format=%j %N"})) {
    if (step.starts_with("iskra-executor")) nodes.insert(step.substr(step.find(' ') + 1));
  }
  CHECK((nodes == std::set<std::string>{"n1", "n2", "n3"}));
  const std::vector<std::string> only_the_users{job.id()};
  CHECK((SlurmCluster::ask({"squeue", "--noheader", "--format=%i"}) == only_the_users));

  driver.send_signal(SIGKILL);
  CHECK(eventually([&] { return slurm().left_overs(submission).empty() && marked_processes(name).empty(); }));
  CHECK(mentions(job_details(job.id()), "JobState=RUNNING"));
}

TEST_CASE(
    "a step that holds the whole allocation, as an interactive shell does, does not keep executors out") {
  const UserJob job({"--ntasks=2"});
  const Program shell({"srun", "--jobid=" + job.id(), "--job-name=shell", "--ntasks=2", "sleep", "600"});
  REQUIRE(eventually([] {
    return !SlurmCluster::ask({"squeue", "--noheader", "--steps", "--name=shell"}).empty();
  }));
  Run run(Mode::client, "pi", {"2"});
  const int exit_code = run.wait();
  CHECK_MESSAGE(exit_code == 0, run.output());
  run.check_nothing_remains();
}

TEST_CASE("executors that do not fit into the allocation are refused at once") {
  const UserJob job({"--ntasks=1"});
  Run run(Mode::client, "pi", {"1"});
  CHECK(run.wait() == 1);
  CHECK_MESSAGE(mentions(run.output(), "has room for 1 of the 2 executors"), run.output());
}

TEST_CASE(
    "under dynamic allocation each executor has a job, and jobs on one node share one copy of the bundle") {
  // None at first: one that came before the tasks could be idle, and take its job and the bundle with it.
  Run run(Mode::client, "deploy_probe", {"breathe", own_name},
          {"--num-executors=0", "--conf=spark.dynamicAllocation.enabled=true",
           "--conf=spark.dynamicAllocation.maxExecutors=2",
           "--conf=spark.dynamicAllocation.executorIdleTimeout=100ms",
           "--conf=spark.iskra.slurm.option.nodelist=n2", "--conf=spark.log.level=INFO"});
  run.wait_for_output("holding");
  run.wait_until("two executors", [&] { return run.executors().size() == 2; });
  CHECK(SlurmCluster::jobs(run.submission()).size() == 2);
  const std::string output = run.output();
  const std::string sent = "sending the application";
  REQUIRE(mentions(output, sent));
  CHECK(output.find(sent) == output.rfind(sent));

  run.signal_driver(SIGUSR1);
  run.wait_until("the jobs' end", [&] { return slurm().left_overs(run.submission()).empty(); });
  run.signal_driver(SIGTERM);
  run.wait();
  run.check_nothing_remains();
}

TEST_CASE("a driver that is larger than its executors has a job of its own, and need not be waited for") {
  Run run(Mode::cluster, "deploy_probe", {"hold", own_name},
          {"--driver-cores=2", "--conf=spark.iskra.slurm.waitAppCompletion=false"});
  REQUIRE_MESSAGE(run.wait() == 0, run.output());
  REQUIRE(eventually([&] { return run.executors().size() == 2; }));
  const std::vector<std::string> jobs = SlurmCluster::jobs(run.submission());
  REQUIRE(jobs.size() == 2);
  CHECK(mentions(job_details(jobs[0]), "NumCPUs=2 NumTasks=1"));
  CHECK(run_submit({"--kill", jobs[0]}).exit_code == 0);
  run.check_nothing_remains();
  CHECK(mentions(run_submit({"--status", jobs[0]}).output, "CANCELLED"));
}

TEST_CASE("a driver that ends as its job is granted lets salloc end by itself") {
  const TemporaryDirectory directory;
  const std::string pause = "trap 'echo >" + directory / "signalled" + "' HUP\nsalloc \"$@\"\nsleep 0.05";
  slurm().variables = {wrap_command(directory, "salloc", pause)};
  Run run(Mode::client, "deploy_probe", {"throw"}, {"--conf=spark.executor.instances=1"});
  slurm().variables.clear();
  CHECK(run.wait() == 1);
  CHECK_FALSE(std::filesystem::exists(directory / "signalled"));
  run.check_nothing_remains();
}

TEST_CASE("a driver that is too slow to stop for Slurm leaves no files") {
  const TemporaryDirectory directory;
  const char* linger = "trap '' HUP TERM\nsalloc \"$@\"\nwhile kill -0 $PPID 2>/dev/null; do sleep 0.1; done";
  slurm().variables = {wrap_command(directory, "salloc", linger)};
  Run run(Mode::cluster, "deploy_probe", {"hold", own_name},
          {"--driver-cores=2", "--conf=spark.iskra.slurm.waitAppCompletion=false"});
  slurm().variables.clear();
  REQUIRE_MESSAGE(run.wait() == 0, run.output());
  REQUIRE(eventually([&] { return run.executors().size() == 2; }));
  CHECK(run_submit({"--kill", SlurmCluster::jobs(run.submission()).at(0)}).exit_code == 0);
  run.check_nothing_remains();
}

TEST_CASE(
    "a batch job's output, which shows the UI's token, is private, but what the application saves is not") {
  const std::string directory = fresh_name();
  slurm().write(directory + "/input.txt", "one two\n");
  Run run(Mode::cluster, "wordcount",
          {slurm().shared_path(directory + "/input.txt"), slurm().shared_path(directory + "/saved")});
  REQUIRE(run.wait() == 0);
  const auto rights = [](const std::string& name) {
    return std::filesystem::status(slurm().shared_path(name)).permissions();
  };
  CHECK(rights("logs/" + run.submission().name + ".out") == std::filesystem::perms(0600));
  CHECK(rights(directory + "/saved/_SUCCESS") == rights(directory + "/input.txt"));
  run.check_nothing_remains();
}

TEST_CASE("a user other than root can run an application") {
  const std::string installed = install_for_nodes();
  const std::string scratch = slurm().shared_path(fresh_name());
  REQUIRE(run_program({"install", "-d", "-m", "1777", installed, scratch}).exit_code == 0);
  const std::string name = fresh_name();
  const ProgramResult result = run_program(
      {"setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups", "./iskra-submit", "--master=slurm",
       "--deploy-mode=cluster", "--name=" + name, "--conf=spark.local.dir=" + scratch, "./pi", "2"},
      {.environment = {"TMPDIR=" + scratch}, .directory = installed});
  REQUIRE_MESSAGE(result.exit_code == 0, result.errors);
  // By default the output is in the working directory.
  CHECK(mentions(run_program({"sh", "-c", "cat slurm-*.out"}, {.directory = installed}).output,
                 "Pi is roughly 3.14"));
  CHECK(eventually([&] { return names_in(scratch).empty() && slurm().left_overs({name}).empty(); }));
}

TEST_CASE("nodes may share their scratch directory") {
  const std::string scratch = fresh_name();
  Run run(Mode::cluster, "pi", {"4"},
          {"--num-executors=4", "--conf=spark.local.dir=" + slurm().shared_path(scratch)});
  const int exit_code = run.wait();
  CHECK_MESSAGE(exit_code == 0, run.output());
  CHECK(eventually([&] { return slurm().list(scratch).empty(); }));
  run.check_nothing_remains();
}

}  // namespace
}  // namespace iskra::test
