#pragma once

#include <iskra/codec/codec.hpp>

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace iskra {

class Application;

/// How an accumulator combines. `Value{}` is the empty total unless there is a `static Value zero()`. Tasks
/// end in any order, so the order of merges should not matter.
///
///     struct Longest {
///       using Value = std::size_t;
///       static void add(Value& total, std::string_view line) { total = std::max(total, line.size()); }
///       static void merge(Value& total, Value part) { total = std::max(total, part); }
///     };
template <class Kind>
concept AccumulatorKind = requires(typename Kind::Value& total) {
  Kind::merge(total, std::move(total));
};

/// A kind, or a number type, which stands for its Sum.
template <class T>
concept Accumulable = AccumulatorKind<T> || std::is_arithmetic_v<T>;

template <class T>
struct Sum {
  using Value = T;
  static void add(T& total, const T& part) { total += part; }
  static void merge(T& total, const T& part) { total += part; }
};

/// Keeps every element. Those of one task stay in order.
template <class T>
struct Collection {
  using Value = std::vector<T>;

  template <class Element>
  requires std::constructible_from<T, Element>
  static void add(Value& total, Element&& element) { total.emplace_back(std::forward<Element>(element)); }

  static void merge(Value& total, Value part) {
    total.insert(total.end(), std::make_move_iterator(part.begin()), std::make_move_iterator(part.end()));
  }
};

namespace detail {

class Driver;

/// A total without its type: the driver's, or one task's part of it.
class Total {
 public:
  virtual ~Total() = default;
  virtual Bytes save() const = 0;
  virtual void merge(const Bytes& part) = 0;
};

template <class Kind>
struct TotalOf final : Total {
  using Value = typename Kind::Value;

  static Value zero() {
    if constexpr (requires { Kind::zero(); }) {
      return Kind::zero();
    } else {
      return Value{};
    }
  }
  static std::unique_ptr<Total> make() { return std::make_unique<TotalOf>(); }

  Bytes save() const override { return encode(value); }
  void merge(const Bytes& part) override { Kind::merge(value, decode<Value>(part)); }

  Value value = zero();
};

using MakeTotal = std::unique_ptr<Total>();

std::int64_t register_accumulator(Driver& driver, std::string name, std::unique_ptr<Total> total);

/// The parts that this thread's task used last, so that adding for each record takes no call. It stays empty
/// in a simulation, whose tasks share a thread.
struct RecentTotals {
  struct Entry {
    std::int64_t id = -1;
    Total* part = nullptr;
  };

  Entry& entry_for(std::int64_t id) noexcept {
    return entries[static_cast<std::size_t>(id) % entries.size()];
  }

  std::array<Entry, 8> entries;
};
inline constinit thread_local RecentTotals recent_totals;

/// The running task's part, or null outside a task.
Total* task_total(std::int64_t id, MakeTotal* make);

/// Calls `use` with the driver's total, under its lock.
void use_driver_total(std::int64_t id, const std::function<void(Total&)>& use);

}  // namespace detail

/// A total that tasks add to and the driver reads. It is a plain id, which lambdas may capture, and lasts
/// as long as its context. Any thread may use it.
///
/// What a task adds counts once the task has succeeded. In an action's own stage that is exactly once. An
/// earlier stage that runs again, after a failure, adds again.
template <Accumulable KindOrNumber>
class Accumulator {
  using Kind = std::conditional_t<AccumulatorKind<KindOrNumber>, KindOrNumber, Sum<KindOrNumber>>;
  using Total = detail::TotalOf<Kind>;

 public:
  using Value = typename Kind::Value;

  /// Refers to nothing.
  constexpr Accumulator() = default;

  /// In a task, takes no lock and sends no message.
  template <class Input>
  requires requires(Value& total, Input&& input) { Kind::add(total, std::forward<Input>(input)); }
  void add(Input&& input) const {
    if (const auto& recent = detail::recent_totals.entry_for(id_); recent.id == id_) [[likely]] {
      return add_to(*recent.part, std::forward<Input>(input));
    }
    if constexpr (std::is_arithmetic_v<KindOrNumber>) {
      find_and_add<Value>(id_, static_cast<Value>(input));
    } else {
      find_and_add<Input&&>(id_, std::forward<Input>(input));
    }
  }

  /// These throw ErrorKind::invalid_argument in a task, and ErrorKind::stopped once the context is destroyed.
  Value value() const {
    Value copy{};
    detail::use_driver_total(id_, [&copy](detail::Total& total) { copy = value_of(total); });
    return copy;
  }
  void reset() const {
    detail::use_driver_total(id_, [](detail::Total& total) { value_of(total) = Total::zero(); });
  }

 private:
  friend class Application;
  friend struct Codec<Accumulator>;

  Accumulator(detail::Driver& driver, std::string name) {
    static_assert(!is_borrowed<Value>,
                  "an accumulator owns its value: use std::string, not std::string_view");
    if constexpr (check_record<Value>())
      id_ = detail::register_accumulator(driver, std::move(name), Total::make());
  }

  static Value& value_of(detail::Total& total) noexcept { return static_cast<Total&>(total).value; }

  template <class Input>
  static void add_to(detail::Total& total, Input&& input) {
    if constexpr (std::is_arithmetic_v<KindOrNumber>) {
      Kind::add(value_of(total), static_cast<Value>(input));
    } else {
      Kind::add(value_of(total), std::forward<Input>(input));
    }
  }

  template <class Input>
  [[gnu::noinline]] static void find_and_add(std::int64_t id, Input input) {
    const auto add = [&input](detail::Total& total) { add_to(total, std::forward<Input>(input)); };
    if (detail::Total* part = detail::task_total(id, Total::make)) return add(*part);
    detail::use_driver_total(id, add);
  }

  std::int64_t id_ = 0;
};

template <class Kind>
struct Codec<Accumulator<Kind>> {
  static std::int64_t save(const Accumulator<Kind>& accumulator) { return accumulator.id_; }
  static Accumulator<Kind> load(std::int64_t id) {
    Accumulator<Kind> accumulator;
    accumulator.id_ = id;
    return accumulator;
  }
};

}  // namespace iskra
