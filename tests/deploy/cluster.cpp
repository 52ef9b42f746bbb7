#include "deploy/cluster.hpp"

#include <filesystem>
#include <fstream>

#include "deploy/process_table.hpp"
#include "deploy/run.hpp"
#include "support/paths.hpp"

namespace iskra::test {
namespace {

/// A launcher's wrappers have the executor's environment too, but not its name.
std::vector<int> processes_of(const Submission& submission, bool executors) {
  std::vector<int> found;
  for (const int pid : marked_processes(submission.name)) {
    if (process_file(pid, "comm") != submission.program.substr(0, 15) + '\n') continue;
    if (has_variable(pid, executor_mark, submission.name) == executors) found.push_back(pid);
  }
  return found;
}

}  // namespace

std::string Cluster::application(const std::string& program) { return program_path(program); }

void Cluster::write(const std::string& name, const std::string& content) {
  const std::filesystem::path path = shared_path(name);
  std::filesystem::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << content;
}

std::string Cluster::read(const std::string& name) { return file_content(shared_path(name)); }

std::vector<std::string> Cluster::list(const std::string& name) { return names_in(shared_path(name)); }

std::vector<int> Cluster::executors(const Submission& submission) { return processes_of(submission, true); }

std::optional<int> Cluster::driver(const Submission& submission) {
  const std::vector<int> found = processes_of(submission, false);
  return found.empty() ? std::nullopt : std::optional(found.front());
}

}  // namespace iskra::test
