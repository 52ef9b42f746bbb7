#include <doctest/doctest.h>

#include <iskra/actors/actor.hpp>
#include <iskra/actors/node.hpp>
#include <iskra/actors/seeded_loop.hpp>
#include <iskra/actors/this_thread.hpp>
#include <iskra/base/text.hpp>

#include <atomic>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

// Every test here runs on both loops.

namespace iskra {
namespace {

using namespace std::chrono_literals;

struct Threaded {
  Threaded() { set_log_level(LogLevel::off); }
  ~Threaded() {
    node->shut_down();
    set_log_level(LogLevel::warning);
  }
  std::shared_ptr<Node> node = make_threaded_node("node");
};

struct Seeded {
  SeededLoop loop{1};
  std::shared_ptr<Node> node = loop.add_node("node");
};

struct Add {
  std::unique_ptr<int> number;
};
struct Numbers {};
struct Fail {};

struct Collector : Actor {
  explicit Collector(std::vector<std::string>* life = nullptr) : life(life) {}
  ~Collector() override { note("destroyed"); }

  void on_start() override { note("started"); }
  void on_stop() override { note("stopped"); }
  void receive(Add add) { numbers.push_back(*add.number); }
  std::vector<int> receive(Numbers) const { return numbers; }
  void receive(Fail) { throw std::runtime_error("as asked"); }

  void note(const char* event) const {
    if (life) life->push_back(concat(name(), " ", event));
  }

  using Actor::after;
  using Actor::every;
  using Actor::watch;
  using Actor::when_ready;

