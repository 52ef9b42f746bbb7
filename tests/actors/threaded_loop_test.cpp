#include <doctest/doctest.h>

#include <iskra/actors/actor.hpp>
#include <iskra/actors/node.hpp>
#include <iskra/actors/this_thread.hpp>

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>

namespace iskra {
namespace {

using namespace std::chrono_literals;

/// Stands for a socket library: `arrive` is data from outside.
class OneSocket final : public Poller {
 public:
  void arrive(UniqueFunction<void()> handler) {
    const std::lock_guard lock(mutex_);
    handler_ = std::move(handler);
    changed_.notify_all();
  }

  bool poll() override {
    ++calls;
    std::unique_lock lock(mutex_);
    const UniqueFunction<void()> handler = std::move(handler_);
    lock.unlock();
    if (handler) handler();
    return static_cast<bool>(handler);
  }

  void wait(std::optional<Duration> timeout) override {
    std::unique_lock lock(mutex_);
    sleeps_for_ever = !timeout;
    changed_.wait_for(lock, timeout.value_or(1h), [this] { return woken_ || handler_; });
    woken_ = sleeps_for_ever = false;
    lock.unlock();
    poll();
  }

  void wake() override {
    const std::lock_guard lock(mutex_);
    woken_ = true;
    changed_.notify_all();
  }

  std::atomic<int> calls = 0;
  std::atomic<bool> sleeps_for_ever = false;

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  UniqueFunction<void()> handler_;
  bool woken_ = false;
};

struct Echo : Actor {
  int receive(int number) { return number; }
};

Future<Loop*> loop_of_arrival(OneSocket& socket) {
  Promise<Loop*> promise;
  auto future = promise.future();
  socket.arrive([promise = std::move(promise)]() mutable { promise.set_value(Loop::current()); });
  return future;
}

TEST_CASE("an idle loop sleeps in its poller, and messages, timers and I/O wake it") {
  const auto node = make_threaded_node("node");
  Loop& loop = node->control_loop();
  const auto socket = std::make_shared<OneSocket>();
  loop.set_poller(socket);
  const auto fall_asleep = [&] {
    while (!socket->sleeps_for_ever) this_thread::sleep_for(1ms);
  };

  fall_asleep();
  const int calls = socket->calls;
  this_thread::sleep_for(20ms);
  CHECK(socket->calls == calls);

  CHECK(loop.spawn<Echo>("echo").ask(1).get() == 1);
  fall_asleep();
  CHECK(loop_of_arrival(*socket).get() == &loop);
  fall_asleep();
  Promise<void> fired;
  auto has_fired = fired.future();
  const Timer timer = loop.after(1ms, [fired = std::move(fired)]() mutable { fired.set_value(); });
  has_fired.get();

  node->shut_down();
  CHECK(socket.use_count() == 1);
}

TEST_CASE("a loop that never idles still does I/O and fires timers") {
  struct Restless : Actor {
    void on_start() override { receive(0); }
    void receive(int turn) { self(this).send(turn); }
  };
  const auto node = make_threaded_node("node");
  Loop& loop = node->control_loop();
  const auto socket = std::make_shared<OneSocket>();
  loop.set_poller(socket);
  const auto restless = loop.spawn<Restless>("restless");
  CHECK(loop_of_arrival(*socket).get() == &loop);
  const Timer timer = loop.after(1ms, [restless] { restless.stop(); });
  restless.stopped().get();
}

TEST_CASE("a blocked user loop does not delay the control loop") {
  const auto node = make_threaded_node("node");
  const auto release = std::make_shared<std::atomic<bool>>(false);
  node->user_loop().post([release] { release->wait(false); });
  CHECK(node->control_loop().spawn<Echo>("echo").ask(2).get() == 2);
  *release = true;
  release->notify_all();
}

TEST_CASE("every ask ends when senders race with a shutdown") {
  for (int round = 0; round < 30; ++round) {
    const auto senders = make_threaded_node("senders");
    auto node = make_threaded_node("node");
    const auto echo = node->control_loop().spawn<Echo>("echo");
    const auto ask_for_ever = [echo] {
      while (true) echo.ask(1).get();
    };
    auto first = senders->start_thread("first", ask_for_ever);
    auto second = senders->start_thread("second", ask_for_ever);
    echo.ask(1).get();
    node = nullptr;
    CHECK_THROWS_AS(first.get(), Error);
    CHECK_THROWS_AS(second.get(), Error);
  }
}

TEST_CASE("a handler may drop the last reference to its node") {
  auto node = make_threaded_node("node");
  Loop& loop = node->control_loop();
  const auto echo = loop.spawn<Echo>("echo");
  echo.post([node = std::move(node)](Echo&) mutable { node = nullptr; });
  CHECK_NOTHROW(echo.stopped().get());
}

}  // namespace
}  // namespace iskra
