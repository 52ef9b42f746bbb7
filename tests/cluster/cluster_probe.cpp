// The application that the tests of whole processes start: cluster_probe MODE [ARGUMENT]...

#include <iskra/context/context.hpp>
#include <iskra/executor/task_context.hpp>
#include <iskra/io/file_system.hpp>
#include <iskra/storage/block_manager.hpp>

#include <chrono>
#include <cstdlib>
#include <iostream>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace {

void nap() { std::this_thread::sleep_for(std::chrono::milliseconds(5)); }

std::shared_ptr<iskra::Block> spill(iskra::BlockManager& blocks) {
  iskra::BlockWriter writer(blocks, 1);
  for (int part = 0; part < 12; ++part) writer.append_bytes(0, std::string(1 << 20, 'x'));
  return writer.finish();
}

/// Saves for good, and prints "busy" once for each of its two tasks.
void keep_saving(iskra::Context& context, const std::string& path) {
  context.range(0, std::int64_t{1} << 50, 1, 2)
      .filter([](std::int64_t number) {
        if (number % (std::int64_t{1} << 49) == 100'000) std::cout << "busy\n" << std::flush;
        return number % 1000 == 0;
      })
      .save_as_text_file(path);
}

/// Two tasks that write scratch files, print "busy", and then run until cancelled or, if `stubborn`, for
/// good.
void keep_busy(iskra::Context& context, bool stubborn) {
  context.parallelize(std::vector{0, 1}, 2).for_each([stubborn](int) {
    iskra::TaskContext& task = iskra::TaskContext::current();
    const auto block = spill(task.blocks());
    std::cout << "busy\n" << std::flush;
    for (; stubborn || !task.is_cancelled(); nap()) continue;
  });
}

int probe(iskra::Context& context) {
  const std::vector<std::string>& arguments = context.arguments();
  const std::string& mode = arguments.at(0);
  if (mode == "echo") {
    for (const std::string& argument : arguments) std::cout << argument << '|';
  } else if (mode == "get") {
    for (std::size_t at = 1; at < arguments.size(); ++at)
      std::cout << context.conf().find(arguments[at]).value_or("unset") << '|';
  } else if (mode == "exit") {
    return std::stoi(arguments.at(1));
  } else if (mode == "spill-and-exit") {
    const auto block = spill(context.driver()->blocks());
    std::exit(block->is_in_memory() ? 1 : 5);
  } else if (mode == "save") {
    keep_saving(context, iskra::join_path(context.conf().get("spark.local.dir"), "output"));
  } else if (mode == "throw") {
    throw std::runtime_error(arguments.at(1));
  } else if (mode == "idle") {
    std::cout << "idle\n" << std::flush;
    while (true) nap();
  } else {
    keep_busy(context, mode == "stubborn");
  }
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  if (const char* fault = std::getenv("PROBE_EXECUTOR_FAULT")) {
    while (std::string(fault) == "hang") nap();
    return 42;
  }
  if (std::getenv("PROBE_WITHOUT_RUN") != nullptr) {
    try {
      return iskra::Context().default_parallelism();
    } catch (const iskra::Error& error) {
      std::cerr << error.what() << '\n';
      return 1;
    }
  }
  return iskra::run(argc, argv, {{"spark.probe.code", "code"}}, probe);
}
