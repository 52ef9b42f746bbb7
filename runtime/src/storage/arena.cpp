#include "storage/arena.hpp"

#include <algorithm>
#include <new>
#include <utility>

namespace iskra::detail {
namespace {

constexpr std::size_t first_chunk = 256;
constexpr std::size_t largest_heap_chunk = std::size_t{256} << 10;

}  // namespace

std::span<char> Arena::allocate(std::size_t least, std::size_t wanted) {
  if (least > static_cast<std::size_t>(end_ - top_)) {
    if (least > largest_heap_chunk) {
      char* memory = allocate_exactly(least, claim_for(least));
      return {memory, memory != nullptr ? least : 0};
    }
    if (!grow(least)) return {};
  }
  const std::size_t size = std::clamp(wanted, least, static_cast<std::size_t>(end_ - top_));
  return {std::exchange(top_, top_ + size), size};
}

char* Arena::allocate_exactly(std::size_t bytes, MemoryBudget::Claim claim) {
  if (!budget_->take(bytes, claim)) return nullptr;
  held_ += bytes;
  Chunk& chunk = chunks_.emplace_back(Chunk{nullptr, false});
  chunk.memory = static_cast<char*>(::operator new(bytes));
  return chunk.memory;
}

MemoryBudget::Claim Arena::claim_for(std::size_t bytes) const noexcept {
  return held_ == 0 ? MemoryBudget::Claim::overdraw : budget_->claim_for(held_ + bytes);
}

bool Arena::grow(std::size_t least) {
  const bool slabs_fit = budget_->share() >= 8 * MemoryBudget::slab_bytes;
  std::size_t size = MemoryBudget::slab_bytes;
  char* memory = nullptr;
  if (slabs_fit && held_ >= largest_heap_chunk) {
    memory = budget_->take_slab(claim_for(size));
    if (memory != nullptr) {
      chunks_.push_back({memory, true});
      held_ += size;
    }
  }
  if (memory == nullptr) {
    size =
        std::max(least, std::clamp(held_, first_chunk, std::min(largest_heap_chunk, budget_->floor() / 2)));
    // Past the floor, a refused slab ends the matter: scraps would only starve the others.
    const MemoryBudget::Claim claim = claim_for(size);
    if (slabs_fit && held_ >= largest_heap_chunk && claim != MemoryBudget::Claim::overdraw) return false;
    memory = allocate_exactly(size, claim);
  }
  if (memory == nullptr) return false;
  top_ = memory;
  end_ = memory + size;
  return true;
}

void Arena::clear() noexcept {
  for (const Chunk& chunk : chunks_) {
    if (chunk.is_slab) {
      budget_->give_back_slab(chunk.memory);
      held_ -= MemoryBudget::slab_bytes;
    } else {
      ::operator delete(chunk.memory);
    }
  }
  if (held_ > 0) budget_->give_back(std::exchange(held_, 0));
  chunks_.clear();
  top_ = end_ = nullptr;
}

void Arena::swap(Arena& other) noexcept {
  std::swap(budget_, other.budget_);
  chunks_.swap(other.chunks_);
  std::swap(held_, other.held_);
  std::swap(top_, other.top_);
  std::swap(end_, other.end_);
}

}  // namespace iskra::detail
