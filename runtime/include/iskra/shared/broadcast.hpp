#pragma once

#include <iskra/codec/codec.hpp>
#include <iskra/shared/shared_value.hpp>

#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>

namespace iskra {

class Application;

/// A large, read-only value that each executor fetches and decodes once, however many tasks and jobs read
/// it. Pass it to a function as an extra argument; capturing it does not compile.
///
///     auto names = context.broadcast(load_names());
///     ids.map([](int id, const std::map<int, std::string>& names) { return names.at(id); }, names);
///
/// Copies share the value, which goes from every process with the driver's last copy. RDDs that use it
/// hold one. Any thread may read it.
template <class T>
class Broadcast {
 public:
  /// Holds nothing; reading it throws ErrorKind::invalid_argument.
  Broadcast() = default;

  /// In a task, the first read may wait for the driver.
  const T& value() const { return *static_cast<const T*>(detail::SharedValue::object(shared_, build)); }
  const T& operator*() const { return value(); }
  const T* operator->() const { return &value(); }
  operator const T&() const { return value(); }

 private:
  friend class Application;
  friend struct Codec<Broadcast>;

  Broadcast(std::shared_ptr<detail::Driver> driver, T value) {
    static_assert(!is_borrowed<T>, "a broadcast owns its value: use std::string, not std::string_view");
    if constexpr (check_record<T>()) {
      const auto owned = std::make_shared<T>(std::move(value));
      shared_ = std::make_shared<detail::SharedValue>(std::move(driver), encode(*owned), owned, owned.get());
    }
  }

  static std::shared_ptr<void> build(const Bytes& block) { return std::make_shared<T>(decode<T>(block)); }

  std::shared_ptr<detail::SharedValue> shared_;
};

template <class T>
struct Codec<Broadcast<T>> {
  static std::int64_t save(const Broadcast<T>& handle) { return detail::SharedValue::save(handle.shared_); }
  static Broadcast<T> load(std::int64_t id) {
    Broadcast<T> handle;
    handle.shared_ = detail::SharedValue::restore(id);
    return handle;
  }
};

}  // namespace iskra
