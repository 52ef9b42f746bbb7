#include "actors.hpp"

#include <signal.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <thread>

#include "bank.hpp"
#include "cluster/processes.hpp"
#include "support/temporary_directory.hpp"

namespace iskra::test {
namespace {

TEST_CASE("a later run of the application finds the state that the last one had at its end") {
  const TemporaryDirectory checkpoints;
  int expected = 0;
  for (const char* master : {"local[2]", "local-cluster[2,1,512]", "local[1]"}) {
    Context context(Conf{{"spark.master", master}, {"spark.checkpoint.dir", checkpoints.path()}});
    const auto saved = context.spawn<SavedCounter>("saved");
    saved.send(Add{5});
    CHECK(saved.ask(Get{}).get() == (expected += 5));
    context.stop();
    CHECK(kind_of(saved.ask(Get{})) == ErrorKind::stopped);
  }
}

struct Hang {
  std::string until_this_exists;
};

struct Hog : RpcEndpoint {
  using Messages = iskra::Messages<Hang>;
  void receive_and_reply(const Hang& hang) {
    while (!files().status(hang.until_this_exists)) std::this_thread::sleep_for(5ms);
  }
};

TEST_CASE("a handler that blocks delays neither heartbeats nor jobs, nor other actors if it is isolated") {
  const TemporaryDirectory directory;
  Context context(Conf{{"spark.master", "local-cluster[1,1,512]"},
                       {"spark.executor.heartbeatInterval", "100ms"},
                       {"spark.rpc.askTimeout", "120s"},
                       {"spark.network.timeoutInterval", "100ms"},
                       {"spark.network.timeout", "3s"}});
  const Hang hang{directory.path() + "/go"};
  std::vector<Future<void>> hogs;
  hogs.push_back(context.spawn<Hog>({.name = "isolated", .isolated = true}).ask(hang));
  CHECK(context.spawn<Counter>("counter", 3).ask(Get{}).get() == 3);
  hogs.push_back(context.spawn<Hog>("on executor").ask(hang));
  hogs.push_back(context.spawn<Hog>({.name = "on driver", .placement = Placement::on_driver()}).ask(hang));
  std::this_thread::sleep_for(3500ms);
  CHECK(context.range(0, 100, 1, 4).map([](std::int64_t n) { return n % 7; }).distinct().count() == 7);
  local_file_system()->write_file(hang.until_this_exists, "");
  for (Future<void>& hog : hogs) CHECK(failure_of(std::move(hog)) == "no error");
}

TEST_CASE("the bank holds under kill -9") {
  const char* const chosen = std::getenv("ISKRA_ACTOR_KILLS");
  const int wanted = chosen != nullptr ? std::stoi(chosen) : 4;
  for (int kills = 0; kills < wanted;) {
    const TemporaryDirectory checkpoints;
    Context context(Conf{{"spark.master", "local-cluster[3,1,512]"},
                         {"spark.checkpoint.dir", checkpoints.path()},
                         {"spark.executor.maxNumFailures", "1000"}});
    REQUIRE(context.range(3).count() == 3);
    std::atomic<bool> is_done = false;
    // The pauses grow, so that the bank gets its work done however slow the machine is.
    const std::jthread killer([&, random = Random(static_cast<std::uint64_t>(kills))]() mutable {
      for (auto pause = 20ms; std::this_thread::sleep_for(pause), !is_done; pause += pause / 2) {
        const std::vector<int> executors = executors_of(getpid());
        if (!executors.empty() && kill(executors[random.below(executors.size())], SIGKILL) == 0) ++kills;
      }
    });
    CHECK_NOTHROW(bank::run(context, 10, 30));
    is_done = true;
  }
}

}  // namespace
}  // namespace iskra::test
