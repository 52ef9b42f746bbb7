#include "storage/memory_budget.hpp"

#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>

#include <malloc.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <exception>
#include <new>
#include <utility>

namespace iskra::detail {
namespace {

constexpr std::size_t smallest_floor = std::size_t{16} << 10;
constexpr std::size_t max_free_slabs = 1024;
constexpr std::size_t smallest_trim = std::size_t{8} << 20;

/// An eighth is left for what nobody counts: batches in flight, stacks and malloc's own waste.
std::size_t limit_of(const StorageSettings& settings) { return settings.memory_bytes / 8 * 7; }

/// A quarter of the limit is beyond the tasks' shares, so that blocks being read can stay in memory.
std::size_t share_of(const StorageSettings& settings) {
  const auto threads = static_cast<std::size_t>(std::max(settings.task_threads, 1));
  return std::max(limit_of(settings) / 4 * 3 / threads, smallest_floor);
}

/// Aligned to its size, so that one page fault brings it in whole.
char* map_slab() {
  constexpr std::size_t size = MemoryBudget::slab_bytes;
  void* mapped = mmap(nullptr, 2 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;  // NOLINT(performance-no-int-to-ptr)
  const std::size_t lead = size - reinterpret_cast<std::uintptr_t>(mapped) % size;
  char* slab = static_cast<char*>(mapped) + lead;
  munmap(mapped, lead);
  if (lead < size) munmap(slab + size, size - lead);
  madvise(slab, size, MADV_HUGEPAGE);
  return slab;
}

void unmap_slabs(const std::vector<char*>& slabs) {
  for (char* slab : slabs) munmap(slab, MemoryBudget::slab_bytes);
}

/// Has malloc keep up to 64 MiB of freed heap for each thread, so that a task's tables reuse the last one's
/// pages. glibc gets there by itself once it has seen a block of nearly 32 MiB freed, and unlike mallopt this
/// leaves in force whatever the user has set.
void keep_freed_heap() {
  [[maybe_unused]] static const bool is_done = [] {
    void* volatile block = std::malloc(std::size_t{31} << 20);
    std::free(block);
    return true;
  }();
}

}  // namespace

MemoryBudget::MemoryBudget(const StorageSettings& settings)
    : limit_(limit_of(settings)),
      share_(share_of(settings)),
      floor_(std::max(share_ / 16, smallest_floor)),
      setting_(concat(settings.memory_setting, " is ", settings.memory_bytes, " bytes")) {
  if (share_ >= std::size_t{512} << 20) keep_freed_heap();
}

MemoryBudget::~MemoryBudget() { unmap_slabs(free_slabs_); }

std::size_t MemoryBudget::used() const {
  const Lock lock(mutex_);
  return used_;
}

MemoryBudget::Claim MemoryBudget::claim_for(std::size_t total) const noexcept {
  if (total <= floor_) return Claim::overdraw;
  return total <= share_ ? Claim::fair : Claim::surplus;
}

bool MemoryBudget::take(std::size_t bytes, Claim claim) {
  Lock lock(mutex_);
  if (!make_room(lock, bytes, claim)) return false;
  used_ += bytes;
  return_idle_memory(lock);
  return true;
}

void MemoryBudget::note_taken(std::size_t bytes) noexcept {
  const Lock lock(mutex_);
  used_ += bytes;
}

void MemoryBudget::give_back(std::size_t bytes) noexcept {
  const Lock lock(mutex_);
  invariant(bytes <= used_, "more memory was given back than taken");
  used_ -= bytes;
  freed_heap_ += bytes;
}

char* MemoryBudget::take_slab(Claim claim) {
  Lock lock(mutex_);
  if (!make_room(lock, slab_bytes, claim)) return nullptr;
  used_ += slab_bytes;
  char* slab = nullptr;
  if (!free_slabs_.empty()) {
    slab = free_slabs_.back();
    free_slabs_.pop_back();
  }
  return_idle_memory(lock);
  if (slab == nullptr) slab = map_slab();
  if (slab == nullptr) {
    give_back(slab_bytes);
    throw std::bad_alloc();
  }
  return slab;
}

void MemoryBudget::give_back_slab(char* slab) noexcept {
  Lock lock(mutex_);
  used_ -= slab_bytes;
  if (free_slabs_.size() < max_free_slabs) return free_slabs_.push_back(slab);
  lock.unlock();
  munmap(slab, slab_bytes);
}

void MemoryBudget::note_reservation(std::size_t before, std::size_t after, const std::string_view* what) {
  if (before <= share_ && after <= share_) return;
  const Lock lock(mutex_);
  const std::size_t others = oversized_ - (before > share_ ? before : 0);
  if (what != nullptr && after > before && (after > limit_ || others > limit_ - after)) {
    throw Error(ErrorKind::limit,
                concat("no room in memory for ", *what, ": ", after, " bytes are needed and ",
                       limit_ - std::min(others, limit_), " can be had. ", setting_, "; raise it"));
  }
  oversized_ = others + (after > share_ ? after : 0);
}

void MemoryBudget::offer(const std::shared_ptr<Evictable>& holder, std::size_t bytes) {
  touch(*holder);
  const Lock lock(mutex_);
  enqueue(holder, bytes);
}

bool MemoryBudget::withdraw(Evictable& holder) noexcept {
  const Lock lock(mutex_);
  if (holder.queued_at_ == 0) return false;
  queue_.erase(std::exchange(holder.queued_at_, 0));
  evictable_ -= holder.queued_bytes_;
  return true;
}

void MemoryBudget::touch(Evictable& holder) noexcept {
  holder.last_use_.store(clock_.fetch_add(1, std::memory_order_relaxed) + 1, std::memory_order_relaxed);
}

void MemoryBudget::enqueue(const std::shared_ptr<Evictable>& holder, std::size_t bytes) {
  const std::uint64_t last_use = holder->last_use_.load(std::memory_order_relaxed);
  queue_.emplace_hint(queue_.end(), last_use, Offer{holder.get(), holder});
  holder->queued_at_ = last_use;
  holder->queued_bytes_ = bytes;
  evictable_ += bytes;
}

bool MemoryBudget::make_room(Lock& lock, std::size_t bytes, Claim claim) {
  for (;;) {
    const std::size_t pinned = used_ - std::min(evictable_, used_) + bytes;
    if (claim == Claim::surplus && pinned > limit_ / 3 * 2) return false;
    if (claim == Claim::fair && pinned > limit_) return false;
    if (used_ + bytes <= limit_) return true;
    if (!queue_.empty()) {
      evict_oldest(lock);
    } else if (evictions_running_ > 0) {
      // Never reached in a simulation, where an eviction does not suspend.
      eviction_ended_.wait(lock);
    } else {
      return claim == Claim::overdraw;
    }
  }
}

void MemoryBudget::evict_oldest(Lock& lock) {
  // A use only stamps its holder, without the lock. The queue catches up here.
  auto node = queue_.extract(queue_.begin());
  Evictable& oldest = *node.mapped().holder;
  if (const std::uint64_t last_use = oldest.last_use_.load(std::memory_order_relaxed);
      last_use != node.key()) {
    oldest.queued_at_ = node.key() = last_use;
    queue_.insert(std::move(node));
    return;
  }

  const std::size_t bytes = oldest.queued_bytes_;
  oldest.queued_at_ = 0;
  std::shared_ptr<Evictable> victim = node.mapped().owner.lock();
  ++evictions_running_;
  lock.unlock();

  std::exception_ptr failure;
  try {
    if (victim) victim->evict(victim);
  } catch (...) {
    failure = std::current_exception();
  }
  if (failure) offer(victim, bytes);
  victim.reset();

  lock.lock();
  evictable_ -= bytes;
  --evictions_running_;
  eviction_ended_.notify_all();
  if (failure) std::rethrow_exception(failure);
}

/// Free slabs and freed heap are still resident, so they go back to the system when others need their room.
void MemoryBudget::return_idle_memory(Lock& lock) {
  std::vector<char*> surplus;
  while (!free_slabs_.empty() && used_ + free_slabs_.size() * slab_bytes > limit_) {
    surplus.push_back(free_slabs_.back());
    free_slabs_.pop_back();
  }
  const bool trim = freed_heap_ > std::max(limit_ / 8, smallest_trim) &&
                    used_ + free_slabs_.size() * slab_bytes + freed_heap_ > limit_;
  if (trim) freed_heap_ = 0;
  lock.unlock();

  unmap_slabs(surplus);
  if (trim) malloc_trim(0);
}

}  // namespace iskra::detail
