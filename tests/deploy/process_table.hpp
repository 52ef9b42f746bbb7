#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace iskra::test {

/// Empty if the file cannot be read.
std::string file_content(const std::string& path);

/// The sorted names in a directory; none if it cannot be read.
std::vector<std::string> names_in(const std::string& directory);

std::vector<int> all_processes();

/// A file under /proc/PID. Empty once the process has gone.
std::string process_file(int pid, std::string_view name);

bool has_variable(int pid, std::string_view name, std::string_view value);

/// Whether it has a thread of this name that has gone to sleep at least `sleeps` times.
bool has_thread(int pid, std::string_view name, long sleeps);

/// The live processes that have `mark` in their command line or environment.
std::vector<int> marked_processes(std::string_view mark);

}  // namespace iskra::test
