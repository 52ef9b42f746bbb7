// The application that the tests of whole processes start: cluster_probe MODE [ARGUMENT]...

#include <iconv.h>
#include <unistd.h>
#include <iskra/context/context.hpp>
#include <iskra/deploy/startup.hpp>
#include <iskra/executor/task_context.hpp>
#include <iskra/io/file_system.hpp>
#include <iskra/storage/block_manager.hpp>

#include <chrono>
#include <cstdlib>
#include <fstream>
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

/// Two tasks that write scratch files, print "busy", and then run until cancelled or the file "enough"
/// appears; if `stubborn`, for good.
void keep_busy(iskra::Context& context, bool stubborn) {
  context.parallelize(std::vector{0, 1}, 2).for_each([stubborn](int) {
    iskra::TaskContext& task = iskra::TaskContext::current();
    const auto block = spill(task.blocks());
    std::cout << "busy\n" << std::flush;
    const std::string enough = iskra::join_path(task.conf().get("spark.local.dir"), "enough");
    for (; stubborn || !(task.is_cancelled() || task.files().status(enough)); nap()) continue;
  });
}

/// What main got, in whichever process this is.
std::vector<std::string> main_words;

std::string first_lines() {
  std::string text;
  for (std::size_t at = 2; at < main_words.size(); ++at) {
    const std::string path = iskra::file_path(main_words[at]);
    std::string line;
    std::getline(std::ifstream(path), line);
    text += (access(path.c_str(), X_OK) == 0 ? "executable" : line) + '|';
  }
  return text + '\n';
}

/// Its arguments, two variables, whether it can read UTF-16, and its libraries.
std::string describe_process() {
  std::string text;
  for (const std::string& word : main_words) text += word + '|';
  for (const char* name : {"GREETING", "LD_LIBRARY_PATH"}) {
    const char* value = std::getenv(name);
    text += std::string(value != nullptr ? value : "unset") + '|';
  }
  if (iconv_t converter = iconv_open("UTF-8", "UTF-16"); reinterpret_cast<std::intptr_t>(converter) != -1) {
    text += "UTF-16|";
    iconv_close(converter);
  }
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (line.find(".so") != line.npos) text += '\n' + line.substr(line.find('/'));
  }
  return text;
}

void report_from_tasks(iskra::Context& context, int tasks) {
  const auto report = [](int) {
    if (main_words.at(1) == "get-in-task") return iskra::TaskContext::current().conf().get(main_words.at(2));
    return main_words.at(1) == "cat" ? first_lines() : describe_process();
  };
  const std::vector<int> items(static_cast<std::size_t>(tasks));
  for (const std::string& text : context.parallelize(items, tasks).map(report).collect()) std::cout << text;
}

int probe(iskra::Context& context) {
  const std::vector<std::string>& arguments = context.arguments();
  const std::string& mode = arguments.at(0);
  if (mode == "echo") {
    for (const std::string& argument : arguments) std::cout << argument << '|';
  } else if (mode == "get") {
    for (std::size_t at = 1; at < arguments.size(); ++at)
      std::cout << context.conf().find(arguments[at]).value_or("unset") << '|';
  } else if (mode == "cat") {
    std::cout << first_lines();
    report_from_tasks(context, 2);
  } else if (mode == "inspect" || mode == "get-in-task") {
    report_from_tasks(context, 1);
  } else if (mode == "parallelism") {
    std::cout << context.default_parallelism();
  } else if (mode == "key") {
    auto& driver = dynamic_cast<iskra::detail::RunningDriver&>(*context.driver());
    std::cerr << driver.env().settings().key;
    keep_busy(context, false);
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
    while (mode == "busy-then-idle") nap();
  }
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  main_words.assign(argv, argv + argc);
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
