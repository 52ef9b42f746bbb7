#pragma once

#include <iskra/actors/future.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

namespace iskra::detail {

/// One sender and one receiver, by their keys.
struct Flow {
  std::uint64_t sender = 0;
  std::uint64_t receiver = 0;

  bool operator==(const Flow&) const = default;
  friend bool operator<(const Flow& left, const Flow& right) noexcept {
    return left.sender != right.sender ? left.sender < right.sender : left.receiver < right.receiver;
  }
};

/// Credit that comes back because messages have been handled.
struct Refund {
  Flow flow;
  std::uint64_t bytes = 0;
};

/// How a message is charged for.
enum class Charge : std::uint8_t { none, within_credit, overdraw };

/// What a queue did with a message. It took it in the first two cases only.
enum class Admission : std::uint8_t { accepted, overdrawn, no_credit, full, closed };

/// Senders to wake once the lock is released.
using Waiters = std::vector<Promise<void>>;

inline void wake(Waiters& waiters) {
  for (Promise<void>& waiter : waiters) waiter.set_value();
}

/// What each flow has in flight, and who waits for that to fall. Its owner locks it. A flow takes memory
/// only while it has something in flight, and the first one takes none.
class CreditLedger {
 public:
  explicit CreditLedger(std::size_t window) noexcept;
  ~CreditLedger();

  /// A flow that is under its window may send a message of any size.
  Admission charge(const Flow& flow, std::size_t cost, Charge charge) {
    if (charge == Charge::none) return Admission::accepted;
    std::size_t& in_flight = flow == first_ && first_in_flight_ != 0 ? first_in_flight_ : account(flow);
    const bool exhausted = in_flight >= window_;
    if (exhausted && charge == Charge::within_credit) return Admission::no_credit;
    in_flight += cost;
    return exhausted ? Admission::overdrawn : Admission::accepted;
  }

  /// Waiters wake at half the window, so that each wake is worth many messages.
  void refund(const Refund& refund, Waiters& woken);

  /// Empty if the flow has credit.
  SharedFuture<void> when_open(const Flow& flow);

  Waiters take_waiters();

 private:
  struct Rest;

  std::size_t* find(const Flow& flow);
  /// For a flow other than the first.
  std::size_t& account(const Flow& flow);
  Rest& rest();

  std::size_t window_;
  Flow first_;
  std::size_t first_in_flight_ = 0;
  std::unique_ptr<Rest> rest_;
};

}  // namespace iskra::detail
