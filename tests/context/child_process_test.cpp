#include <iskra/sim/simulation.hpp>

#include <csignal>
#include <future>
#include <utility>

#include "context/jobs.hpp"
#include "support/program.hpp"
#include "support/temporary_directory.hpp"

using namespace iskra;
using namespace iskra::test;
using doctest::Contains;

namespace {

/// Runs the command in a task, and returns its output.
std::string output_of(Context& context, const Command& command, const std::string& input = {}) {
  const auto run = [](int, const Command& what, const std::string& text) {
    auto feed = [rest = std::string_view(text)]() mutable { return std::exchange(rest, {}); };
    const auto child = TaskContext::current().start_process(what, feed);
    std::string output;
    for (auto part = child->read(); !part.empty(); part = child->read()) output += part;
    return output;
  };
  return numbers(context, 1, 1).map(run, command, input).collect().at(0);
}

}  // namespace

TEST_CASE("a child gets its arguments and environment untouched") {
  Context context(master("local"));
  CHECK(output_of(context, {{"printf", "%s|", "a b", "$HOME", "'; echo"}}) == "a b|$HOME|'; echo|");
  CHECK(output_of(context, {{"printenv", "HOME", "EXTRA"}, {{"HOME", "here"}, {"EXTRA", "x=y"}}}) ==
        "here\nx=y\n");
}

TEST_CASE("far more than a pipe holds goes both ways, also in a simulation, whatever the child reads") {
  const auto job = [](Context& context) {
    const std::string input(1 << 20, 'x');
    CHECK(output_of(context, {{"sh", "-c", "tee /dev/stderr"}}, input).size() == input.size());
    CHECK(output_of(context, {{"head", "-c", "3"}}, input) == "xxx");
  };
  Context context(master("local"));
  job(context);
  Simulation().run(job);
}

TEST_CASE("a child that fails gives its status and the end of its stderr") {
  Context context(master("local"));
  const auto failure = [&](const Command& command) {
    return text_of(error_of([&] { output_of(context, command); }));
  };
  const auto message = failure({{"sh", "-c", "seq 100000 >&2; echo last words >&2; exit 3"}});
  CHECK(message == Contains("status 3"));
  CHECK(message == Contains("last words"));
  CHECK(message.size() < 10'000);
  CHECK(failure({{"sh", "-c", "kill -9 $$"}}) == Contains("SIGKILL"));
  CHECK(failure({{"no-such-program"}}) == Contains("\"no-such-program\": No such file"));
  CHECK(failure({}) == Contains("empty"));
}

TEST_CASE("cancelling the task kills its child") {
  const TemporaryDirectory directory;
  const std::string file = directory.write("pid", "");
  Context context(master("local"));
  auto job = std::async(std::launch::async, [&] {
    output_of(context, {{"sh", "-c", "echo $$ > \"$0\"; exec sleep 600", file}});
  });
  REQUIRE(eventually([&] { return directory.read("pid").ends_with('\n'); }));
  context.cancel_all_jobs();
  CHECK(error_of([&] { job.get(); }).kind() == ErrorKind::cancelled);
  CHECK(eventually([pid = std::stoi(directory.read("pid"))] { return kill(pid, 0) != 0; }));
}
