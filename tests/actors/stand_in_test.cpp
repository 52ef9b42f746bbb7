#include <doctest/doctest.h>

#include <iskra/actors/last_message.hpp>
#include <iskra/actors/node.hpp>

#include <atomic>
#include <thread>

namespace iskra {
namespace {

using namespace std::chrono_literals;

/// Has a task post `handler` to the control loop, and returns whether the task's own thread ran it.
bool runs_on_task_thread(Node& node, TaskPool& pool, bool says_so, const UniqueFunction<void()>& handler) {
  Promise<bool> same;
  Future<bool> result = same.future();
  pool.run([&, says_so, same = std::move(same)]() mutable {
    if (says_so) this_thread::expect_last_message();
    node.control_loop().post([&, task = std::this_thread::get_id(), same = std::move(same)]() mutable {
      const bool is_on_loop = Loop::current() == &node.control_loop();
      handler();
      same.set_value(is_on_loop && std::this_thread::get_id() == task);
    });
  });
  return result.get();
}

// The loop's own thread may be awake, and then it runs the handler. So these tests repeat.

TEST_CASE(
    "a task's thread runs the loop that its last message wakes, and that loop keeps a timer set there") {
  const auto node = make_threaded_node("node");
  const auto pool = node->task_pool("task", available_cores());
  bool has_stood_in = false;
  for (int round = 0; round < 10'000 && !has_stood_in; ++round) {
    Promise<void> fired;
    Future<void> timer = fired.future();
    has_stood_in = runs_on_task_thread(*node, *pool, true, [&] {
      node->control_loop().after(1ms, [fired = std::move(fired)]() mutable { fired.set_value(); }).detach();
    });
    timer.get();
  }
  CHECK(has_stood_in);
}

TEST_CASE("no thread stands in for a loop unless its task says that it ends, and tasks need every core") {
  const auto node = make_threaded_node("node");
  const auto full = node->task_pool("full", available_cores());
  for (int round = 0; round < 100; ++round) REQUIRE_FALSE(runs_on_task_thread(*node, *full, false, [] {}));
  if (available_cores() == 1) return;
  const auto small = node->task_pool("small", available_cores() - 1);
  for (int round = 0; round < 100; ++round) REQUIRE_FALSE(runs_on_task_thread(*node, *small, true, [] {}));
}

TEST_CASE("handlers run one at a time, and all of them, whichever threads run the loop") {
  constexpr int chains = 8;
  constexpr int links = 2000;
  const auto node = make_threaded_node("node");
  Loop& loop = node->control_loop();
  std::atomic<int> running = 0;
  int overlaps = 0;
  int handled = 0;
  Promise<void> done;
  Future<void> all = done.future();
  UniqueFunction<void(int)> start;
  const auto pool = node->task_pool("task", available_cores() + 2);
  start = [&](int left) {
    pool->run([&, left] {
      this_thread::expect_last_message();
      loop.post([&, left] {
        overlaps += running++;
        if (left > 1) start(left - 1);
        --running;
        if (++handled == chains * links) std::exchange(done, {}).set_value();
      });
    });
  };
  for (int chain = 0; chain < chains; ++chain) start(links);
  all.get();
  CHECK(overlaps == 0);
}

TEST_CASE("a loop shuts down while tasks stand in for it") {
  for (int round = 0; round < 100; ++round) {
    const auto node = make_threaded_node("node");
    const std::shared_ptr<Loop> loop = node->isolated_loop("loop");
    std::atomic<int> handled = 0;
    const auto pool = node->task_pool("task", available_cores());
    for (int task = 0; task < 200; ++task) {
      pool->run([&] {
        this_thread::expect_last_message();
        loop->post([&] { ++handled; });
      });
    }
    while (handled < round) std::this_thread::yield();
    loop->shut_down();
    const int at_shut_down = handled;
    pool->close().get();
    REQUIRE(handled == at_shut_down);
  }
}

}  // namespace
}  // namespace iskra
