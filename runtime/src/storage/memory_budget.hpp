#pragma once

#include <iskra/storage/settings.hpp>

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace iskra::detail {

/// Something that can give its memory back on demand.
class Evictable {
 public:
  /// Called with no lock held. `self` is the budget's own reference.
  virtual void evict(const std::shared_ptr<Evictable>& self) = 0;

 protected:
  ~Evictable() = default;

 private:
  friend class MemoryBudget;

  std::atomic<std::uint64_t> last_use_ = 0;
  std::uint64_t queued_at_ = 0;  ///< Its key in the budget's queue, or 0.
  std::size_t queued_bytes_ = 0;
};

/// The one account of a BlockManager's memory. Thread-safe.
///
/// Taking memory evicts on the caller's thread, so it may throw what a write to disk throws.
class MemoryBudget {
 public:
  static constexpr std::size_t slab_bytes = std::size_t{2} << 20;

  explicit MemoryBudget(const StorageSettings& settings);
  MemoryBudget(const MemoryBudget&) = delete;
  MemoryBudget& operator=(const MemoryBudget&) = delete;
  ~MemoryBudget();

  std::size_t limit() const noexcept { return limit_; }
  std::size_t share() const noexcept { return share_; }
  std::size_t floor() const noexcept { return floor_; }
  std::size_t used() const;

  /// How much an attempt to take memory may ask of others.
  enum class Claim : std::uint8_t {
    surplus,   ///< Only while most of the budget is free or could be evicted.
    fair,      ///< If evicting makes room.
    overdraw,  ///< Always.
  };

  /// The claim that one holder has when it grows to `total` bytes.
  Claim claim_for(std::size_t total) const noexcept;

  /// For bytes that the caller gets from malloc.
  bool take(std::size_t bytes, Claim claim);
  void note_taken(std::size_t bytes) noexcept;
  void give_back(std::size_t bytes) noexcept;

  /// Null if refused.
  char* take_slab(Claim claim);
  void give_back_slab(char* slab) noexcept;

  /// Notes that a reservation goes from `before` to `after` bytes. If `what` is given and the reservations
  /// above a share would not fit together, it throws ErrorKind::limit instead.
  void note_reservation(std::size_t before, std::size_t after, const std::string_view* what);

  /// `bytes` of what has been taken would come back if `holder` were evicted.
  void offer(const std::shared_ptr<Evictable>& holder, std::size_t bytes);
  /// False if it was not on offer.
  bool withdraw(Evictable& holder) noexcept;
  void touch(Evictable& holder) noexcept;

 private:
  using Lock = std::unique_lock<std::mutex>;

  struct Offer {
    Evictable* holder;
    std::weak_ptr<Evictable> owner;
  };

  bool make_room(Lock& lock, std::size_t bytes, Claim claim);
  void evict_oldest(Lock& lock);
  void enqueue(const std::shared_ptr<Evictable>& holder, std::size_t bytes);
  void return_idle_memory(Lock& lock);

  const std::size_t limit_;
  const std::size_t share_;
  const std::size_t floor_;
  const std::string setting_;
  std::atomic<std::uint64_t> clock_ = 0;

  mutable std::mutex mutex_;
  std::condition_variable eviction_ended_;
  std::size_t used_ = 0;
  std::size_t evictable_ = 0;
  std::size_t oversized_ = 0;
  std::size_t freed_heap_ = 0;
  int evictions_running_ = 0;
  std::map<std::uint64_t, Offer> queue_;
  std::vector<char*> free_slabs_;
};

/// Heap that cannot be refused, such as an index or a buffer, counted for as long as this lives.
class MemoryCharge {
 public:
  explicit MemoryCharge(MemoryBudget& budget) noexcept : budget_(budget) {}
  MemoryCharge(const MemoryCharge&) = delete;
  MemoryCharge& operator=(const MemoryCharge&) = delete;
  ~MemoryCharge() { set_quietly(0); }

  std::size_t bytes() const noexcept { return bytes_; }

  /// Growing evicts others.
  void set(std::size_t bytes) {
    if (bytes <= bytes_) return set_quietly(bytes);
    budget_.take(bytes - bytes_, MemoryBudget::Claim::overdraw);
    bytes_ = bytes;
  }

  /// Growing evicts nothing, for a caller that is evicting already.
  void set_quietly(std::size_t bytes) noexcept {
    if (bytes > bytes_) budget_.note_taken(bytes - bytes_);
    if (bytes < bytes_) budget_.give_back(bytes_ - bytes);
    bytes_ = bytes;
  }

 private:
  MemoryBudget& budget_;
  std::size_t bytes_ = 0;
};

}  // namespace iskra::detail
