#include "inbox/mailbox.hpp"

#include "env/names.hpp"
#include "inbox/flood_gate.hpp"
#include "inbox/inbox.hpp"

#include <algorithm>

namespace iskra::detail {
namespace {

/// The Inbox's thread was the last to write to the room for the next letters. Were it fetched only when it is
/// needed, each unlocking would wait for that.
#ifdef __x86_64__
[[gnu::target("prfchw")]]
#endif
void prepare_room(const std::vector<Letter>& letters) {
  constexpr std::size_t line_bytes = 64;
  constexpr std::size_t most_bytes = 4 * sizeof(Letter);
  const auto* room = reinterpret_cast<const char*>(letters.data() + letters.size());
  const std::size_t bytes = std::min(most_bytes, (letters.capacity() - letters.size()) * sizeof(Letter));
  for (std::size_t at = 0; at < bytes; at += line_bytes) __builtin_prefetch(room + at, 1);
  asm volatile("");  // Or g++ drops the call, as one that has no effect.
}

}  // namespace

Mailbox::Mailbox(std::string name, Lane lane, bool is_isolated, const EndpointType& type,
                 const RpcSettings& settings)
    : name_(std::move(name)),
      key_(hash_name(name_)),
      type_(type),
      max_queued_bytes_(settings.max_queued_bytes),
      lane_(lane),
      is_isolated_(is_isolated),
      ledger_(settings.credit_bytes) {}

const Handler* Mailbox::handler_for(const MessageType& type) const noexcept {
  for (const Handler& handler : type_.handlers) {
    if (handler.type == &type) return &handler;
  }
  return nullptr;
}

const Handler* Mailbox::handler_for(std::uint64_t wire_id) const {
  for (const Handler& handler : type_.handlers) {
    if (handler.type->codec && handler.type->codec->wire_id() == wire_id) return &handler;
  }
  return nullptr;
}

void Poster::operator()(UniqueFunction<void()> function) const {
  mailbox->call_first({std::move(function), generation});
}

void Mailbox::wake_inbox(std::unique_lock<BriefMutex>& lock) {
  if (std::exchange(state_, State::running) == State::running) return;
  lock.unlock();
  inbox_.send(Inbox::Process{});
}

void Mailbox::set_meter(InboxMeter* meter) {
  const std::lock_guard lock(mutex_);
  meter_ = meter;
}

bool Mailbox::is_metered() const noexcept {
  return meter_ != nullptr && meter_->is_on.load(std::memory_order_relaxed);
}

void Mailbox::update_meter() noexcept {
  if (queued_messages_ == metered_messages_) return;
  const std::int64_t change =
      std::int64_t{queued_messages_} - std::exchange(metered_messages_, queued_messages_);
  meter_->queued.fetch_add(change, std::memory_order_relaxed);
}

Admission Mailbox::push(AnyMessage& content, Postmark&& postmark, Charge charge, FloodGate* gate) {
  std::unique_lock lock(mutex_);
  if (is_closed()) return Admission::closed;
  if (postmark.cost != 0 && queued_bytes_ >= max_queued_bytes_) return Admission::full;
  const Admission admission = ledger_.charge({postmark.sender, key_}, postmark.cost, charge);
  if (admission == Admission::no_credit) return admission;
  if (charge != Charge::none) postmark.is_charged = true;
  queued_bytes_ += postmark.cost;
  queued_messages_ += postmark.count;
  letters_.push_back({std::move(content), std::move(postmark)});
  if (letters_.back().postmark.is_from_thread) prepare_room(letters_);
  // Neither a lone message nor each one of a flood is worth a write to memory that other threads share.
  if (queued_messages_ > 1 && is_metered() && queued_messages_ - metered_messages_ > metered_messages_ / 16)
    update_meter();
  // A gate serves the user loop alone.
  const bool may_wait = gate != nullptr && lane_ == Lane::user && !is_isolated_;
  if (may_wait) gate->count_message();
  if (state_ == State::resting && may_wait && gate->hold(*this, inbox_)) state_ = State::held;
  if (state_ == State::resting || (state_ == State::held && !may_wait)) wake_inbox(lock);
  return admission;
}

void Mailbox::release() {
  std::unique_lock lock(mutex_);
  if (state_ == State::held) wake_inbox(lock);
}

void Mailbox::call(UniqueFunction<void(RpcEndpoint&)> function) {
  AnyMessage content = AnyMessage::of(EndpointCall{std::move(function)});
  push(content, {.count = 0}, Charge::none);
}

void Mailbox::call_first(Call call) {
  std::unique_lock lock(mutex_);
  if (ended_) return;
  calls_.push_back(std::move(call));
  wake_inbox(lock);
}

SharedFuture<void> Mailbox::credit(const Flow& flow) {
  const std::lock_guard lock(mutex_);
  return is_closed() ? SharedFuture<void>() : ledger_.when_open(flow);
}

void Mailbox::close() {
  std::unique_lock lock(mutex_);
  if (closed_.exchange(true)) return;
  Waiters waiters = ledger_.take_waiters();
  wake_inbox(lock);
  if (lock) lock.unlock();
  wake(waiters);
}

Future<void> Mailbox::when_ended() {
  const std::lock_guard lock(mutex_);
  return ended_ ? ready_future() : awaiting_end_.emplace_back().future();
}

void Mailbox::set_endpoint(const RpcEndpoint* endpoint) noexcept {
  endpoint_ = endpoint;
  if (++generation_ == 0) ++generation_;
}

void Mailbox::take(std::vector<Letter>& letters, std::vector<Call>& calls) {
  const std::lock_guard lock(mutex_);
  if (letters.empty()) letters.swap(letters_);
  calls.swap(calls_);
}

Mailbox::Next Mailbox::end_turn(std::uint32_t handled, std::size_t handled_cost,
                                std::span<const Refund> refunds, std::vector<Letter>& taken,
                                bool is_stalled) {
  Waiters woken;
  Next next = Next::go_on;
  {
    const std::lock_guard lock(mutex_);
    queued_bytes_ -= handled_cost;
    queued_messages_ -= handled;
    if (is_metered()) {
      meter_->handled.fetch_add(handled, std::memory_order_relaxed);
      update_meter();
    }
    for (const Refund& refund : refunds) ledger_.refund(refund, woken);
    const bool is_drained = taken.empty() && letters_.empty();
    if (is_closed()) {
      if (is_drained) next = Next::stop;
    } else if (calls_.empty() && (is_stalled || is_drained)) {
      next = Next::rest;
      state_ = is_stalled ? State::stalled : State::resting;
      // One buffer serves an endpoint whose messages come singly.
      if (is_drained && letters_.capacity() == 0) letters_.swap(taken);
      if (letters_.empty()) clear_and_trim(letters_);
    }
  }
  wake(woken);
  return next;
}

std::vector<Letter> Mailbox::abandon() {
  close();
  std::vector<Letter> letters;
  const std::lock_guard lock(mutex_);
  letters.swap(letters_);
  queued_messages_ = 0;
  if (meter_ != nullptr) update_meter();
  meter_ = nullptr;
  return letters;
}

void Mailbox::end() {
  std::unique_lock lock(mutex_);
  ended_ = true;
  Waiters waiters = std::move(awaiting_end_);
  const std::vector<Call> dropped = std::move(calls_);
  lock.unlock();
  wake(waiters);
}

}  // namespace iskra::detail
