#include <doctest/doctest.h>
#include <iskra/base/error.hpp>

#include <random>

#include "status/event_decoder.hpp"
#include "status/event_encoder.hpp"
#include "status/event_log_files.hpp"
#include "status/event_log_reader.hpp"
#include "status/requests.hpp"
#include "status/story.hpp"
#include "support/paths.hpp"
#include "support/temporary_directory.hpp"

namespace iskra::test {
namespace {

using namespace detail::status;
using doctest::Contains;
using Names = std::vector<std::string>;

std::string story_lines() {
  std::string lines;
  EventEncoder encoder(lines);
  tell_story(encoder);
  return lines;
}

/// The log, read and written again.
std::string rewritten(const std::string& path, Replay* replay = nullptr) {
  std::string lines;
  EventEncoder encoder(lines);
  const Replay result = read_event_log(*local_file_system(), path, encoder);
  if (replay != nullptr) *replay = result;
  return lines;
}

std::string with_each(std::string text, char found, const std::string& instead) {
  for (std::size_t at = text.find(found); at != std::string::npos;
       at = text.find(found, at + instead.size())) {
    text.replace(at, 1, instead);
  }
  return text;
}

Conf log_settings(const TemporaryDirectory& directory, const char* rolls, const char* compresses) {
  return {{"spark.app.id", "App.1"},
          {"spark.eventLog.dir", directory.path()},
          {"spark.eventLog.rolling.enabled", rolls},
          {"spark.eventLog.rolling.maxFileSize", "1k"},
          {"spark.eventLog.compress", compresses}};
}

TEST_CASE("every event comes back from the log as it went in") {
  const TemporaryDirectory directory;
  const std::string path = directory.write("log", story_lines());
  CHECK(rewritten(path) == story_lines());
  Store live;
  Store replayed;
  tell_story(live);
  read_event_log(*local_file_system(), path, replayed);
  for (const char* target :
       {"jobs", "stages?details=true", "allexecutors", "storage/rdd", "environment", "/metrics/prometheus"}) {
    CHECK(get(replayed, target).body == get(live, target).body);
  }
}

TEST_CASE("the committed sample of the format still opens") {
  Store store;
  CHECK(read_event_log(*local_file_system(), source_path("tests/status/fixtures/story"), store).is_complete);
  const auto state = store.read();
  CHECK(state->application.info.name == unruly_text);
  CHECK(state->totals.succeeded_jobs == 2);
  CHECK(state->totals.tasks.failed == 5);
  CHECK(state->stages.at({1, 1}).longest_task == 41'007us);
  CHECK(state->rdds.at(1).size.disk_bytes == 900);
  CHECK(state->recoveries.size() == 2);
  CHECK(state->actors.at(7).info.places.at(0).messages_per_second == 250.5);
}

TEST_CASE("bytes that are not UTF-8 are replaced, and nothing around them is") {
  std::string line;
  JsonWriter(line).value(std::string("\xe9\"\xf0\x9f\x99\x82\xed\xa0\x80\0\xc3", 11));
  CHECK(line == "\"\uFFFD\\\"\U0001F642\uFFFD\uFFFD\uFFFD\\u0000\uFFFD\"");
}

TEST_CASE("a log has Spark's names, and can be read while it is written and after") {
  const std::string lines = story_lines();
  const std::size_t half = lines.find("{\"Event\":\"SparkListenerJobEnd");
  const auto check = [&](const char* rolls, const char* compresses, const Names& during, const Names& after) {
    const TemporaryDirectory directory;
    EventLogFiles files(log_settings(directory, rolls, compresses), local_file_system(), "2");
    files.append(lines.substr(0, half));
    Replay replay;
    CHECK(directory.entries() == during);
    CHECK(rewritten(files.path(), &replay) == lines.substr(0, half));
    CHECK_FALSE(replay.is_complete);
    files.append(lines.substr(half));
    files.complete();
    CHECK(directory.entries() == after);
    CHECK(rewritten(files.path(), &replay) == lines);
    CHECK(replay.is_complete);
  };
  check("false", "false", {"app_1_2.inprogress"}, {"app_1_2"});
  check("false", "true", {"app_1_2.zstd.inprogress"}, {"app_1_2.zstd"});
  const std::string in = "eventlog_v2_app_1_2";
  check("true", "true", {in, in + "/appstatus_app_1_2.inprogress", in + "/events_1_app_1_2.zstd"},
        {in, in + "/appstatus_app_1_2", in + "/events_1_app_1_2.zstd", in + "/events_2_app_1_2.zstd"});
}

TEST_CASE("rolled files are read in the order of their numbers, and a missing one is an error") {
  const TemporaryDirectory directory;
  EventLogFiles files(log_settings(directory, "true", "false"), local_file_system(), "");
  std::istringstream lines(story_lines());
  for (std::string line; std::getline(lines, line);) files.append(line + '\n');
  CHECK(rewritten(files.path()) == story_lines());
  CHECK(local_file_system()->remove(files.path() + "/events_11_app_1"));
  CHECK_THROWS_WITH(rewritten(files.path()), Contains("lacks the file events_11_"));
}

TEST_CASE("an existing log is not replaced unasked, and a missing directory is named") {
  const TemporaryDirectory directory;
  Conf conf = log_settings(directory, "false", "false");
  directory.write("app_1", "precious");
  CHECK_THROWS_WITH(EventLogFiles(conf, local_file_system(), ""), Contains("spark.eventLog.overwrite"));
  CHECK(directory.read("app_1") == "precious");
  EventLogFiles(conf.set("spark.eventLog.overwrite", "true"), local_file_system(), "").complete();
  CHECK(directory.read("app_1").empty());
  conf.set("spark.eventLog.dir", directory / "none");
  CHECK_THROWS_WITH(EventLogFiles(conf, local_file_system(), ""), Contains("none\", which does not exist"));
}

TEST_CASE("a log that is cut anywhere gives the events before the cut") {
  const std::string lines = story_lines();
  for (const char* compresses : {"false", "true"}) {
    const TemporaryDirectory directory;
    EventLogFiles files(log_settings(directory, "false", compresses), local_file_system(), "");
    files.append(lines.substr(0, lines.find("{\"Event\":\"SparkListenerJobStart")));
    const std::size_t least = local_file_system()->read_file(files.path()).size();
    files.append(lines.substr(lines.find("{\"Event\":\"SparkListenerJobStart")));
    const std::string stored = local_file_system()->read_file(files.path());
    for (std::size_t size = least + 1; size + 5 < stored.size(); size += stored.size() / 23) {
      local_file_system()->write_file(files.path(), stored.substr(0, size));
      Replay replay;
      CHECK(lines.starts_with(rewritten(files.path(), &replay)));
      CHECK_FALSE(replay.is_complete);
      CHECK((replay.is_cut_short || stored[size] == '\n' || stored[size - 1] == '\n'));
    }
  }
}

TEST_CASE("line ends, a byte order mark, blank lines and unknown events change nothing") {
  const TemporaryDirectory directory;
  const std::string lines = story_lines();
  for (const std::string& saved :
       {with_each(lines, '\n', "\r\n"), with_each(lines, '\n', "\r"), with_each(lines, '\n', " \n\n"),
        "\xef\xbb\xbf" + lines, lines.substr(0, lines.size() - 1), "{\"Event\":\"New\"}\n" + lines}) {
    CHECK(rewritten(directory.write("log", saved)) == lines);
  }
}

TEST_CASE("what is no event log is refused, with the place and the cause") {
  const TemporaryDirectory directory;
  const auto read = [&](const std::string& content, const char* name = "log") {
    return rewritten(directory.write(name, content));
  };
  CHECK_THROWS_WITH(rewritten(directory / "none"), Contains("there is no event log at"));
  CHECK_THROWS_WITH(rewritten(directory.path()), Contains("name one application's log"));
  CHECK_THROWS_WITH(read(""), Contains("holds no events"));
  CHECK_THROWS_WITH(read("x", "log.lz4.inprogress"), Contains("compressed with lz4"));
  CHECK_THROWS_WITH(read("plain", "log.zstd"), Contains("cannot decompress"));
  CHECK_THROWS_WITH(read("\r\n\r\nword,count\r\n"), Contains("log, line 3: not an event"));
  CHECK_THROWS_WITH(read("{\"Event\":\n" + story_lines()), Contains("line 1"));
  CHECK_THROWS_WITH(read(R"({"Event":"SparkListenerJobEnd"})"), Contains("\"Job ID\" is missing"));
  CHECK_THROWS_WITH(read(R"({"Event":"SparkListenerJobEnd","Job ID":"1"})"),
                    Contains("\"Job ID\" has the wrong type"));
  CHECK_THROWS_WITH(read(R"({"Event":"SparkListenerApplicationEnd","Timestamp":9000000000000000000})"),
                    Contains("out of range"));
  CHECK_THROWS_WITH(read(story_lines() + story_lines()), Contains("a second application"));
}

TEST_CASE("the store takes a log with lines missing, repeated or out of order") {
  Names lines;
  std::istringstream all(story_lines());
  for (std::string line; std::getline(all, line);) lines.push_back(line);
  EventDecoder decoder;
  for (std::uint64_t seed = 0; seed < 50; ++seed) {
    std::mt19937_64 random(seed);
    Store store({.jobs = 1, .stages = 2, .tasks_per_stage = 1, .tasks = 3, .dead_executors = 0});
    for (int step = 0; step < 200; ++step) {
      if (const auto event = decoder.decode(lines[random() % lines.size()])) store.on_event(*event);
    }
    for (const char* target : {"/metrics/prometheus", "/metrics/executors/prometheus", "jobs",
                               "stages?details=true&withSummaries=true", "storage/rdd"}) {
      const bool has_no_id = store.read()->application.info.id.empty() && target[0] != '/';
      CHECK(get(store, target).status == (has_no_id ? 404 : 200));
    }
  }
}

}  // namespace
}  // namespace iskra::test
