#include "status/event_log_reader.hpp"

#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>

#include <algorithm>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "config/values.hpp"
#include "io/compression.hpp"
#include "status/event_decoder.hpp"
#include "status/event_log_names.hpp"

namespace iskra::detail::status {
namespace {

constexpr std::size_t longest_event = 64 << 20;

std::unique_ptr<ByteSource> open_log_file(FileSystem& files, const FileStatus& file) {
  std::string name = lower_case(file_name(file.path));
  for (const std::string_view suffix : {in_progress_suffix, std::string_view(".compact")}) {
    if (name.ends_with(suffix)) name.resize(name.size() - suffix.size());
  }
  for (const std::string_view codec : {".lz4", ".lzf", ".snappy"}) {
    if (!name.ends_with(codec)) continue;
    throw Error(ErrorKind::invalid_argument,
                concat(file.path, " is compressed with ", codec.substr(1),
                       ", which Iskra does not read; set spark.eventLog.compression.codec=zstd"));
  }
  if (!name.ends_with(zstd_suffix) || file.size == 0) return open_text(files, FileSplit::whole(file));
  return decompress(open_bytes(files, FileSplit::whole(file)), Compression::zstd, file.path);
}

std::vector<FileStatus> rolled_files(FileSystem& files, const std::string& directory) {
  std::map<std::int64_t, FileStatus> numbered;
  std::int64_t first = 1;
  for (FileStatus& file : files.list(directory)) {
    std::string_view name = file_name(file.path);
    if (!name.starts_with(rolled_file_prefix) || name.ends_with(in_progress_suffix)) continue;
    name.remove_prefix(rolled_file_prefix.size());
    const auto number = parse_int(name.substr(0, name.find('_')));
    if (!number) continue;
    // The History Server's digest of all files up to this one.
    if (name.ends_with(".compact")) first = std::max(first, *number);
    numbered.insert_or_assign(*number, std::move(file));
  }
  if (numbered.empty()) {
    throw Error(ErrorKind::invalid_argument,
                concat(directory, " is a directory without ", rolled_file_prefix,
                       "N files; name one application's log, a file or an ", rolling_prefix, "* directory"));
  }
  std::vector<FileStatus> ordered;
  for (auto next = numbered.lower_bound(first); next != numbered.end(); ++next) {
    if (const std::int64_t expected = first + std::ssize(ordered); next->first != expected) {
      throw Error(ErrorKind::not_found,
                  concat(directory, " lacks the file ", rolled_file_prefix, expected, "_*"));
    }
    ordered.push_back(std::move(next->second));
  }
  return ordered;
}

class LogReplayer {
 public:
  explicit LogReplayer(Listener& listener) : listener_(listener) {}

  void read(FileSystem& files, const FileStatus& file, bool is_last) {
    path_ = file.path;
    line_number_ = 0;
    const std::unique_ptr<ByteSource> source = open_log_file(files, file);
    std::string chunk(128 << 10, '\0');
    std::string line;
    char previous = '\0';
    while (const std::size_t size = read_some(*source, chunk, is_last)) {
      for (std::string_view rest(chunk.data(), size); !rest.empty();) {
        const auto end = std::ranges::find_if(rest, [](char each) { return each == '\n' || each == '\r'; });
        line.append(rest.begin(), end);
        if (line.size() > longest_event) {
          throw Error(ErrorKind::limit,
                      concat(path_, ", line ", line_number_ + 1, ": an event is over 64 MiB"));
        }
        if (end == rest.end()) break;
        if (!line.empty() || previous != '\r' || *end != '\n') take(line, false);
        previous = *end;
        line.clear();
        rest = {end + 1, rest.end()};
      }
    }
    take(line, is_last);
  }

  const Replay& replay() const { return replay_; }

 private:
  std::size_t read_some(ByteSource& source, std::string& chunk, bool may_be_cut) {
    try {
      return source.read(chunk);
    } catch (const Error& error) {
      const bool is_cut =
          error.kind() == ErrorKind::corrupt && std::string_view(error.what()).ends_with("truncated");
      if (!is_cut || !may_be_cut || replay_.events == 0) throw;
      replay_.is_cut_short = true;
      return 0;
    }
  }

  void take(std::string_view line, bool may_be_cut) {
    ++line_number_;
    line = trim(line);
    if (line.empty()) return;
    std::optional<ListenerEvent> event;
    try {
      event = decoder_.decode(line);
    } catch (const Error& error) {
      if (may_be_cut && replay_.events > 0 && line.starts_with('{')) {
        replay_.is_cut_short = true;
        return;
      }
      throw Error(ErrorKind::corrupt, concat(path_, ", line ", line_number_,
                                             ": not an event of a Spark event log: ", error.what()));
    }
    if (!event) return;
    if (event->time == Instant()) event->time = last_time_;
    last_time_ = event->time;
    if (std::holds_alternative<event::ApplicationStart>(event->what) && std::exchange(has_started_, true)) {
      throw Error(ErrorKind::corrupt,
                  concat(path_, ", line ", line_number_, ": a second application starts"));
    }
    if (std::holds_alternative<event::ApplicationEnd>(event->what)) replay_.is_complete = true;
    ++replay_.events;
    listener_.on_event(*event);
  }

  Listener& listener_;
  EventDecoder decoder_;
  Replay replay_;
  std::string path_;
  std::uint64_t line_number_ = 0;
  Instant last_time_;
  bool has_started_ = false;
};

}  // namespace

Replay read_event_log(FileSystem& files, const std::string& path, Listener& listener) {
  const std::optional<FileStatus> found = files.status(files.absolute(path));
  if (!found) throw Error(ErrorKind::not_found, concat("there is no event log at ", path));
  const std::vector<FileStatus> parts =
      found->is_directory ? rolled_files(files, found->path) : std::vector{*found};
  LogReplayer replayer(listener);
  for (const FileStatus& part : parts) replayer.read(files, part, &part == &parts.back());
  if (replayer.replay().events == 0) throw Error(ErrorKind::corrupt, concat(path, " holds no events"));
  return replayer.replay();
}

}  // namespace iskra::detail::status
