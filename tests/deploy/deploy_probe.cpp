// The application that the scenarios of every cluster manager submit: deploy_probe MODE [ARGUMENT]...
//
//   inspect  reports what reached the driver and an executor, and exits with 7
//   throw    throws
//   hold     reports its key, says "holding" and keeps every core busy for good
//   breathe  holds until SIGUSR1, idles until the next, and then runs a job
//   eat      runs a task that fills ARGUMENT MiB of memory and keeps it for a minute

#include <iskra/context/context.hpp>
#include <iskra/context/file_path.hpp>
#include <iskra/deploy/startup.hpp>
#include <iskra/executor/task_context.hpp>
#include <iskra/io/file_system.hpp>

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "deploy/hex.hpp"

namespace {

using iskra::test::hex_line;

std::vector<std::string> own_arguments;
std::atomic<int> nudges = 0;

void nap() { std::this_thread::sleep_for(std::chrono::milliseconds(10)); }

std::string inspect(const std::string& place, const iskra::Conf& conf) {
  std::string arguments;
  for (const std::string& argument : own_arguments) arguments += argument + '|';
  const auto files = iskra::local_file_system();
  const char* variable = std::getenv("PROBE_VALUE");
  return hex_line(place + "-arguments", arguments) +
         hex_line(place + "-setting", conf.find("spark.probe.value").value_or("(unset)")) +
         hex_line(place + "-variable", variable != nullptr ? variable : "(unset)") +
         hex_line(place + "-files", files->read_file(iskra::file_path("plain.txt")) +
                                        files->read_file(iskra::file_path("alias.txt")) +
                                        files->read_file(iskra::file_path("unpacked") + "/inner/leaf.txt"));
}

std::string run_task(iskra::TaskContext& task) {
  const std::string work = task.local_property("work").value_or("");
  if (work == "inspect") return inspect("executor", task.conf());
  if (work == "eat") {
    const std::vector<char> meal(std::stoul(own_arguments.at(1)) << 20U, 'x');
    for (int naps = 0; naps < 6000 && !task.is_cancelled(); ++naps) nap();
    return {meal.back()};
  }
  while (work == "hold" && !task.is_cancelled()) nap();
  return {};
}

iskra::JobFuture<std::vector<std::string>> start(iskra::Context& context, const std::string& work,
                                                 int tasks) {
  context.set_local_property("work", work);
  return context.submit_job(
      context.range(0, tasks, 1, tasks),
      [](iskra::TaskContext& task, iskra::Records<std::int64_t>&) { return run_task(task); });
}

int probe(iskra::Context& context) {
  const std::string& mode = context.arguments().at(0);
  if (mode == "throw") throw std::runtime_error("the probe gives up");
  if (mode == "inspect") {
    std::cout << inspect("driver", context.conf()) << start(context, mode, 1).get().at(0);
    return 7;
  }
  if (mode == "eat") return start(context, mode, 1).get().empty() ? 1 : 0;

  (void)std::signal(SIGUSR1, [](int) { ++nudges; });
  auto& driver = dynamic_cast<iskra::detail::RunningDriver&>(*context.driver());
  auto held = start(context, "hold", 4);
  std::cout << hex_line("key", driver.env().settings().key) << "holding\n" << std::flush;
  if (mode == "hold") return held.get().empty() ? 1 : 0;

  while (nudges < 1) nap();
  context.cancel_all_jobs();
  while (nudges < 2) nap();
  std::cout << start(context, "nothing", 4).get().size() << " tasks ran\n";
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  own_arguments.assign(argv + 1, argv + argc);
  return iskra::run(argc, argv, probe);
}
