#include "env/credit_ledger.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

#include <algorithm>
#include <map>

namespace iskra::detail {

struct CreditLedger::Rest {
  struct Opening {
    Promise<void> promise;
    SharedFuture<void> future{promise.future()};
  };

  /// A key is a hash or a small number, and the table mixes what it is given.
  struct FlowHash {
    std::size_t operator()(const Flow& flow) const noexcept { return flow.sender * 31 + flow.receiver; }
  };

  boost::unordered_flat_map<Flow, std::size_t, FlowHash> in_flight;
  std::map<Flow, Opening> waiters;
};

CreditLedger::CreditLedger(std::size_t window) noexcept : window_(window) {}
CreditLedger::~CreditLedger() = default;

std::size_t* CreditLedger::find(const Flow& flow) {
  if (flow == first_ && first_in_flight_ != 0) return &first_in_flight_;
  if (!rest_) return nullptr;
  const auto found = rest_->in_flight.find(flow);
  return found == rest_->in_flight.end() ? nullptr : &found->second;
}

std::size_t& CreditLedger::account(const Flow& flow) {
  if (first_in_flight_ != 0) return rest().in_flight[flow];
  if (std::size_t* in_flight = find(flow)) return *in_flight;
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
  if (rest_->in_flight.empty() && rest_->waiters.empty()) rest_.reset();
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
