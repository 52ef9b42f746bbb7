#include "processes.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

namespace iskra::test {
namespace {

struct ProcessStatus {
  char state = 'X';
  int parent = 0;
  bool has_own_program = false;
  bool is_shell = false;

  bool is_running() const { return state != 'X' && state != 'Z'; }
};

// The fields are those of proc(5).
ProcessStatus status_of(int pid) {
  constexpr unsigned long forked_without_exec = 0x40;
  std::string line;
  std::getline(std::ifstream("/proc/" + std::to_string(pid) + "/stat"), line);
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  ProcessStatus status;
  long skipped = 0;
  unsigned long flags = 0;
  fields >> status.state >> status.parent >> skipped >> skipped >> skipped >> skipped >> flags;
  status.has_own_program = (flags & forked_without_exec) == 0;
  status.is_shell = line.find(" (sh) ") != line.npos;
  return status;
}

}  // namespace

std::vector<int> executors_of(int driver) {
  std::vector<int> children;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const auto pid = static_cast<int>(std::strtol(entry.path().filename().c_str(), nullptr, 10));
    if (pid == 0) continue;
    const ProcessStatus status = status_of(pid);
    if (status.parent == driver && status.is_running() && status.has_own_program && !status.is_shell)
      children.push_back(pid);
  }
  std::ranges::sort(children);
  return children;
}

bool is_running(int pid) { return status_of(pid).is_running(); }

}  // namespace iskra::test