  std::vector<std::string>* life;
  std::vector<int> numbers;
  Timer timer;
};

Add add(int number) { return {std::make_unique<int>(number)}; }

template <class T>
ErrorKind failure_of(Future<T> future) {
  try {
    future.get();
  } catch (const Error& error) {
    return error.kind();
  }
  throw std::logic_error("the future did not fail");
}

static_assert(Receives<Collector, Add> && !Receives<Collector, std::string>);

TEST_CASE_TEMPLATE("messages of each sender arrive in order", Kind, Threaded, Seeded) {
  Kind kind;
  Node& node = *kind.node;
  const auto collector = node.control_loop().spawn<Collector>("collector");
  constexpr int senders = 4;
  constexpr int each = 2000;
  std::vector<Future<void>> threads;
  threads.reserve(senders);
  for (int sender = 0; sender < senders; ++sender) {
    threads.push_back(node.start_thread("sender", [=] {
      for (int i = 0; i < each; ++i) collector.send(add(sender * each + i));
    }));
  }
  for (auto& thread : threads) thread.get();

  std::vector<int> seen(senders);
  int out_of_order = 0;
  for (const int number : collector.ask(Numbers{}).get()) {
    out_of_order += number % each != seen.at(static_cast<std::size_t>(number / each))++;
  }
  CHECK(out_of_order == 0);
  CHECK(seen == std::vector(senders, each));
}

TEST_CASE_TEMPLATE("an actor starts, stops after its messages, and then refuses more", Kind, Threaded,
                   Seeded) {
  std::vector<std::string> life;
  Kind kind;
  Node& node = *kind.node;
  const auto actor = node.user_loop().spawn<Collector>("a", &life);
  actor.send(add(1));
  auto before = actor.ask(Numbers{});
  actor.stop();
  auto after = actor.ask(Numbers{});
  actor.stopped().get();
  CHECK(life == std::vector<std::string>{"a started", "a stopped", "a destroyed"});
  CHECK(before.get() == std::vector{1});
  CHECK(failure_of(std::move(after)) == ErrorKind::stopped);
  CHECK_FALSE(actor.send(add(2)));
}

TEST_CASE_TEMPLATE("an exception fails an ask, but ends the actor after a send", Kind, Threaded, Seeded) {
  Kind kind;
  Node& node = *kind.node;
  const auto actor = node.user_loop().spawn<Collector>("failing");
  const auto watcher = node.control_loop().spawn<Collector>("watcher");
  CHECK_THROWS_WITH(actor.ask(Fail{}).get(), "as asked");
  CHECK(actor.ask(Numbers{}).get().empty());

  const auto watch = [&] {
    Promise<std::string> seen;
    auto reason = seen.future();
    watcher.post([actor, seen = std::move(seen)](Collector& self) mutable {
      self.watch(actor, [&self, seen = std::move(seen)](std::exception_ptr error) mutable {
        seen.set_value(Actor::current() == &self ? error_text(error) : "not on the watcher");
      });
    });
    return reason;
  };
  auto early = watch();
  actor.send(Fail{});
  CHECK(early.get() == "as asked");
  CHECK(watch().get() == "as asked");
}

TEST_CASE_TEMPLATE("a constructor's exception reaches the spawner", Kind, Threaded, Seeded) {
  struct Stillborn : Actor {
    Stillborn() {
      after(1ms, [] { FAIL("the timer of an actor that never lived"); }).detach();
      throw std::runtime_error("no");
    }
  };
  Kind kind;
  Node& node = *kind.node;
  CHECK_THROWS_WITH(node.control_loop().spawn<Stillborn>("stillborn"), "no");
  CHECK_THROWS_WITH(Collector(), "an actor must be created by Loop::spawn");
  this_thread::sleep_for(3ms);
}

TEST_CASE_TEMPLATE("timers fire by deadline, and cancelled ones never", Kind, Threaded, Seeded) {
  Kind kind;
  Node& node = *kind.node;
  const auto actor = node.control_loop().spawn<Collector>("timed");
  Promise<void> done;
  auto finished = done.future();
  const Instant start = node.now();
  actor.post([done = std::move(done)](Collector& self) mutable {
    self.after(0ms,
               [&self] {
                 self.numbers.push_back(1);
                 self.timer.cancel();
               })
        .detach();
    // It is already due, and in the mailbox, when the first one cancels it.
    self.timer = self.after(0ms, [&self] { self.numbers.push_back(-1); });
    static_cast<void>(self.after(1ms, [&self] { self.numbers.push_back(-2); }));
    self.after(Duration::max(), [&self] { self.numbers.push_back(-3); }).detach();
    self.after(2ms, [&self] { self.numbers.push_back(2); }).detach();
    self.after(5ms, [done = std::move(done)]() mutable { done.set_value(); }).detach();
  });
  finished.get();
  CHECK(node.now() - start >= 5ms);
  CHECK(actor.ask(Numbers{}).get() == std::vector{1, 2});
}

TEST_CASE_TEMPLATE("timers that are due together outlive an error, but not a stop", Kind, Threaded, Seeded) {
  struct Forgiving : Collector {
    void on_error(std::exception_ptr /*error*/) override {}
    using Actor::stop;
  };
  int fired = 0;
  Kind kind;
  Node& node = *kind.node;
  const auto actor = node.control_loop().spawn<Forgiving>("timed");
  actor.post([&fired](Forgiving& self) {
    for (int timer = 0; timer < 50; ++timer) {
      self.after(0ms,
                 [&fired, &self] {
                   if (++fired == 3) throw std::runtime_error("as planned");
                   if (fired == 20) self.stop();
                 })
          .detach();
    }
  });
  actor.stopped().get();
  CHECK(fired == 20);
}

TEST_CASE_TEMPLATE("a periodic timer runs until it cancels itself", Kind, Threaded, Seeded) {
  Kind kind;
  Node& node = *kind.node;
  const auto actor = node.control_loop().spawn<Collector>("ticking");
  Promise<void> done;
  auto finished = done.future();
  actor.post([done = std::move(done)](Collector& self) mutable {
    self.timer = self.every(1ms, [&self, done = std::move(done)]() mutable {
      self.numbers.push_back(0);
      if (self.numbers.size() < 3) return;
      self.timer.cancel();
      done.set_value();
    });
  });
  finished.get();
  this_thread::sleep_for(4ms);
  CHECK(actor.ask(Numbers{}).get().size() == 3);
  CHECK_THROWS_AS(static_cast<void>(node.control_loop().every(0ms, [] {})), Error);
}

TEST_CASE_TEMPLATE("a wait inside a handler throws at once and names the actor", Kind, Threaded, Seeded) {
  Kind kind;
  Node& node = *kind.node;
  const auto actor = node.control_loop().spawn<Collector>("impatient");
  auto result = actor.call([&](Collector&) { return actor.ask(Numbers{}).get("its own numbers"); });
  CHECK_THROWS_WITH(result.get(), doctest::Contains("impatient tried to wait for its own numbers"));
  CHECK(actor.call([](Collector&) { return ready_future<int>(4).get(); }).get() == 4);
  CHECK(actor.call([&](Collector&) { return Loop::current() == &node.control_loop(); }).get());
  CHECK(Loop::current() == nullptr);
}

TEST_CASE_TEMPLATE("an actor that keeps itself busy starves no other", Kind, Threaded, Seeded) {
  struct Spinner : Actor {
    void on_start() override { receive(0); }
    void receive(int turn) { self(this).send(turn + 1); }
  };
  Kind kind;
  Node& node = *kind.node;
  node.control_loop().spawn<Spinner>("spinner");
  CHECK(node.control_loop().spawn<Collector>("other").ask(Numbers{}).get().empty());
}

TEST_CASE_TEMPLATE("shutting down stops actors newest first, and references outlive it", Kind, Threaded,
                   Seeded) {
  std::vector<std::string> life;
  ActorRef<Collector> survivor;
  Timer timer;
  {
    Kind kind;
    Node& node = *kind.node;
    survivor = node.control_loop().spawn<Collector>("a", &life);
    survivor.ask(Numbers{}).get();
    node.control_loop().spawn<Collector>("b", &life).ask(Numbers{}).get();
    timer = node.control_loop().after(1h, [] {});
    life.clear();
    node.shut_down();
    CHECK(life == std::vector<std::string>{"b stopped", "b destroyed", "a stopped", "a destroyed"});
    CHECK(failure_of(node.user_loop().spawn<Collector>("late").ask(Numbers{})) == ErrorKind::stopped);
    CHECK(failure_of(node.start_thread("late", [] {})) == ErrorKind::stopped);
  }
  CHECK_FALSE(survivor.send(add(1)));
}

TEST_CASE_TEMPLATE("a handler may shut its own loop down", Kind, Threaded, Seeded) {
  Kind kind;
  Node& node = *kind.node;
  const std::shared_ptr<Loop> loop = node.isolated_loop("isolated");
  const auto actor = loop->spawn<Collector>("last");
  loop->post([] { throw std::runtime_error("is logged, and the loop goes on"); });
  loop->post([loop] { loop->shut_down(); });
  actor.stopped().get();
  CHECK_FALSE(actor.send(add(1)));
}

TEST_CASE_TEMPLATE("a pool runs as many tasks at once as it has threads", Kind, Threaded, Seeded) {
  Kind kind;
  Node& node = *kind.node;
  CHECK_THROWS_AS(node.task_pool("empty", 0), Error);
  Promise<void> gate;
  const SharedFuture<void> opened = gate.future().share();
  std::atomic<int> started = 0;
  std::atomic<int> with_own_slot = 0;
  const auto pool = node.task_pool("pool", 3);
  pool->run([] { throw std::runtime_error("is logged, and the thread goes on"); });
  for (int i = 0; i < 5; ++i) {
    pool->run([&] {
      int own = 0;
      detail::thread_slots().task = &own;
      ++started;
      opened.get();
      with_own_slot += std::exchange(detail::thread_slots().task, nullptr) == &own;
    });
  }
  while (started < 3) this_thread::sleep_for(1ms);
  auto closed = pool->close();
  CHECK_FALSE(closed.wait_for(30ms));
  gate.set_value();
  closed.get();
  CHECK(started == 3);
  CHECK(with_own_slot == 3);
}

TEST_CASE_TEMPLATE("destroying a pool waits for its running task", Kind, Threaded, Seeded) {
  Kind kind;
  Node& node = *kind.node;
  Promise<void> started;
  auto has_started = started.future();
  bool finished = false;
  auto pool = node.task_pool("pool", 1);
  pool->run([&] {
    started.set_value();
    this_thread::sleep_for(5ms);
    finished = true;
  });
  has_started.get();
  pool = nullptr;
  CHECK(finished);
}

int recurse(int depth) {
  volatile char frame[1024];
  frame[0] = 1;
  if (depth == 0) this_thread::sleep_for(1ms);
  return depth == 0 ? 0 : recurse(depth - 1) + frame[0];
}

TEST_CASE_TEMPLATE("a function on a larger stack may recurse, wait and throw", Kind, Threaded, Seeded) {
  Kind kind;
  Node& node = *kind.node;
  int depth = 0;
  auto thread = node.start_thread("deep", [&] {
    run_on_stack(std::size_t{256} << 20, [&] { depth = recurse(30'000); });
    run_on_stack(1, [] { throw std::runtime_error("from the other stack"); });
  });
  CHECK_THROWS_WITH(thread.get(), "from the other stack");
  CHECK(depth == 30'000);
}

}  // namespace
}  // namespace iskra
