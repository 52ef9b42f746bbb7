// What cannot work ends in a message with the cause.

#include <doctest/doctest.h>

#include <algorithm>

#include "deploy/process_table.hpp"
#include "deploy/run.hpp"

namespace iskra::test {
namespace {

void check_fails_with(Run& run, const std::string& cause) {
  const int exit_code = run.wait();
  const std::string output = run.output();
  INFO(output);
  CHECK(exit_code == 1);
  CHECK_MESSAGE(mentions(output, cause), "the output should mention ", cause);
  run.check_nothing_remains();
}

TEST_CASE("executors that cannot dial the driver fail the application, which names the address") {
  in_both_modes([](Mode mode) {
    // Two addresses of the loopback interface: the driver listens on one and advertises the other.
    Run run(mode, "pi", {"1"},
            {"--conf=spark.driver.bindAddress=127.0.0.1", "--conf=spark.driver.host=127.0.0.9",
             "--conf=spark.executor.maxNumFailures=2", "--conf=spark.iskra.rpc.handshakeTimeout=1s"});
    check_fails_with(run, "127.0.0.9:");
    // In YARN's client mode, the ApplicationMaster is the first to dial.
    const std::string output = run.output();
    CHECK((mentions(output, "spark.executor.maxNumFailures") ||
           (mode == Mode::client && mentions(output, "ApplicationMaster"))));
  });
}

TEST_CASE("a request that can never be granted fails the application") {
  in_both_modes([](Mode mode) {
    const ImpossibleRequest request = cluster().impossible_request();
    Run run(mode, "pi", {"1"}, request.options);
    check_fails_with(run, request.cause);
  });
}

TEST_CASE("saving to a path that the executors do not share is an error, and leaves no _SUCCESS") {
  const std::optional<std::string> directory = cluster().unshared_directory();
  if (!directory) {
    MESSAGE("not run: this cluster's executors see every path that the driver sees");
    return;
  }
  const std::string input = fresh_name() + "/input.txt";
  cluster().write(input, "one two\nthree\n");
  const std::string output = *directory + "/" + fresh_name();
  Run run(Mode::client, "wordcount", {cluster().shared_path(input), output});
  check_fails_with(run, output);
  CHECK(mentions(run.output(), "share"));
  CHECK(std::ranges::count(names_in(output), "_SUCCESS") == 0);
}

}  // namespace
}  // namespace iskra::test
