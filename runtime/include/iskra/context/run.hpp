#pragma once

#include <iskra/config/conf.hpp>

#include <concepts>
#include <functional>
#include <type_traits>

namespace iskra {

class Context;

/// In a process that was started as an executor, serves tasks and exits. Elsewhere it returns at once.
/// run() calls it. A program that makes its own Context, such as a test, calls it first thing in main
/// to be able to use a master whose executors are processes.
void serve_if_executor();

namespace detail {
int run_application(int argc, char** argv, const Conf& conf, const std::function<int(Context&)>& body);
}

/// Runs `body` on the driver, with settings from `conf`, then from iskra-submit, and stops the context.
/// Returns what main should: the body's int if it returns one, else 0; or, after one message on stderr,
/// 1 if it threw and 128 plus the signal after SIGINT or SIGTERM.
/// Executors are this program too, so whatever main does before this call happens in each of them.
template <std::invocable<Context&> Body>
int run(int argc, char** argv, const Conf& conf, Body&& body) {
  return detail::run_application(argc, argv, conf, [&body](Context& context) -> int {
    if constexpr (std::is_void_v<std::invoke_result_t<Body&, Context&>>) {
      body(context);
      return 0;
    } else {
      static_assert(std::same_as<std::invoke_result_t<Body&, Context&>, int>,
                    "the body of iskra::run returns nothing, or an int exit status");
      return body(context);
    }
  });
}

template <std::invocable<Context&> Body>
int run(int argc, char** argv, Body&& body) {
  return run(argc, argv, Conf{}, body);
}

}  // namespace iskra
