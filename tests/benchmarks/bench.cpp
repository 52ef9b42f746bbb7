// bench [--text FILE] WORKLOAD...: prints `iskra WORKLOAD SECONDS CHECK` for each, the best of three runs.
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <limits>
#include <map>

#include "benchmarks/workloads.hpp"

namespace {

using Workload = std::function<std::string(iskra::Context&)>;

/// The standard text, which is written beside this program at its first use.
std::string standard_text() {
  auto path = std::filesystem::read_symlink("/proc/self/exe").replace_filename("bench-words.txt").string();
  if (!std::filesystem::exists(path)) {
    bench::write_text(path + ".partial");
    std::filesystem::rename(path + ".partial", path);
  }
  return path;
}

void time(iskra::Context& context, const std::string& name, const Workload& workload) {
  double best = std::numeric_limits<double>::infinity();
  std::string check;
  // What counts for `start` is the whole process.
  for (int run = 0; run < (name == "start" ? 1 : 3); ++run) {
    const auto began = std::chrono::steady_clock::now();
    const std::string answer = workload(context);
    best = std::min(best, std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count());
    if (run > 0 && answer != check)
      throw std::logic_error(fmt::format("{} gave {}, then {}", name, check, answer));
    check = answer;
  }
  fmt::print("iskra {} {:.3f} {}\n", name, best, check);
  std::fflush(stdout);
}

void run(iskra::Context& context) {
  std::vector<std::string> names = context.arguments();
  std::string text;
  if (names.size() >= 2 && names[0] == "--text") {
    text = names[1];
    names.erase(names.begin(), names.begin() + 2);
  }
  const std::map<std::string, Workload> workloads{
      {"wordcount", [&text](iskra::Context& same) { return bench::wordcount(same, text); }},
      {"reduce_few", bench::reduce_few},
      {"reduce_many", bench::reduce_many},
      {"sort", bench::sort},
      {"join", bench::join},
      {"pagerank", bench::pagerank},
      {"kmeans", bench::kmeans},
      {"tiny_jobs", bench::tiny_jobs},
      {"many_tasks", bench::many_tasks},
      {"start", bench::start},
      {"send_local", bench::send_local},
      {"ask_local", bench::ask_local},
      {"send_remote", bench::send_remote},
      {"ask_remote", bench::ask_remote},
  };
  if (names.empty() ||
      !std::ranges::all_of(names, [&](const std::string& name) { return workloads.contains(name); })) {
    std::string usage = "usage: bench [--text FILE] WORKLOAD..., of";
    for (const auto& [name, workload] : workloads) usage += " " + name;
    throw std::invalid_argument(usage);
  }
  if (text.empty() && std::ranges::count(names, "wordcount") > 0) text = standard_text();
  for (const std::string& name : names) time(context, name, workloads.at(name));
}

}  // namespace

int main(int argc, char** argv) {
  bench::serve_if_counter();
  return iskra::run(argc, argv, run);
}
