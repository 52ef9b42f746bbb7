#include "deploy/machine.hpp"

#include <sys/stat.h>
#include <unistd.h>
#include <iskra/actors/node.hpp>

#include <algorithm>
#include <array>
#include <fstream>
#include <string>
#include <vector>

namespace iskra::detail {
namespace {

/// The directories whose limits bind this process, for cgroup versions 2 and 1. Ancestors bind too, and
/// a container sees its own group as the root, so some of these may not exist.
std::vector<std::string> cgroup_directories(const std::string& controller) {
  std::vector<std::string> directories;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, path);) {
    if (!controllers.empty() && ("," + controllers + ",").find("," + controller + ",") == path.npos) continue;
    const std::string root = "/sys/fs/cgroup/" + controllers;
    for (; path.size() > 1; path.erase(path.rfind('/'))) directories.push_back(root + path);
    directories.push_back(root);
  }
  return directories;
}

/// Zero where the file is missing or says "max".
std::int64_t read_number(const std::string& path, int skip = 0) {
  std::ifstream file(path);
  std::int64_t number = 0;
  for (int field = 0; field <= skip; ++field) file >> number;
  return file ? number : 0;
}

}  // namespace

int usable_cores() {
  std::int64_t cores = available_cores();
  const auto limit_to = [&cores](std::int64_t quota, std::int64_t period) {
    if (quota > 0 && period > 0) cores = std::min(cores, (quota + period - 1) / period);
  };
  for (const std::string& group : cgroup_directories("cpu")) {
    limit_to(read_number(group + "/cpu.max"), read_number(group + "/cpu.max", 1));
    limit_to(read_number(group + "/cpu.cfs_quota_us"), read_number(group + "/cpu.cfs_period_us"));
  }
  return static_cast<int>(cores);
}

std::uint64_t usable_memory_bytes() {
  std::int64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  for (const std::string& group : cgroup_directories("memory")) {
    for (const char* file : {"/memory.max", "/memory.limit_in_bytes"}) {
      if (const std::int64_t limit = read_number(group + file); limit > 0) bytes = std::min(bytes, limit);
    }
  }
  return static_cast<std::uint64_t>(bytes);
}

Properties own_logs(const std::string& host, const std::optional<std::string>& given) {
  if (given) return {{"log", *given}};
  Properties logs;
  for (const auto& [name, link] : {std::pair{"stdout", "/proc/self/fd/1"}, {"stderr", "/proc/self/fd/2"}}) {
    struct stat facts {};
    std::array<char, 4096> path{};
    if (stat(link, &facts) == 0 && S_ISREG(facts.st_mode) &&
        readlink(link, path.data(), path.size() - 1) > 0) {
      logs[name] = host + ':' + path.data();
    }
  }
  return logs;
}

}  // namespace iskra::detail
