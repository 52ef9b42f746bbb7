#include <chrono>
#include <cmath>
#include <limits>
#include <map>
#include <optional>
#include <set>

#include "io/local_context.hpp"

namespace iskra::test {
namespace {

struct Point {
  float x = 0;
  std::uint8_t level = 0;

  bool operator==(const Point&) const = default;
};

}  // namespace
}  // namespace iskra::test

template <>
inline constexpr std::array iskra::field_names<iskra::test::Point>{"x", "level"};

namespace iskra::test {
namespace {

struct Event {
  static constexpr std::array field_names{"id",     "name", "score", "at",     "tags",
                                          "counts", "span", "wait",  "replies"};

  std::int64_t id = 0;
  std::string name;
  double score = 0;
  std::optional<Point> at;
  std::set<std::string> tags;
  std::map<std::string, std::vector<bool>> counts;
  std::pair<char, std::optional<int>> span{'a', std::nullopt};
  std::chrono::seconds wait{};
  std::vector<Event> replies;

  bool operator==(const Event&) const = default;
};

struct Visit {
  static constexpr std::array field_names{"user", "pages", "at"};

  std::string user;
  std::vector<int> pages;
  std::optional<Point> at;

  bool operator==(const Visit&) const = default;
};

using Visits = std::vector<Visit>;

struct Json : LocalContext {
  Visits read(const std::string& text, const JsonLinesOptions& options = {}) const {
    return context.json_lines_file<Visit>(root.write("in.jsonl", text), options).collect();
  }
};

const std::string good = "{\"user\":\"a\",\"pages\":[1]}\n";

TEST_CASE_FIXTURE(Json, "records are saved as plain JSON and read back") {
  const Event rich{std::numeric_limits<std::int64_t>::min(),
                   "\"é\\\n\x01\x1f",
                   -0.0,
                   Point{0.1F, 255},
                   {"a", "b"},
                   {{"k", {true, false}}},
                   {'z', 3},
                   std::chrono::seconds(9),
                   {}};
  const std::vector<Event> events{rich, {.score = -HUGE_VAL, .replies = {rich, {.score = 1e300}}}, {}};
  context.parallelize(events, 3).save_as_json_lines_file(root / "out");
  CHECK(root.read("out/part-00000.jsonl") ==
        R"({"id":-9223372036854775808,"name":"\"é\\\n\u0001\u001f","score":-0.0,"at":{"x":0.1,"level":255},)"
        R"("tags":["a","b"],"counts":{"k":[true,false]},"span":["z",3],"wait":9,"replies":[]})"
        "\n");
  const auto back = context.json_lines_file<Event>(root / "out").collect();
  CHECK(back == events);
  CHECK(std::signbit(back.at(0).score));

  check_fails(ErrorKind::job_failed, {"UTF-8"}, [&] {
    context.parallelize(std::vector{Event{.name = "caf\xE9"}}).save_as_json_lines_file(root / "latin");
  });
}

TEST_CASE_FIXTURE(Json, "JSON Lines as other programs write it reads at every split size") {
  const std::string text =
      "\xEF\xBB\xBF{ \"at\": {\"level\": 2.0, \"x\": 1}, \"more\": [{}], \"pages\": [1e2, -1], \"user\": "
      "\"\\u00e9\" }\r\n"
      "\r\n  \n"
      "{\"user\":\"\",\"pages\":[],\"at\":null}\n"
      "{\"user\":\"c\",\"pages\":[]}";
  for (int partitions = 1; partitions <= static_cast<int>(text.size());
       partitions += partitions < 20 ? 1 : 30) {
    CHECK(read(text, {partitions}) == Visits{{"é", {100, -1}, Point{1, 2}}, {}, {"c"}});
  }
}

TEST_CASE_FIXTURE(Json, "a record keeps nothing of the one that was read before it") {
  std::string text;
  for (int line = 0; line < 1500; ++line)
    text += line < 750 ? R"({"user":"b","pages":[2,3],"at":{"x":1,"level":1}})"
                         "\n"
                       : good;
  CHECK(read(text, {1}).back() == Visit{"a", {1}});
}

TEST_CASE_FIXTURE(Json, "a bad JSON line names its file, line and fault, or is counted") {
  const std::vector<std::pair<std::string, std::string>> faults{
      {R"({"user":"a","pages":[1)", "one whole JSON value"},
      {R"({"user":"a","pages":[]} {})", "one whole JSON value"},
      {"{\"user\":\"caf\xE9\",\"pages\":[]}", "UTF-8"},
      {std::string(5000, '[') + std::string(5000, ']'), "too deep"},
      {R"([{"user":"a","pages":[]}])", "expected an object"},
      {R"({"user":"a"})", "the key pages is missing"},
      {R"({"user":"a","user":"b","pages":[]})", "the key user occurs twice"},
      {R"({"user":null,"pages":[]})", "at .user: expected text but found null"},
      {R"({"user":"a","pages":[1,1.5]})", "at .pages[1]: expected a whole number"},
      {R"({"user":"a","pages":[],"at":{"x":1e39,"level":1}})",
       "at .at.x: expected a number that fits a float"},
      {R"({"user":"a","pages":[],"at":{"x":1,"level":256}})", "at .at.level"},
      {R"({"user":"a","pages":[],"at":{"x":1,"level":-1}})", "at .at.level"},
  };
  std::string all;
  for (const auto& fault : faults) {
    const auto text = concat(good, "\n", good, good, fault.first, "\n");
    check_fails(ErrorKind::job_failed, {root / "in.jsonl, line 5:", fault.second}, [&] { read(text, {7}); });
    all += text;
  }
  const auto skipped = context.bad_rows();
  CHECK(read(all, {5, skipped}) == Visits(3 * faults.size(), {"a", {1}}));
  CHECK(skipped.count() == faults.size());
}

}  // namespace
}  // namespace iskra::test
