#include "ui/report.hpp"

#include "status/event_decoder.hpp"
#include "status/event_log_reader.hpp"
#include "status/store.hpp"
#include "ui/page.hpp"
#include "ui/resources.hpp"
#include "ui/trace_table.hpp"

#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>
#include <iskra/io/line_reader.hpp>

#include <memory>
#include <optional>

namespace iskra::detail::ui {
namespace {

constexpr std::size_t longest_input_line = std::size_t{64} << 20;
constexpr status::Retention report_retention{.jobs = 20'000,
                                             .stages = 20'000,
                                             .tasks_per_stage = 1'000'000,
                                             .tasks = 1'000'000,
                                             .dead_executors = 10'000,
                                             .ended_actors = 10'000};

struct Inputs {
  std::optional<status::Store> store;
  std::optional<TraceTable> trace;
  std::optional<status::Store> traced_store;  // Of the events that a whole trace ends with.
};

/// Calls `visit(line, number)` for the lines that are not blank, trimmed, while it returns true.
template <class Visit>
void for_each_line(FileSystem& files, const FileStatus& file, const Visit& visit) {
  LineReader reader(files, FileSplit::whole(file), longest_input_line);
  std::uint64_t number = 0;
  for (auto lines = reader.next(); !lines.empty(); lines = reader.next()) {
    for (const std::string_view line : lines) {
      ++number;
      const std::size_t first = line.find_first_not_of(" \t");
      if (first == std::string_view::npos) continue;
      if (!visit(line.substr(first, line.find_last_not_of(" \t") + 1 - first), number)) return;
    }
  }
}

bool is_event_log(FileSystem& files, const FileStatus& file) {
  // The log's own reader knows these, also when they are cut short or of a codec that it refuses.
  for (const std::string_view suffix : {".inprogress", ".zstd", ".lz4", ".lzf", ".snappy"}) {
    if (file.path.ends_with(suffix)) return true;
  }
  if (file.is_directory) return true;
  std::optional<bool> is_json;
  for_each_line(files, file, [&is_json](std::string_view line, std::uint64_t /*number*/) {
    is_json = line.starts_with('{');
    return false;
  });
  if (!is_json) throw Error(ErrorKind::invalid_argument, concat(file.path, " is empty"));
  return *is_json;
}

void read_trace(FileSystem& files, const FileStatus& file, Inputs& inputs) {
  TraceTable& trace = inputs.trace.emplace();
  status::EventDecoder decoder;
  const auto replay = [&](std::string_view line, std::uint64_t number) {
    if (!inputs.traced_store) inputs.traced_store.emplace(report_retention);
    try {
      if (const std::optional<ListenerEvent> event = decoder.decode(line))
        inputs.traced_store->on_event(*event);
    } catch (const Error& error) {
      throw Error(ErrorKind::corrupt,
                  concat(file.path, ": line ", number, " is a damaged event: ", error.what()));
    }
  };
  for_each_line(files, file, [&](std::string_view line, std::uint64_t number) {
    if (line.starts_with(R"({"Event")")) {
      replay(line, number);
      return true;
    }
    if (trace.add_line(line)) return true;
    const char* const what =
        line == "sequenceDiagram" ? " is from Trace::mermaid(); save Trace::text() instead"
        : trace.empty()           ? " is neither an event of an event log nor one of a simulator trace"
                                  : " is no event of a simulator trace";
    throw Error(ErrorKind::corrupt,
                concat(file.path, ": line ", number, what, ": ", one_line(line.substr(0, 80))));
  });
}

void write_page(Inputs& inputs, const std::function<void(std::string_view)>& write) {
  write(page_start(true));
  if (inputs.trace)
    write(embedded_resource("trace", concat(R"({"revision":"","data":)", inputs.trace->json(), '}')));
  if (std::optional<status::Store>& store = inputs.store ? inputs.store : inputs.traced_store) {
    const status::Store::Reading state = store->read();
    for (const std::string& name : resource_names(*state)) {
      if (const std::optional<std::string> json = resource(*state, name))
        write(embedded_resource(name, *json));
    }
  }
  write(page_end());
}

}  // namespace

Report read_report(FileSystem& files, const std::vector<std::string>& paths) {
  const auto inputs = std::make_shared<Inputs>();
  Report report;
  for (const std::string& path : paths) {
    const std::optional<FileStatus> file = files.status(path);
    if (!file) throw Error(ErrorKind::not_found, concat(path, " does not exist"));
    const bool is_log = is_event_log(files, *file);
    if (is_log ? inputs->store.has_value() : inputs->trace.has_value()) {
      throw Error(ErrorKind::invalid_argument,
                  concat(path, " is a second ", is_log ? "event log" : "trace", ", and a report shows one"));
    }
    if (!is_log) {
      read_trace(files, *file, *inputs);
      continue;
    }
    const status::Replay replay =
        status::read_event_log(files, path, inputs->store.emplace(report_retention));
    if (replay.events == 0)
      throw Error(ErrorKind::corrupt, concat(path, " holds no event of an application"));
    if (!replay.is_complete)
      report.warnings.push_back(
          concat(path, " ends before its application does, so the report shows a run in progress"));
  }
  report.write = [inputs](const std::function<void(std::string_view)>& write) { write_page(*inputs, write); };
  return report;
}

}  // namespace iskra::detail::ui
