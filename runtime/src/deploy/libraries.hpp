#pragma once

#include <map>
#include <string>
#include <vector>

namespace iskra::detail {

/// What an executable needs to run, as this machine's loader finds it.
struct NeededLibraries {
  std::string loader;                        ///< Empty for a static executable.
  std::map<std::string, std::string> paths;  ///< By the name that the program asks for.
};

/// `further` are paths of libraries that count as needed too, with all that they need. Throws Error if
/// `executable` is no ELF file of this machine, or a library is missing.
NeededLibraries find_libraries(const std::string& executable, const std::vector<std::string>& further);

/// Whether the library is part of glibc, which works only with its own loader.
bool is_part_of_libc(std::string_view name);

}  // namespace iskra::detail
