#pragma once

#include <iskra/base/bytes.hpp>

#include <atomic>
#include <cstdint>
#include <memory>

namespace iskra::detail {

class Driver;

/// What the copies of a Broadcast or a PerExecutor share. On the driver it owns a shared block. On an
/// executor it names that block, and finds the object that was made from it.
class SharedValue {
 public:
  using Build = std::shared_ptr<void>(const Bytes& block);

  /// Publishes `block` until it is destroyed. `owned` lives as long; `object` is the driver's own, if any.
  SharedValue(std::shared_ptr<Driver> driver, const Bytes& block, std::shared_ptr<void> owned, void* object);
  explicit SharedValue(std::int64_t id) noexcept : id_(id) {}
  SharedValue(const SharedValue&) = delete;
  SharedValue& operator=(const SharedValue&) = delete;
  ~SharedValue();

  /// The first use on an executor fetches the block and builds the object, while other tasks wait.
  static void* object(const std::shared_ptr<SharedValue>& value, Build* build) {
    void* object = value ? value->object_.load(std::memory_order_acquire) : nullptr;
    return object != nullptr ? object : load(value.get(), build);
  }

  static std::int64_t save(const std::shared_ptr<SharedValue>& value) noexcept {
    return value ? value->id_ : no_id;
  }
  static std::shared_ptr<SharedValue> restore(std::int64_t id);

 private:
  static constexpr std::int64_t no_id = -1;

  static void* load(SharedValue* value, Build* build);

  std::shared_ptr<Driver> driver_;
  std::int64_t id_;
  std::shared_ptr<void> owned_;
  std::atomic<bool> has_loader_ = false;
  std::atomic<void*> object_ = nullptr;
};

}  // namespace iskra::detail
