#include <iskra/storage/block_manager.hpp>
#include <iskra/storage/memory_reservation.hpp>

#include "storage/storage.hpp"

#include <algorithm>
#include <utility>

namespace iskra {
namespace {

using detail::MemoryBudget;

/// What is held for a reservation of `bytes`: a whole number of steps, unless that passes the share.
std::size_t rounded(const MemoryBudget& budget, std::size_t bytes) {
  if (bytes >= budget.share()) return bytes;
  const std::size_t step = std::min(budget.floor() / 8, std::size_t{256} << 10);
  return std::min((bytes + step - 1) / step * step,
                  bytes <= budget.floor() ? budget.floor() : budget.share());
}

/// Takes or gives back the difference. `what` is as in MemoryBudget::note_reservation.
bool hold(MemoryBudget& budget, std::size_t& held, std::size_t bytes, MemoryBudget::Claim claim,
          const std::string_view* what = nullptr) {
  const std::size_t wanted = rounded(budget, bytes);
  if (wanted == held) return true;

  budget.note_reservation(held, wanted, what);
  if (wanted < held) {
    budget.give_back(held - wanted);
  } else {
    try {
      // A claim that can be refused is within the share, so nothing was noted for it.
      if (!budget.take(wanted - held, claim)) return false;
    } catch (...) {
      budget.note_reservation(wanted, held, nullptr);
      throw;
    }
    if (TaskMetrics* metrics = detail::current_metrics()) {
      metrics->peak_memory_bytes = std::max<std::uint64_t>(metrics->peak_memory_bytes, wanted);
    }
  }
  held = wanted;
  return true;
}

}  // namespace

MemoryReservation::MemoryReservation(BlockManager& blocks)
    : budget_(blocks.storage_, &blocks.storage_->budget) {}

// The source keeps its budget, and so stays usable.
MemoryReservation::MemoryReservation(MemoryReservation&& other) noexcept
    : budget_(other.budget_),  // NOLINT(performance-move-constructor-init)
      size_(std::exchange(other.size_, 0)),
      held_(std::exchange(other.held_, 0)) {}

MemoryReservation& MemoryReservation::operator=(MemoryReservation&& other) noexcept {
  MemoryReservation taken(std::move(other));
  std::swap(budget_, taken.budget_);
  std::swap(size_, taken.size_);
  std::swap(held_, taken.held_);
  return *this;
}

MemoryReservation::~MemoryReservation() { resize(0); }

std::size_t MemoryReservation::share() const noexcept { return budget_->share(); }
std::size_t MemoryReservation::floor() const noexcept { return budget_->floor(); }

bool MemoryReservation::try_resize(std::size_t bytes) {
  if (bytes > size_ && bytes > share()) return false;
  if (!hold(*budget_, held_, bytes, budget_->claim_for(bytes))) return false;
  size_ = bytes;
  return true;
}

void MemoryReservation::resize(std::size_t bytes) {
  hold(*budget_, held_, bytes, MemoryBudget::Claim::overdraw);
  size_ = bytes;
}

void MemoryReservation::resize_or_fail(std::size_t bytes, std::string_view what) {
  hold(*budget_, held_, bytes, MemoryBudget::Claim::overdraw, &what);
  size_ = bytes;
}

}  // namespace iskra
