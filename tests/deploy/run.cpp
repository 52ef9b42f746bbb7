#include "deploy/run.hpp"

#include <doctest/doctest.h>
#include <sys/wait.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <random>
#include <thread>

#include "deploy/process_table.hpp"
#include "support/paths.hpp"

namespace iskra::test {
namespace {

/// Asking a manager starts a process or two, which should leave the application some processor time.
bool eventually_at_leisure(const std::function<bool()>& condition) {
  return eventually(
      [&] {
        if (condition()) return true;
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
        return false;
      },
      std::chrono::seconds(120));
}

std::vector<std::string> submit_command(Mode mode, const std::vector<std::string>& options) {
  std::vector<std::string> command = cluster().options(mode);
  command.insert(command.begin(), program_path("iskra-submit"));
  command.insert(command.end(), options.begin(), options.end());
  return command;
}

std::vector<std::string> command_for(const Submission& submission, const std::vector<std::string>& arguments,
                                     const std::vector<std::string>& options) {
  std::vector<std::string> words{
      "--name=" + submission.name,
      submission.mode == Mode::client ? "--deploy-mode=client" : "--deploy-mode=cluster",
      "--executor-cores=1",
      "--executor-memory=512m",
      "--driver-memory=512m",
      "--conf=spark.executor.instances=2",
      "--conf=spark.scheduler.minRegisteredResourcesRatio=1",
      "--conf=spark.executorEnv." + std::string(executor_mark) + "=" + submission.name};
  words.insert(words.end(), options.begin(), options.end());
  words.push_back(cluster().application(submission.program));
  for (const std::string& argument : arguments)
    words.push_back(argument == own_name ? submission.name : argument);
  return submit_command(submission.mode, words);
}

}  // namespace

Run::Run(Mode mode, const std::string& program, const std::vector<std::string>& arguments,
         const std::vector<std::string>& options)
    : submission_{fresh_name(), mode, program, {}},
      submit_(command_for(submission_, arguments, options),
              {.environment = cluster().environment(), .timeout = std::chrono::seconds(180)}) {}

Run::~Run() {
  if (has_ended()) return;
  if (const std::optional<int> driver = cluster().driver(submission_)) ::kill(*driver, SIGKILL);
}

const Submission& Run::submission() {
  submission_.said = submit_.output() + submit_.errors();
  return submission_;
}

std::string Run::output() {
  const Submission& now = submission();
  return now.mode == Mode::client ? now.said : now.said + cluster().driver_output(now);
}

void Run::wait_until(std::string_view what, const std::function<bool()>& condition) {
  bool holds = false;
  eventually_at_leisure([&] {
    const bool is_over = has_ended();
    holds = condition();
    return holds || is_over;
  });
  if (!holds) FAIL("waited in vain for ", std::string(what), ". The output:\n", output());
}

void Run::wait_for_output(std::string_view text) {
  wait_until(text, [&] { return mentions(output(), text); });
}

bool Run::has_ended() const {
  siginfo_t end{};
  return ::waitid(P_PID, static_cast<id_t>(submit_.pid()), &end, WEXITED | WNOHANG | WNOWAIT) != 0 ||
         end.si_pid != 0;
}

std::vector<int> Run::executors() { return cluster().executors(submission_); }

void Run::signal_driver(int signal) {
  const int driver =
      submission_.mode == Mode::client ? submit_.pid() : cluster().driver(submission()).value_or(0);
  REQUIRE_MESSAGE(driver > 0, "the driver's process was not found");
  REQUIRE(::kill(driver, signal) == 0);
}

int Run::wait() { return submit_.wait().exit_code; }

void Run::check_nothing_remains() {
  std::string remains;
  eventually_at_leisure([&] {
    remains.clear();
    for (const int pid : marked_processes(submission_.name)) {
      std::string command = process_file(pid, "cmdline");
      std::ranges::replace(command, '\0', ' ');
      remains += "process " + std::to_string(pid) + ": " + command + '\n';
    }
    for (const std::string& line : cluster().left_overs(submission())) remains += line + '\n';
    return remains.empty();
  });
  CHECK(remains == "");
}

ProgramResult run_submit(const std::vector<std::string>& options) {
  return run_program(submit_command(Mode::cluster, options), {.environment = cluster().environment()});
}

void in_both_modes(const std::function<void(Mode)>& scenario) {
  SUBCASE("client mode") { scenario(Mode::client); }
  SUBCASE("cluster mode") { scenario(Mode::cluster); }
}

std::string fresh_name() {
  // Of one length, so that none is part of another.
  return "test-" + std::to_string(10'000'000'000ULL + std::random_device()());
}

}  // namespace iskra::test
