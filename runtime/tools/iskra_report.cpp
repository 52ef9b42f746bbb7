// iskra-report: turns an event log or a simulator trace into one HTML page.
#include "io/stores.hpp"
#include "ui/report.hpp"

#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <string>
#include <vector>

namespace iskra::detail::ui {
namespace {

constexpr std::string_view usage = R"(Usage: iskra-report [-o PAGE] FILE [FILE]

Makes one self-contained HTML page of an event log, of a simulator trace, or of one of each.
A log may be a rolling log's directory, and a FILE may be on HDFS or S3.

  -o, --output PAGE  Where to write it; - is standard output. By default, the first FILE's name
                     with .html added, in the current directory.
  -h, --help         Show this text.
  --version          Show Iskra's version.
)";

struct Invocation {
  std::vector<std::string> inputs;
  std::string output;
  std::string answer;
};

void say(std::string_view text) { fmt::print(stderr, "iskra-report: {}\n", one_line(text)); }

[[noreturn]] void refuse(const std::string& why) { throw Error(ErrorKind::invalid_argument, why); }

Invocation parse_arguments(const std::vector<std::string>& arguments) {
  Invocation invocation;
  for (auto argument = arguments.begin(); argument != arguments.end(); ++argument) {
    if (*argument == "-h" || *argument == "--help") return {.answer = std::string(usage)};
    if (*argument == "--version") return {.answer = "Iskra " ISKRA_VERSION "\n"};
    if (*argument == "-o" || *argument == "--output") {
      if (++argument == arguments.end() || argument->empty()) refuse("-o needs the name of a file");
      invocation.output = *argument;
    } else if (argument->starts_with('-') || argument->empty()) {
      refuse(concat("'", *argument, "' is neither a file nor an option; try --help"));
    } else {
      invocation.inputs.push_back(*argument);
    }
  }
  if (invocation.inputs.empty()) refuse("name an event log or a simulator trace; try --help");
  return invocation;
}

/// By identity rather than by name, since links and `..` give a file many names.
void refuse_to_overwrite(const std::string& input, const std::string& output) {
  namespace fs = std::filesystem;
  std::error_code absent;
  const fs::path page = fs::weakly_canonical(output, absent);
  if (input == output || fs::equivalent(input, page, absent))
    refuse(concat("the page would overwrite its input ", input, "; choose another with -o"));
  if (input == parent_path(output) || fs::equivalent(input, page.parent_path(), absent))
    refuse(concat("the page would lie within the log ", input, "; choose another place with -o"));
}

/// A local page appears whole or not at all. A link or a device is written through.
void save(FileSystem& files, const Report& report, const std::string& path) {
  namespace fs = std::filesystem;
  const fs::file_status present = fs::symlink_status(path);
  const bool is_replaced = scheme_of(path).empty() && (fs::is_regular_file(present) || !fs::exists(present));
  const std::string written = is_replaced ? concat(path, '.', getpid(), ".tmp") : path;
  const std::unique_ptr<WritableFile> file = files.create(written);
  try {
    report.write([&file](std::string_view piece) { file->append(piece); });
    file->close();
    if (is_replaced) files.rename(written, path);
  } catch (...) {
    if (is_replaced) files.remove(written);
    throw;
  }
}

void make_report(Invocation invocation) {
  const std::shared_ptr<FileSystem> files = make_file_system({});
  for (std::string& input : invocation.inputs) input = files->absolute(input);
  const bool is_printed = invocation.output == "-";
  std::string_view first = invocation.inputs.front();
  if (first.ends_with('/')) first.remove_suffix(1);
  const std::string output =
      files->absolute(invocation.output.empty() ? concat(file_name(first), ".html") : invocation.output);
  for (const std::string& input : invocation.inputs) {
    if (!is_printed) refuse_to_overwrite(input, output);
  }

  const Report report = read_report(*files, invocation.inputs);
  for (const std::string& warning : report.warnings) say(warning);
  if (is_printed) {
    report.write([](std::string_view piece) { fmt::print("{}", piece); });
    if (std::fflush(stdout) != 0) throw Error(ErrorKind::io, "cannot write to standard output");
    return;
  }
  save(*files, report, output);
  fmt::print("{}\n", output);
}

int report_main(const std::vector<std::string>& arguments) {
  try {
    Invocation invocation = parse_arguments(arguments);
    if (invocation.answer.empty()) {
      make_report(std::move(invocation));
    } else {
      fmt::print("{}", invocation.answer);
    }
    return 0;
  } catch (const std::exception& error) {
    say(error.what());
    return 1;
  }
}

}  // namespace
}  // namespace iskra::detail::ui

int main(int argc, char** argv) { return iskra::detail::ui::report_main({argv + 1, argv + argc}); }
