#include <doctest/doctest.h>

#include <iskra/actors/future.hpp>
#include <iskra/actors/node.hpp>
#include <iskra/base/text.hpp>
#include <iskra/base/unique_function.hpp>

#include <array>
#include <atomic>
#include <memory>
#include <stdexcept>
#include <vector>

namespace iskra {
namespace {

using namespace std::chrono_literals;

TEST_CASE("the first result counts, and can be taken once") {
  Promise<std::unique_ptr<int>> promise;
  auto future = promise.future();
  CHECK_FALSE(future.wait_for(1ms));
  promise.set_value(std::make_unique<int>(1));
  promise.set_value(std::make_unique<int>(2));
  promise.set_error(std::runtime_error("late"));
  CHECK(*future.get() == 1);
  CHECK_THROWS_WITH(future.get(), doctest::Contains("result was taken"));
}

TEST_CASE("a promise that is dropped or replaced fails its future") {
  auto orphan = Promise<int>().future();
  CHECK_THROWS_WITH_AS(orphan.get(), doctest::Contains("stopped"), Error);
  Promise<int> promise;
  auto first = promise.future();
  promise = Promise<int>();
  CHECK(first.error() != nullptr);
}

TEST_CASE("then passes values and exceptions along") {
  Promise<int> promise;
  auto text = promise.future().then([](int n) { return n + 1; }).then([](int n) { return concat(n); });
  promise.set_value(1);
  CHECK(text.get() == "2");

  bool ran = false;
  auto skipped = failed_future<void>(std::runtime_error("early")).then([&] { ran = true; });
  CHECK_THROWS_WITH(skipped.get(), "early");
  CHECK_FALSE(ran);
  CHECK_THROWS_WITH(ready_future().then([] { throw std::runtime_error("inside"); }).get(), "inside");
}

TEST_CASE("callbacks run in the order they were added") {
  Promise<int> promise;
  const SharedFuture<int> shared = promise.future().share();
  std::vector<int> order;
  for (int i = 0; i < 3; ++i)
    shared.on_ready([&, i](SharedFuture<int> ready) { order.push_back(ready.get() + i); });
  promise.set_value(10);
  CHECK(order == std::vector{10, 11, 12});
}

TEST_CASE("a callback runs exactly once when it races with the result") {
  const auto node = make_threaded_node("node");
  std::atomic<int> sum = 0;
  for (int i = 0; i < 2000; ++i) {
    Promise<int> promise;
    auto future = promise.future();
    node->control_loop().post([promise = std::move(promise)]() mutable { promise.set_value(1); });
    future.then([&](int one) { sum += one; }).get();
  }
  CHECK(sum == 2000);
}

TEST_CASE("a unique function destroys small and large captures once") {
  const auto counted = std::make_shared<int>(7);
  UniqueFunction<int()> small = [counted] { return *counted; };
  UniqueFunction<int()> large = [counted, padding = std::array<int, 64>{1}] { return *counted + padding[0]; };
  std::swap(small, large);
  CHECK(small() == 8);
  CHECK(large() == 7);
  CHECK(counted.use_count() == 3);
  small = std::move(large);
  CHECK(counted.use_count() == 2);
  small = nullptr;
  CHECK(counted.use_count() == 1);
}

TEST_CASE("text is joined, and kept on one line") {
  CHECK(concat("task ", 3, ' ', 0.25, " took ", 1500ms, ", ", 20ms, " or ", 1500ns) ==
        "task 3 0.25 took 1.5 s, 20 ms or 1.5 us");
  CHECK(one_line("a\nb\t\x1b[31m") == "a\\nb\\t\\x1b[31m");
  CHECK(error_text(std::make_exception_ptr(7)) == "an exception that is not a std::exception");
}

}  // namespace
}  // namespace iskra
