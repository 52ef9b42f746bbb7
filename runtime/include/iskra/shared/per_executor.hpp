#pragma once

#include <iskra/rdd/function.hpp>
#include <iskra/shared/shared_value.hpp>

#include <concepts>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>

namespace iskra {
namespace detail {

class ObjectFactory {
 public:
  virtual ~ObjectFactory() = default;
  virtual std::shared_ptr<void> make() const = 0;
};

template <class Function>
struct ObjectFactoryOf final : ObjectFactory {
  using Object = std::remove_cvref_t<std::invoke_result_t<const Function&>>;

  // Not make_shared, which would need an object that can be moved.
  std::shared_ptr<void> make() const override { return std::shared_ptr<Object>(new Object(state())); }

  Function state;
};

std::shared_ptr<void> build_per_executor(const Bytes& factory);

}  // namespace detail

/// An object that is costly to build and cannot be sent, such as a loaded model or a pool of connections.
/// Each executor builds its own when a task first uses it. Pass it to a function as an extra argument.
///
///     auto model = context.per_executor([](const std::string& path) { return Model(path); }, path);
///     texts.map([](std::string_view text, const Model& model) { return model.score(text); }, model);
///
/// An executor's tasks use the object at the same time. What the factory throws fails the task, and the next
/// use tries again. The objects are destroyed after the driver's last copy, or when the application stops.
template <class T>
class PerExecutor {
 public:
  /// Holds nothing; using it throws ErrorKind::invalid_argument.
  PerExecutor() = default;
  explicit PerExecutor(std::shared_ptr<detail::SharedValue> shared) noexcept : shared_(std::move(shared)) {}

  /// Throws ErrorKind::invalid_argument outside a task.
  T& value() const {
    return *static_cast<T*>(detail::SharedValue::object(shared_, detail::build_per_executor));
  }
  T& operator*() const { return value(); }
  T* operator->() const { return &value(); }
  operator T&() const { return value(); }

 private:
  friend struct Codec<PerExecutor>;

  std::shared_ptr<detail::SharedValue> shared_;
};

template <class T>
struct Codec<PerExecutor<T>> {
  static std::int64_t save(const PerExecutor<T>& handle) { return detail::SharedValue::save(handle.shared_); }
  static PerExecutor<T> load(std::int64_t id) { return PerExecutor<T>(detail::SharedValue::restore(id)); }
};

namespace detail {

template <class Function>
auto make_per_executor(std::shared_ptr<Driver> driver, Function factory) {
  static_assert(std::invocable<const Function&>,
                "the factory of per_executor must accept the arguments that follow it, as const references");
  using Factory = ObjectFactoryOf<Function>;
  const Bytes shipped = ship_object<ObjectFactory, Factory>(factory);
  // The driver keeps the arguments, since they may own broadcasts.
  return PerExecutor<typename Factory::Object>(std::make_shared<SharedValue>(
      std::move(driver), shipped, std::make_shared<Function>(std::move(factory)), nullptr));
}

}  // namespace detail
}  // namespace iskra
