#pragma once

#include <iskra/io/file_system.hpp>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace iskra::detail::ui {

struct Report {
  std::vector<std::string> warnings;
  /// Gives the HTML page to its argument, piece by piece.
  std::function<void(const std::function<void(std::string_view)>&)> write;
};

/// Reads an event log, a simulator trace, or one of each. Throws an Error that names the file, and the line
/// if one is at fault.
Report read_report(FileSystem& files, const std::vector<std::string>& paths);

}  // namespace iskra::detail::ui
