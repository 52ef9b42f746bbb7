// bench [--text FILE] WORKLOAD...: prints `iskra WORKLOAD SECONDS CHECK` for each, the best of three runs.
#include <algorithm>
#include <filesystem>
#include <functional>
#include <map>

#include "benchmarks/timing.hpp"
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
  for (const std::string& name : names) {
    // What counts for `start` is the whole process.
    bench::time_job(
        "iskra", name, [&] { return workloads.at(name)(context); }, name == "start" ? 1 : 3);
  }
}

}  // namespace

int main(int argc, char** argv) {
  bench::serve_if_counter();
  return iskra::run(argc, argv, run);
}
