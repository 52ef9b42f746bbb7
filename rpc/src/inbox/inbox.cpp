#include "inbox/inbox.hpp"

#include "env/environment.hpp"
#include "env/names.hpp"
#include "env/yield.hpp"
#include "wire/link.hpp"

#include <iskra/base/log.hpp>

#include <boost/container/small_vector.hpp>

#include <algorithm>
#include <bit>

namespace iskra::detail {
namespace {

// After either, the other actors of the loop get their turn. A simulation takes one message a step.
constexpr unsigned messages_per_turn = 64;
constexpr Duration time_per_turn = std::chrono::milliseconds(1);

constexpr Duration stream_interval = std::chrono::microseconds(5);

// Most of a million endpoints get a message or two, and buffers kept for the next would add up.
constexpr std::uint8_t turns_without_spare_buffers = 4;

// A coroutine that awaits its sends overdraws by one message at a time. Its endpoint goes on taking messages
// meanwhile, or two that flood each other would both stand still.
constexpr std::size_t overdraft_without_stall = 8;

}  // namespace

struct Inbox::Turn {
  std::uint32_t messages = 0;
  std::size_t cost = 0;
  boost::container::small_vector<Refund, messages_per_turn> refunds;
};

// Taking each message of another thread's stream as it comes would have the two fight over the mailbox's
// lock.
void Inbox::take_letters() {
  if (!letters_.empty()) return mailbox_->take(letters_, calls_);
  while (next_take_ != Instant{} && now() < next_take_) continue;
  mailbox_->take(letters_, calls_);
  const bool is_stream = !is_simulated_ && mailbox_->lane() == Lane::user && !letters_.empty() &&
                         letters_.back().postmark.is_from_thread && letters_.back().postmark.ask == 0;
  next_take_ = is_stream ? now() + stream_interval : Instant{};
}

void Inbox::receive(Process) {
  const SendingAs sending(sender_);
  take_letters();
  for (const Call& call : calls_) run(call);
  clear_and_trim(calls_);

  Turn turn;
  const bool is_several = !letters_.empty() && (letters_.size() > 1 || letters_.front().postmark.count > 1);
  const Instant turn_end = is_several ? now() + time_per_turn : Instant::max();
  for (unsigned handled = 1; next_letter_ < letters_.size(); ++handled) {
    if (is_stalled()) break;
    handle_next(turn);
    if (!has_endpoint()) destroy_endpoint();
    if (!is_several || is_simulated_ || handled == messages_per_turn) break;
    if (std::has_single_bit(handled) && now() >= turn_end) break;
  }
  if (next_letter_ == letters_.size()) {
    letters_.clear();
    next_letter_ = 0;
  }
  if (early_turns_ < turns_without_spare_buffers) {
    ++early_turns_;
    calls_ = std::vector<Call>();
    if (letters_.empty()) letters_ = std::vector<Letter>();
  }

  switch (mailbox_->end_turn(turn.messages, turn.cost, {turn.refunds.data(), turn.refunds.size()}, letters_,
                             is_stalled())) {
    case Mailbox::Next::go_on:
      send_after_others(self(this), Process{});
      break;
    case Mailbox::Next::rest:
      if (letters_.empty()) clear_and_trim(letters_);
      break;
    case Mailbox::Next::stop:
      stop();
      break;
  }
}

// A plain handler cannot wait, so its endpoint does, and that slows whoever feeds it. Endpoints that flood
// each other in a ring would stand still for ever, so a long stall is lifted for enough messages to give
// credit.
void Inbox::overdraw(const SharedFuture<void>& credit) {
  Rare& state = rare();
  if (!credit.is_valid() || state.stall_timer.is_pending() || state.bytes_of_grace != 0) return;
  if (!state.overdraft.is_valid() || state.overdraft.is_ready()) {
    state.overdraft = credit;
    state.overdrawn_messages = 0;
  }
  if (++state.overdrawn_messages <= overdraft_without_stall) return;

  state.stall_timer = Actor::after(environment().settings().stall_warning, [this] {
    const RpcSettings& settings = environment().settings();
    log_warning(environment().self().name, '/', name(), " has taken no message for ", settings.stall_warning,
                " because it waits for credit from a slow receiver, or from one that waits for it in turn");
    rare_->bytes_of_grace = settings.credit_bytes;
    mailbox_->call_first({[] {}});
  });
  state.overdraft.on_ready([this, mailbox = mailbox_](const SharedFuture<void>& /*open*/) {
    mailbox->call_first({[this] {
      if (rare_->overdraft.is_ready()) rare_->stall_timer.cancel();
    }});
  });
}

void Inbox::use_grace(std::size_t cost) noexcept {
  if (rare_) rare_->bytes_of_grace -= std::min(rare_->bytes_of_grace, cost);
}

void Inbox::handle_next(Turn& turn) {
  Letter& letter = letters_[next_letter_];
  const MessageType& type = letter.content.type();
  const bool is_encoded = &type == &MessageTypeOf<EncodedRun>::value;
  if (is_encoded && has_endpoint()) return handle_encoded(letter, turn);

  ++next_letter_;
  next_in_run_ = 0;
  const Postmark& postmark = letter.postmark;
  turn.messages += postmark.count;
  turn.cost += postmark.cost;
  use_grace(postmark.cost);
  if (postmark.is_charged && is_encoded) {
    postmark.origin->link->owe({{postmark.sender, mailbox_->key()}, postmark.cost});
  } else if (postmark.is_charged) {
    if (turn.refunds.empty() || turn.refunds.back().flow.sender != postmark.sender) {
      turn.refunds.push_back({{postmark.sender, mailbox_->key()}, 0});
    }
    turn.refunds.back().bytes += postmark.cost;
  }
  if (!has_endpoint()) {
    reject(letter, mailbox_->lane());
  } else if (&type == &MessageTypeOf<EndpointCall>::value) {
    guarded([&] { letter.content.as<EndpointCall>().function(*endpoint_); });
  } else {
    handle(mailbox_->handler_for(type), letter.content, postmark);
  }
  letter.content.reset();
}

void Inbox::handle_encoded(Letter& letter, Turn& turn) {
  auto& run = letter.content.as<EncodedRun>();
  Postmark& postmark = letter.postmark;
  Link& link = *postmark.origin->link;
  const Handler* handler = mailbox_->handler_for(run.wire_id);

  // The Dispatcher has checked the lengths.
  Reader lengths(run.bytes.view().substr(next_in_run_));
  const std::size_t size = lengths.length();
  const std::size_t start = run.bytes.size() - lengths.remaining();
  const Bytes encoded = run.bytes.slice(start, size);
  use_grace(message_overhead_bytes + size);
  next_in_run_ = static_cast<std::uint32_t>(start + size);

  AnyMessage message;
  try {
    if (handler && !link.is_distrusted()) message = handler->type->codec->decode(encoded);
  } catch (...) {
    link.distrust(
        concat("it sent a bad ", name_of(*handler->type), ": ", error_text(std::current_exception())));
  }
  if (message || !handler) handle(handler, message, postmark);

  ++turn.messages;
  if (--postmark.count != 0) return;
  ++next_letter_;
  next_in_run_ = 0;
  turn.cost += postmark.cost;
  if (postmark.is_charged) link.owe({{postmark.sender, mailbox_->key()}, postmark.cost});
  letter.content.reset();
}

void Inbox::handle(const Handler* handler, AnyMessage& message, const Postmark& postmark) {
  if (!handler || (postmark.ask != 0 && !handler->answer)) {
    const std::string cause =
        handler ? "it has no receive_and_reply for that message"
                : concat("it does not accept ", message ? name_of(message.type()) : "that message");
    return environment().reject({.origin = postmark.origin, .ask = postmark.ask}, name(), mailbox_->lane(),
                                {ErrorKind::refused, cause});
  }
  if (environment().is_observed() && !postmark.is_seen && !passes_tap(message, postmark)) return;

  origin_ = &postmark.origin;
  const Link* link = postmark.origin ? postmark.origin->link.get() : nullptr;
  sender_.answering = {(link ? link->peer() : environment().self()).id, postmark.sender};
  if (postmark.ask != 0) {
    const Responder responder{sender_.environment, postmark.origin, postmark.ask};
    try {
      handler->answer(*endpoint_, message, responder);
    } catch (...) {
      responder.fail(std::current_exception());
    }
  } else if (handler->receive) {
    guarded([&] { handler->receive(*endpoint_, message); });
  } else {
    guarded([&] { handler->answer(*endpoint_, message, Responder{}); });
  }
  origin_ = nullptr;
  sender_.answering = {};
}

bool Inbox::passes_tap(AnyMessage& message, const Postmark& postmark) {
  const RpcPeer& here = environment().self();
  const Origin& origin = *postmark.origin;
  const auto verdict =
      environment().observe({postmark.ask != 0 ? TappedMessage::Kind::ask : TappedMessage::Kind::send,
                             {origin.link ? origin.link->peer().name : here.name, origin.sender_name},
                             {here.name, name()},
                             &message.type(),
                             message.get()});
  if (verdict == MessageTap::Verdict::hold) {
    auto release = [environment = sender_.environment, mailbox = mailbox_, held = std::move(message),
                    mark =
                        Postmark{.origin = postmark.origin, .ask = postmark.ask, .is_seen = true}]() mutable {
      if (!held || mailbox->push(held, Postmark(mark), Charge::none) != Admission::closed) return;
      environment->reject(mark, mailbox->name(), mailbox->lane(), no_such_endpoint(environment->self()));
    };
    environment().settings().tap->hold(std::move(release));
  }
  return verdict == MessageTap::Verdict::deliver;
}

}  // namespace iskra::detail
