#include "inbox/inbox.hpp"

#include "env/environment.hpp"
#include "env/names.hpp"
#include "env/yield.hpp"
#include "wire/link.hpp"

#include <iskra/base/log.hpp>

#include <boost/container/small_vector.hpp>

#include <bit>

namespace iskra::detail {
namespace {

// After either, the other actors of the loop get their turn. A simulation takes one message a step.
constexpr unsigned messages_per_turn = 64;
constexpr Duration time_per_turn = std::chrono::milliseconds(1);

}  // namespace

struct Inbox::Turn {
  std::size_t cost = 0;
  boost::container::small_vector<Refund, messages_per_turn> refunds;
};

void Inbox::start(const std::shared_ptr<Environment>& environment, EndpointOptions options,
                  std::unique_ptr<RpcEndpoint> endpoint, const EndpointType& type) {
  auto mailbox = std::make_shared<Mailbox>(options.name, options.lane, type, environment->settings());
  environment->endpoints().add(mailbox);
  std::shared_ptr<Loop> isolated;
  try {
    if (options.isolated) isolated = environment->node().isolated_loop(options.name);
    Loop& loop = isolated ? *isolated : loop_of(environment->node(), options.lane);
    loop.spawn<Inbox>(std::move(options.name), environment, mailbox, std::move(endpoint), options.isolated);
  } catch (...) {
    // An Inbox that was constructed has cleaned up in its destructor.
    if (!mailbox->endpoint()) {
      environment->endpoints().remove(*mailbox);
      environment->endpoints().ended();
    }
    throw;
  }
}

Inbox::Inbox(std::shared_ptr<Environment> environment, std::shared_ptr<Mailbox> mailbox,
             std::unique_ptr<RpcEndpoint> endpoint, bool owns_loop)
    : mailbox_(std::move(mailbox)),
      endpoint_(std::move(endpoint)),
      sender_{std::move(environment), Sender::Role::endpoint, mailbox_->key(), mailbox_->name()},
      owns_loop_(owns_loop),
      is_simulated_(this_thread::is_simulated()) {
  endpoint_->inbox_ = this;
  mailbox_->bind(self(this), *endpoint_);
}

Inbox::~Inbox() {
  environment().endpoints().remove(*mailbox_);
  // Letters remain only if the loop has ended under the endpoint.
  const auto reject = [&](const Letter& letter) {
    environment().reject(letter.postmark, mailbox_->name(), Lane::control,
                         no_such_endpoint(environment().self()));
  };
  for (std::size_t index = next_letter_; index < letters_.size(); ++index) reject(letters_[index]);
  for (const Letter& letter : mailbox_->abandon()) reject(letter);
  {
    const SendingAs sending(sender_);
    endpoint_.reset();
  }
  mailbox_->end();
  environment().endpoints().ended();
}

template <class F>
void Inbox::guarded(const F& function) {
  std::exception_ptr error;
  try {
    function();
    return;
  } catch (...) {
    error = std::current_exception();
  }
  try {
    endpoint_->on_error(error);
  } catch (...) {
    log_error("the error hook of '", name(), "' threw: ", error_text(std::current_exception()),
              "; it was given: ", error_text(error));
  }
}

void Inbox::run_hook(const UniqueFunction<void()>& hook) {
  const SendingAs sending(sender_);
  guarded(hook);
}

void Inbox::on_start() {
  run_hook([this] { endpoint_->on_start(); });
  self(this).send(Process{});
}

void Inbox::on_stop() {
  run_hook([this] { endpoint_->on_stop(); });
  if (owns_loop_) loop().post([own = &loop()] { own->shut_down(); });
}

void Inbox::receive(Process) {
  const SendingAs sending(sender_);
  mailbox_->take(letters_, calls_);
  for (const auto& call : calls_) guarded(call);
  clear_and_trim(calls_);

  Turn turn;
  const bool is_several = !letters_.empty() && (letters_.size() > 1 || letters_.front().postmark.count > 1);
  const Instant turn_end = is_several ? now() + time_per_turn : Instant::max();
  for (unsigned handled = 1; next_letter_ < letters_.size(); ++handled) {
    if (sender_.overdraft.is_valid()) stall_if_overdrawn();
    if (is_stalled()) break;
    handle_next(turn);
    if (!is_several || is_simulated_ || handled == messages_per_turn) break;
    if (std::has_single_bit(handled) && now() >= turn_end) break;
  }
  if (next_letter_ == letters_.size()) {
    letters_.clear();
    next_letter_ = 0;
  }

  switch (mailbox_->end_turn(turn.cost, {turn.refunds.data(), turn.refunds.size()}, !letters_.empty(),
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

// A handler cannot wait, so its endpoint does, and that slows whoever feeds it. Endpoints that flood each
// other in a ring would stand still for ever, so a long stall is lifted for enough messages to give credit.
void Inbox::stall_if_overdrawn() {
  if (messages_of_grace_ != 0) return;
  Future<void> credit = std::move(sender_.overdraft);
  if (credit.is_ready() || stall_timer_.is_pending()) return;
  stall_timer_ = after(environment().settings().stall_warning, [this] {
    const RpcSettings& settings = environment().settings();
    log_warning(environment().self().name, '/', name(), " has taken no message for ", settings.stall_warning,
                " because it waits for credit from a slow receiver, or from one that waits for it in turn");
    messages_of_grace_ = settings.credit_bytes / message_overhead_bytes + 1;
    mailbox_->call_first([] {});
  });
  credit.on_ready([this, mailbox = mailbox_](Future<void> /*open*/) {
    mailbox->call_first([this] { stall_timer_.cancel(); });
  });
}

void Inbox::handle_next(Turn& turn) {
  if (messages_of_grace_ != 0) --messages_of_grace_;
  Letter& letter = letters_[next_letter_];
  const MessageType& type = letter.content.type();
  if (&type == &MessageTypeOf<EncodedRun>::value) return handle_encoded(letter, turn);

  ++next_letter_;
  const Postmark& postmark = letter.postmark;
  turn.cost += postmark.cost;
  if (postmark.is_charged) {
    if (turn.refunds.empty() || turn.refunds.back().flow.sender != postmark.sender) {
      turn.refunds.push_back({{postmark.sender, mailbox_->key()}, 0});
    }
    turn.refunds.back().bytes += postmark.cost;
  }
  if (&type == &MessageTypeOf<EndpointCall>::value) {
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
  Reader lengths(run.bytes.view());
  const std::size_t size = lengths.length();
  const std::size_t start = run.bytes.size() - lengths.remaining();
  const Bytes encoded = run.bytes.slice(start, size);
  run.bytes = std::move(run.bytes).slice(start + size, std::string_view::npos);

  AnyMessage message;
  try {
    if (handler && !link.is_distrusted()) message = handler->type->codec->decode(encoded);
  } catch (...) {
    link.distrust(
        concat("it sent a bad ", name_of(*handler->type), ": ", error_text(std::current_exception())));
  }
  if (message || !handler) handle(handler, message, postmark);

  if (--postmark.count != 0) return;
  ++next_letter_;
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

  current_peer_ = postmark.origin && postmark.origin->link ? &postmark.origin->link->peer() : nullptr;
  sender_.answering = {(current_peer_ ? *current_peer_ : environment().self()).id, postmark.sender};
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
  current_peer_ = nullptr;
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
