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
std::string output_of(Context& context, const Command& command, const std::string& input = {},
                      bool buffered = false) {
  const auto run = [buffered](int, const Command& what, const std::string& text) {
    const TaskContext& task = TaskContext::current();
    auto feed = [rest = std::string_view(text)]() mutable { return std::exchange(rest, {}); };
    const auto child =
        buffered ? detail::buffered_processes().start(what, feed, task) : task.start_process(what, feed);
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

TEST_CASE("far more than a pipe holds goes both ways, whatever the child reads or writes to stderr") {
  Context context(master("local"));
  const std::string input(3 << 20, 'x');
  for (const bool buffered : {false, true}) {
    CHECK(output_of(context, {{"sh", "-c", "tee /dev/stderr"}}, input, buffered).size() == input.size());
    CHECK(output_of(context, {{"head", "-c", "3"}}, input, buffered) == "xxx");
  }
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
