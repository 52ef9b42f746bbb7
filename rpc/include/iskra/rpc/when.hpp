#pragma once

// Waiting for several futures at once. These consume their arguments, never wait themselves, and work on any
// thread. None cancels the work behind a future that no longer matters.

#include <iskra/actors/future.hpp>
#include <iskra/rpc/coroutine.hpp>

#include <atomic>
#include <cstddef>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace iskra {

namespace detail {

/// Gathers ready futures, and sets the promise at the first error or else after the last one.
template <class Result, class Parts>
struct Gathering {
  explicit Gathering(Parts empty, std::size_t count) : parts(std::move(empty)), missing(count) {}

  template <class T, class Finish>
  void arrive(Future<T>& place, Future<T> ready, Finish finish) {
    if (const auto error = ready.error()) {
      if (!has_failed.exchange(true)) promise.set_error(error);
      return;
    }
    place = std::move(ready);
    if (--missing == 0) promise.set_from([&] { return finish(parts); });
  }

  Parts parts;
  Promise<Result> promise;
  std::atomic<std::size_t> missing;
  std::atomic<bool> has_failed{false};
};

template <class T>
ReplyMessage<T> value_of(Future<T>& ready) {
  if constexpr (std::is_void_v<T>) {
    return {};
  } else {
    return ready.get();
  }
}

template <class F>
concept AnyFuture = std::is_base_of_v<Future<typename F::Value>, F>;

}  // namespace detail

/// The values in the order of `futures`, or the first error to arrive. Of `Future<void>`s, a `Future<void>`.
template <class T>
auto when_all(std::vector<Future<T>> futures) {
  using Parts = std::vector<Future<T>>;
  using Values = std::vector<detail::ReplyMessage<T>>;
  using Result = std::conditional_t<std::is_void_v<T>, void, Values>;
  if (futures.empty()) return ready_future<Result>();

  const auto finish = [](Parts& parts) {
    Values values;
    values.reserve(parts.size());
    for (Future<T>& part : parts) values.push_back(detail::value_of(part));
    return static_cast<Result>(std::move(values));
  };
  const auto all = std::make_shared<detail::Gathering<Result, Parts>>(Parts(futures.size()), futures.size());
  Future<Result> result = all->promise.future();
  for (std::size_t index = 0; index < futures.size(); ++index) {
    futures[index].on_ready(
        [all, index, finish](Future<T> ready) { all->arrive(all->parts[index], std::move(ready), finish); });
  }
  return result;
}

/// The same for futures of different types: a tuple, with `std::monostate` for `void`.
template <detail::AnyFuture... Futures>
requires(sizeof...(Futures) > 0) auto when_all(Futures... futures) {
  using Parts = std::tuple<Future<typename Futures::Value>...>;
  using Result = std::tuple<detail::ReplyMessage<typename Futures::Value>...>;
  const auto finish = [](Parts& parts) {
    return std::apply([](auto&... part) { return Result(detail::value_of(part)...); }, parts);
  };
  const auto all = std::make_shared<detail::Gathering<Result, Parts>>(Parts(), sizeof...(Futures));
  Future<Result> result = all->promise.future();
  const auto watch = [&]<class T>(Future<T>& future, Future<T>& place) {
    future.on_ready([all, &place, finish](Future<T> ready) { all->arrive(place, std::move(ready), finish); });
  };
  std::apply([&](auto&... place) { (watch(futures, place), ...); }, all->parts);
  return detail::MarkedIf<Future<Result>, (detail::needs_name<Futures> || ...)>(std::move(result));
}

/// The first future to end.
template <class T>
struct FirstReady {
  std::size_t index = 0;
  Future<T> result;  ///< Ready, with a value or an error.
};

/// Throws `invalid_argument` if there are no futures.
template <class T>
Future<FirstReady<T>> when_any(std::vector<Future<T>> futures) {
  if (futures.empty()) throw Error(ErrorKind::invalid_argument, "when_any needs at least one future");
  struct Race {
    Promise<FirstReady<T>> promise;
    std::atomic<bool> is_won{false};
  };
  const auto race = std::make_shared<Race>();
  Future<FirstReady<T>> first = race->promise.future();
  for (std::size_t index = 0; index < futures.size(); ++index) {
    futures[index].on_ready([race, index](Future<T> ready) {
      if (!race->is_won.exchange(true)) race->promise.set_value(FirstReady<T>{index, std::move(ready)});
    });
  }
  return first;
}

}  // namespace iskra
