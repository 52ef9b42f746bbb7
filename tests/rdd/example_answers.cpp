#include <doctest/doctest.h>
#include <iskra/base/random.hpp>

#include "io/checks.hpp"
#include "support/paths.hpp"

namespace iskra::test {
namespace {

/// Runs an example on two executor processes, and gives what it printed.
std::string run_example(const std::string& name, const Strings& arguments,
                        const std::string& memory = "64m") {
  Strings command{program_path("iskra-submit"), "--master", "local-cluster[2,1,1024]",
                  "--executor-memory",          memory,     program_path(name)};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return through(command, "");
}

std::string read_parts(const TemporaryDirectory& directory, const std::string& output) {
  std::string text;
  for (const std::string& name : directory.entries(output)) {
    if (name.starts_with("part-")) text += directory.read(std::string(output).append("/").append(name));
  }
  return text;
}

std::string sort_bytewise(const std::string& text) { return through({"env", "LC_ALL=C", "sort"}, text); }

TEST_CASE("sort_lines gives what sort does in the C locale, also when it spills") {
  Random random(1);
  constexpr std::string_view alphabet{"\0\t aB\x7f\x80\xff", 8};
  std::string text;
  for (int line = 0; line < 30'000; ++line) {
    text.append(random.below(3) * 7, 'p');
    for (auto left = random.below(12); left > 0; --left) text += alphabet[random.below(alphabet.size())];
    text += '\n';
  }
  const TemporaryDirectory directory;
  const std::string input = directory.write("input", "first\n" + text + "no line end");
  for (const char* memory : {"64m", "128k"}) {
    run_example("sort_lines", {input, directory / memory}, memory);
    CHECK((read_parts(directory, memory) == sort_bytewise(directory.read("input"))));
  }
}

TEST_CASE("pagerank ranks pages that have no links in, or none out") {
  const TemporaryDirectory directory;
  // Each page has 0.15, and 0.85 of what it receives: b and c half of a's rank, e all of d's, f all of e's.
  CHECK(run_example("pagerank", {directory.write("links", "# a web\na b\n\na c\r\nd e\ne f")}) ==
        "f\t0.385875\ne\t0.2775\nb\t0.21375\nc\t0.21375\na\t0.15\nd\t0.15\n");
}

TEST_CASE("kmeans finds the centres of separate clusters") {
  const TemporaryDirectory directory;
  const std::string points = directory.write("points.csv", "x,y\n0,0\n100,100\n0,2\n104,100\n-50,7\n");
  CHECK(run_example("kmeans", {points, "3"}) == "-50\t7\n0\t1\n102\t100\n");
}

TEST_CASE("visits ends a visit at a long pause, across files and time zones") {
  const TemporaryDirectory directory;
  const auto log = [&directory](const char* name, const Strings& requests) {
    std::string text;
    for (const std::string& request : requests)
      text += "192.0.2.1 - " + request + " \"GET / HTTP/1.1\" 200 5\n";
    directory.write(name, through({"gzip"}, text));
  };
  log("logs/1.gz", {"ada [01/Jan/1970:01:30:00 +0100]", "- [01/Jan/1970:00:00:00 +0000]",
                    "bob [01/Jan/1970:00:00:09 +0000]"});
  log("logs/2.gz",
      {"ada [01/Jan/1970:01:00:01 +0000]", "ada [01/Jan/1970:00:00:00 +0000]", "ada [yesterday]"});
  const std::string users = directory.write("users.csv", "name,country\nada,England\neve,Peru\n");
  CHECK(run_example("visits", {directory / "logs", users, directory / "out"})
            .ends_with("2 lines had no user or no time\n"));
  CHECK(sort_bytewise(read_parts(directory, "out")) ==
        R"({"user":"ada","country":"England","start":0,"seconds":1800,"requests":2}
{"user":"ada","country":"England","start":3601,"seconds":0,"requests":1}
{"user":"bob","country":null,"start":9,"seconds":0,"requests":1}
)");
}

}  // namespace
}  // namespace iskra::test
