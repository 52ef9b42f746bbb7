#pragma once

#include <doctest/doctest.h>
#include <iskra/context/context.hpp>
#include <iskra/executor/task_context.hpp>

#include <atomic>
#include <chrono>
#include <numeric>
#include <optional>
#include <string>
#include <thread>
#include <vector>

namespace iskra::test {

inline Conf master(const std::string& name) { return {{"spark.master", name}, {"spark.log.level", "ERROR"}}; }

/// 0, 1, 2 and so on.
inline Rdd<int> numbers(Context& context, int count, int partitions) {
  std::vector<int> values(static_cast<std::size_t>(count));
  std::iota(values.begin(), values.end(), 0);
  return context.parallelize(values, partitions);
}

template <class Action>
Error error_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error;
  }
  FAIL("no iskra::Error was thrown");
  return {ErrorKind::invalid_argument, ""};
}

inline doctest::String text_of(const Error& error) { return error.what(); }

[[noreturn]] inline void wait_until_cancelled() {
  while (true) {
    TaskContext::current().check_cancelled();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace iskra::test
