#pragma once

#include <iskra/shared/accumulator.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace iskra::detail {

/// The totals of one driver. An Accumulator holds no pointer, so it finds them by its id among the
/// process's live registries. Thread-safe.
class AccumulatorRegistry {
 public:
  /// `seed` picks the range of ids, so that one context's accumulator is not taken for another's.
  static std::shared_ptr<AccumulatorRegistry> create(std::uint64_t seed);

  /// Null if the accumulator's driver is gone, or is in another process.
  static std::shared_ptr<AccumulatorRegistry> of(std::int64_t id);

  /// Ids rise from this one, which differs from run to run.
  std::int64_t first_id() const noexcept { return first_id_; }

  std::int64_t add(std::string name, std::unique_ptr<Total> total);
  void use(std::int64_t id, const std::function<void(Total&)>& function);

  /// What the accumulator's kind throws comes out with the accumulator's name.
  void merge(std::int64_t id, const Bytes& part);

 private:
  struct Entry {
    std::string name;
    std::unique_ptr<Total> total;
  };

  explicit AccumulatorRegistry(std::int64_t first_id) : first_id_(first_id) {}

  Entry& entry(std::int64_t id);

  const std::int64_t first_id_;
  const std::thread::id creator_ = std::this_thread::get_id();
  std::mutex mutex_;
  std::vector<Entry> entries_;
};

}  // namespace iskra::detail
