#include "env/credit_ledger.hpp"

#include <algorithm>

namespace iskra::detail {

std::size_t* CreditLedger::find(const Flow& flow) {
  if (flow == first_ && first_in_flight_ != 0) return &first_in_flight_;
  if (!rest_) return nullptr;
  const auto found = rest_->in_flight.find(flow);
  return found == rest_->in_flight.end() ? nullptr : &found->second;
}

std::size_t& CreditLedger::account(const Flow& flow) {
  if (std::size_t* in_flight = find(flow)) return *in_flight;
  if (first_in_flight_ != 0) return rest().in_flight[flow];
  first_ = flow;
  return first_in_flight_;
}

CreditLedger::Rest& CreditLedger::rest() {
  if (!rest_) rest_ = std::make_unique<Rest>();
  return *rest_;
}

void CreditLedger::refund(const Refund& refund, Waiters& woken) {
  std::size_t* in_flight = find(refund.flow);
  if (!in_flight) return;
  *in_flight -= std::min<std::size_t>(*in_flight, refund.bytes);
  if (!rest_ || *in_flight > window_ / 2) return;
  if (*in_flight == 0) rest_->in_flight.erase(refund.flow);
  if (const auto waiting = rest_->waiters.extract(refund.flow))
    woken.push_back(std::move(waiting.mapped().promise));
}

SharedFuture<void> CreditLedger::when_open(const Flow& flow) {
  const std::size_t* in_flight = find(flow);
  return in_flight && *in_flight >= window_ ? rest().waiters[flow].future : SharedFuture<void>();
}

Waiters CreditLedger::take_waiters() {
  Waiters waiters;
  if (!rest_) return waiters;
  for (auto& entry : rest_->waiters) waiters.push_back(std::move(entry.second.promise));
  rest_->waiters.clear();
  return waiters;
}

}  // namespace iskra::detail
