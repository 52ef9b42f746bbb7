#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

namespace iskra {

class BlockManager;

namespace detail {
class MemoryBudget;
}

/// A claim on the executor's memory budget, for heap that an operator allocates by itself. Claim before
/// allocating, and shrink after freeing. For one thread at a time.
///
/// Growing may write blocks to disk, so it may throw ErrorKind::io. Resizing takes a lock only when the
/// size leaves the step that is held already, so it is cheap enough for each batch of records.
class MemoryReservation {
 public:
  explicit MemoryReservation(BlockManager& blocks);
  MemoryReservation(MemoryReservation&& other) noexcept;
  MemoryReservation& operator=(MemoryReservation&& other) noexcept;
  ~MemoryReservation();

  std::size_t size() const noexcept { return size_; }

  /// The most that `try_resize` can grant: a task's fair share.
  std::size_t share() const noexcept;
  /// What `try_resize` grants whatever else is going on.
  std::size_t floor() const noexcept;

  /// Evicts blocks to make room. Returns false, with the size unchanged, past the fair share or if other
  /// operators hold the rest. Shrinking always succeeds.
  [[nodiscard]] bool try_resize(std::size_t bytes);

  /// Evicts what it can, and overdraws the budget for the rest.
  void resize(std::size_t bytes);

  /// For what cannot be spilled; it may take the whole budget. Past that it throws ErrorKind::limit, naming
  /// `what`, such as "the values of one key", and the memory setting in force.
  void resize_or_fail(std::size_t bytes, std::string_view what);

 private:
  std::shared_ptr<detail::MemoryBudget> budget_;
  std::size_t size_ = 0;
  std::size_t held_ = 0;
};

}  // namespace iskra
