#pragma once

#include "storage/memory_budget.hpp"

#include <cstddef>
#include <span>
#include <vector>

namespace iskra::detail {

/// The memory of one block, taken from the budget in chunks and given back all at once. Chunks start small
/// and double until they are pooled slabs.
class Arena {
 public:
  explicit Arena(MemoryBudget& budget) noexcept : budget_(&budget) {}
  Arena(Arena&& other) noexcept : Arena(*other.budget_) { swap(other); }
  Arena& operator=(Arena&&) = delete;
  ~Arena() { clear(); }

  std::size_t held() const noexcept { return held_; }

  /// At least `least` bytes, and up to `wanted`. Empty if the budget refuses, which it never does to an
  /// empty arena.
  std::span<char> allocate(std::size_t least, std::size_t wanted);

  /// A chunk of its own, or null if the budget refuses.
  char* allocate_exactly(std::size_t bytes, MemoryBudget::Claim claim);

  /// Takes back the unused tail of an allocation, if it is the latest, so that the next one starts there.
  void take_back(char* tail, const char* end) noexcept {
    if (end == top_) top_ = tail;
  }

  /// Whether an allocation of `least` bytes would start at `place`, in the same chunk. Chunks may happen to
  /// be neighbours, but nothing may depend on that, or a seed would not replay.
  bool continues(const char* place, std::size_t least) const noexcept {
    return place == top_ && least <= static_cast<std::size_t>(end_ - top_);
  }

  void clear() noexcept;
  void swap(Arena& other) noexcept;

 private:
  struct Chunk {
    char* memory;
    bool is_slab;
  };

  MemoryBudget::Claim claim_for(std::size_t bytes) const noexcept;
  bool grow(std::size_t least);

  MemoryBudget* budget_;
  std::vector<Chunk> chunks_;
  std::size_t held_ = 0;
  char* top_ = nullptr;
  char* end_ = nullptr;
};

}  // namespace iskra::detail
