#include "deploy/process_table.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace iskra::test {

std::string file_content(const std::string& path) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  return content.str();
}

std::vector<std::string> names_in(const std::string& directory) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(directory, error), end; !error && entry != end;
       entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  std::ranges::sort(names);
  return names;
}

std::vector<int> all_processes() {
  std::vector<int> processes;
  for (const std::string& name : names_in("/proc")) {
    if (const long pid = std::strtol(name.c_str(), nullptr, 10)) processes.push_back(static_cast<int>(pid));
  }
  return processes;
}

std::string process_file(int pid, std::string_view name) {
  return file_content("/proc/" + std::to_string(pid) + "/" + std::string(name));
}

bool has_variable(int pid, std::string_view name, std::string_view value) {
  const std::string entry = '\0' + std::string(name) + '=' + std::string(value) + '\0';
  return ('\0' + process_file(pid, "environ")).find(entry) != std::string::npos;
}

bool has_thread(int pid, std::string_view name, long sleeps) {
  constexpr std::string_view field = "\nvoluntary_ctxt_switches:";
  return std::ranges::any_of(names_in("/proc/" + std::to_string(pid) + "/task"), [&](const std::string& id) {
    const std::string status = process_file(pid, "task/" + id + "/status");
    return status.starts_with("Name:\t" + std::string(name) + '\n') &&
           std::stol(status.substr(status.find(field) + field.size())) >= sleeps;
  });
}

std::vector<int> marked_processes(std::string_view mark) {
  std::vector<int> processes = all_processes();
  std::erase_if(processes, [mark](int pid) {
    return (process_file(pid, "cmdline") + process_file(pid, "environ")).find(mark) == std::string::npos;
  });
  return processes;
}

}  // namespace iskra::test
