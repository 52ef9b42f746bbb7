// status_probe STEP...           runs the steps, in one application
// status_probe replay LOG PATH...  prints the REST API's answer for each path, one a line

#include <iskra/base/log.hpp>
#include <iskra/context/context.hpp>
#include <iskra/executor/task_context.hpp>
#include <iskra/rdd/words.hpp>

#include <csignal>
#include <iostream>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "status/event_log_reader.hpp"
#include "status/requests.hpp"
#include "status/store.hpp"

namespace {

using namespace std::chrono_literals;

int replay(const std::vector<std::string>& arguments) try {
  namespace status = iskra::detail::status;
  status::Store store;
  const status::Replay replayed = status::read_event_log(*iskra::local_file_system(), arguments.at(0), store);
  if (replayed.is_cut_short) std::cerr << "the log is cut short\n";
  for (std::size_t at = 1; at < arguments.size(); ++at) {
    std::cout << iskra::test::get(store, arguments[at]).body << '\n';
  }
  return 0;
} catch (const iskra::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

/// Acts on the word, in the task that meets it.
long trip_over(std::string_view word) {
  const iskra::TaskContext& task = iskra::TaskContext::current();
  if (word == "throw") throw std::runtime_error("<b>bad</b> \"row\"\n\x1b[31m\xff\xc2\x9b é");
  if (word == "die" && task.attempt() == 0 && task.stage_attempt() == 0) std::raise(SIGKILL);
  if (word == "wait") {
    while (!task.files().status("log")) std::this_thread::sleep_for(5ms);
    iskra::log_warning("saw log");
    while (!task.files().status("go")) std::this_thread::sleep_for(5ms);
  }
  return 1;
}

auto count_words(iskra::Context& context, const std::vector<std::string>& lines) {
  return context.parallelize(lines, static_cast<int>(lines.size()))
      .flat_map([](const std::string& line) { return iskra::words(line); })
      .map([](std::string_view word) {
        return std::pair{word, trip_over(word)};
      })
      .reduce_by_key(std::plus{}, 2);
}

void run_steps(iskra::Context& context) {
  auto counts = count_words(context, {"to be", "or not", "to be"}).cache();
  for (const std::string& step : context.arguments()) {
    if (step == "count") {
      std::cout << counts.count() << " words" << std::endl;
    } else if (step == "hold") {
      std::cout << "holding" << std::endl;
      std::cin.get();
    } else if (step.starts_with("tasks=")) {
      const int tasks = std::stoi(step.substr(6));
      std::cout << context.range(0, tasks, 1, tasks).count() << " tasks" << std::endl;
    } else {
      try {
        std::cout << count_words(context, {"a", "b", "c", step}).count() << " words" << std::endl;
      } catch (const iskra::Error&) {
        std::cout << "failed" << std::endl;
      }
    }
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc > 1 && std::string_view(argv[1]) == "replay") return replay({argv + 2, argv + argc});
  return iskra::run(argc, argv, run_steps);
}
