#include <doctest/doctest.h>

#include <iskra/actors/actor.hpp>
#include <iskra/actors/seeded_loop.hpp>
#include <iskra/actors/this_thread.hpp>

#include <exception>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

namespace iskra {
namespace {

using namespace std::chrono_literals;
using Lines = std::vector<std::string>;

struct Noted {
  Lines& lines;
  std::string text;
  ~Noted() { lines.push_back(text); }
};

struct Scribe : Actor {
  explicit Scribe(Lines& lines) : destroyed{lines, "actor destroyed"} {}
  void on_stop() override { receive("actor stopped"); }
  void receive(std::string line) { destroyed.lines.push_back(std::move(line)); }
  Noted destroyed;
};

Lines interleaving(std::uint64_t seed) {
  Lines lines;
  SeededLoop loop(seed);
  for (const char* name : {"a", "b", "c"}) {
    const auto node = loop.add_node(name);
    const auto scribe = node->control_loop().spawn<Scribe>("scribe", lines);
    for (int i = 0; i < 3; ++i) scribe.send(concat(name, i));
    static_cast<void>(node->start_thread("thread", [=] {
      this_thread::take_time();
      scribe.send(concat(name, " at ", node->now().time_since_epoch()));
    }));
  }
  while (loop.step()) {
  }
  return Lines(lines);
}

TEST_CASE("one seed gives one order, and other seeds give others") {
  std::set<Lines> orders;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    CHECK(interleaving(seed) == interleaving(seed));
    orders.insert(interleaving(seed));
  }
  CHECK(orders.size() == 20);
}

TEST_CASE("virtual time jumps to the next timer") {
  SeededLoop loop(1);
  int ticks = 0;
  const Timer timer = loop.loop().every(1h, [&] { ++ticks; });
  loop.run_for(24h + 1min);
  CHECK(ticks == 24);
  CHECK(loop.now() == Instant{24h + 1min});
  this_thread::sleep_for(1h);
  CHECK(ticks == 25);
}

TEST_CASE("a paused node does nothing, and catches up without a backlog of ticks") {
  Lines lines;
  SeededLoop loop(1);
  const auto node = loop.add_node("node");
  const auto scribe = node->control_loop().spawn<Scribe>("scribe", lines);
  int ticks = 0;
  const Timer timer = node->control_loop().every(1s, [&] { ++ticks; });
  auto sleeper = node->start_thread("sleeper", [] { this_thread::sleep_for(2s); });
  loop.run_for(1s);
  node->pause();
  scribe.send("late");
  loop.run_for(1min);
  CHECK((lines.empty() && ticks == 1 && !sleeper.is_ready()));
  node->resume();
  loop.run_for(0s);
  CHECK((lines == Lines{"late"} && ticks == 2 && sleeper.is_ready()));
}

TEST_CASE("tasks take longer on a slowed node") {
  const auto time_of_task = [](double slowdown) {
    SeededLoop loop(3);
    const auto node = loop.add_node("node");
    node->set_slowdown(slowdown);
    const auto pool = node->task_pool("pool", 1);
    bool ran = false;
    pool->run([&] { ran = true; });
    loop.run_until([&] { return ran; });
    return loop.now().time_since_epoch();
  };
  CHECK(time_of_task(1) > 0ms);
  CHECK(time_of_task(1) <= 20ms);
  CHECK(time_of_task(100) >= 100 * time_of_task(1));
}

TEST_CASE("a crash cuts the seams, then unwinds tasks, actors and threads") {
  Lines lines;
  SeededLoop loop(1);
  const auto node = loop.add_node("node");
  node->on_crash([&] { lines.push_back("cut"); });
  auto main = node->start_thread("main", [&] {
    const Noted unwound{lines, "thread unwound"};
    const auto pool = node->task_pool("pool", 1);
    node->control_loop().spawn<Scribe>("scribe", lines);
    pool->run([&] {
      const Noted also_unwound{lines, "task unwound"};
      this_thread::sleep_for(1h);
    });
    pool->run([&] { lines.push_back("a waiting task ran"); });
    this_thread::sleep_for(1h);
  });
  loop.run_for(1s);
  node->control_loop().after(1s, [&] { lines.push_back("a timer fired"); }).detach();

  SUBCASE("from outside") { node->crash(); }
  SUBCASE("while paused") {
    node->pause();
    loop.run_for(2h);
    node->crash();
  }
  SUBCASE("from its own handler") {
    node->user_loop().post([&] { node->crash(); });
  }
  SUBCASE("from its own thread") {
    static_cast<void>(node->start_thread("suicide", [&] {
      node->crash();
      this_thread::sleep_for(1s);
      lines.push_back("a thread went on");
    }));
  }
  loop.run_for(2h);
  CHECK(lines == Lines{"cut", "task unwound", "actor destroyed", "thread unwound"});
  CHECK_THROWS_WITH(main.get(), doctest::Contains("crashed"));
}

TEST_CASE("catching everything does not keep a crashed thread alive") {
  SeededLoop loop(1);
  const auto node = loop.add_node("node");
  int attempts = 0;
  SUBCASE("a few times") { attempts = 5; }
  SUBCASE("for ever") { attempts = -1; }
  auto thread = node->start_thread("stubborn", [&attempts] {
    while (attempts-- != 0) {
      try {
        this_thread::sleep_for(1h);
      } catch (...) {
      }
    }
  });
  loop.run_for(1s);
  node->crash();
  CHECK(thread.is_ready());
  CHECK_FALSE(loop.step());
}

TEST_CASE("each fiber has its own exceptions in flight") {
  struct WaitsWhileUnwinding {
    int& uncaught;
    ~WaitsWhileUnwinding() {
      Promise<void> never;
      never.future().wait_quietly(1s);
      uncaught = std::uncaught_exceptions();
    }
  };
  SeededLoop loop(1);
  const auto node = loop.add_node("node");
  std::vector<Future<void>> threads;
  std::vector<int> uncaught(5);
  for (std::size_t i = 0; i < uncaught.size(); ++i) {
    threads.push_back(node->start_thread("thrower", [&, i] {
      try {
        const WaitsWhileUnwinding waits{uncaught[i]};
        throw std::runtime_error(concat(i));
      } catch (...) {
        this_thread::take_time();
        throw;
      }
    }));
  }
  for (std::size_t i = 0; i < threads.size(); ++i) CHECK_THROWS_WITH(threads[i].get(), concat(i).c_str());
  CHECK(uncaught == std::vector(5, 1));
}

TEST_CASE("a wait that cannot end says who waits for what") {
  Promise<void> never;
  SeededLoop loop({.seed = 1, .step_limit = 10'000});
  loop.add_node("sleepy")->pause();
  const auto node = loop.add_node("worker");
  auto thread = node->start_thread("main", [&] { never.future().get("a reply from sleepy"); });
  std::string why = "nothing is left to run";
  Timer heartbeat;
  SUBCASE("in silence") {}
  SUBCASE("among heartbeats") {
    heartbeat = node->control_loop().every(10s, [] {});
    why = "3600 s of virtual time did not end it";
  }
  SUBCASE("in a livelock") {
    heartbeat = node->control_loop().every(1ns, [] {});
    why = "10000 steps did not end it";
  }
  const std::string report = concat(
      "the result: ", why, "\n  sleepy is paused\n  worker/main waits for a reply from sleepy since 0 s");
  CHECK_THROWS_WITH_AS(thread.wait("the result"), doctest::Contains(report.c_str()), Error);
}

TEST_CASE("log lines go to the simulation, which knows who is running") {
  SeededLoop loop(1);
  Lines lines;
  loop.capture_log(LogLevel::info, [&](LogLevel, std::string_view line) {
    lines.push_back(concat(loop.current_node()->name(), "/", loop.current_name(), ": ", line));
  });
  const auto log = [] {
    log_debug("too fine");
    log_info("two\nlines, ", 2);
  };
  loop.add_node("node")->start_thread("main", log).get();
  CHECK(lines == Lines{"node/main: two\\nlines, 2"});
}

TEST_CASE("a check after each step can end the run") {
  SeededLoop loop(1);
  int ticks = 0;
  const Timer timer = loop.loop().every(1s, [&] { ++ticks; });
  loop.after_each_step([&] {
    if (ticks == 3) throw std::runtime_error("three");
  });
  CHECK_THROWS_WITH(loop.run_for(1min), "three");
  CHECK(loop.now() == Instant{3s});
}

}  // namespace
}  // namespace iskra
