#include "env/sender.hpp"

#include "env/environment.hpp"
#include "env/homes.hpp"
#include "env/names.hpp"
#include "inbox/inbox.hpp"
#include "wire/link.hpp"

#include <iskra/base/log.hpp>

#include <algorithm>

namespace iskra::detail {
namespace {

// Larger ones that gathered would soon use up their senders' credit.
constexpr std::size_t small_message_bytes = 1024;

/// Calls `action(sender)`. The sender has no environment if the reference has outlived its home.
template <class Action>
auto as_sender(const Target& target, Action action) {
  if (target.id.peer == 0) throw Error(ErrorKind::invalid_argument, "this endpoint reference is empty");
  if (void* current = thread_slots().sender) return action(*static_cast<Sender*>(current));
  ThreadCaller thread(target);
  Sender& caller = thread.sender();
  if (target.id.peer != movable_peer || !caller.environment) return action(caller);
  const SendingAs sending(caller);  // For the router's own sends.
  return action(caller);
}

/// One message on its way into the queue of its receiver's Inbox, or of the Outbox that leads there.
class Dispatch {
 public:
  Dispatch(Sender& sender, const EndpointId& receiver)
      : sender_(sender),
        environment_(*sender.environment),
        receiver_(receiver),
        flow_{sender.key, receiver.key},
        is_local_(receiver.peer == environment_.self().id) {}

  /// Finds the queue, dialling if need be. If there is none, `failure` says why.
  bool resolve() {
    if (is_local_) {
      auto& mailbox = sender_.mailbox;
      if (!mailbox || mailbox->key() != receiver_.key || mailbox->is_closed()) {
        mailbox = environment_.find_endpoint(receiver_.key, receiver_.name());
      }
      return mailbox != nullptr;
    }
    auto& link = sender_.link;
    if (!link || sender_.link_peer != receiver_.peer || sender_.link_lane != receiver_.lane ||
        link->is_closed()) {
      link = environment_.links().route(receiver_);
      sender_.link_peer = receiver_.peer;
      sender_.link_lane = receiver_.lane;
    }
    return link != nullptr;
  }

  std::uint64_t link_id() const noexcept { return is_local_ ? 0 : sender_.link->id(); }

  AskFailed failure() const {
    if (is_local_) return no_such_endpoint(environment_.self());
    return sender_.link ? sender_.link->failure() : environment_.links().why_no_route(receiver_);
  }

  /// Returns `accepted`, `no_credit` or `closed`, and takes the message only in the first case.
  Admission offer(AnyMessage& message, std::uint64_t ask, WithoutCredit without_credit) {
    Charge charge = Charge::within_credit;
    if (receiver_.lane == Lane::control) {
      charge = Charge::none;
    } else if (without_credit == WithoutCredit::wait &&
               (sender_.role == Sender::Role::endpoint || this_thread::is_in_handler())) {
      charge = Charge::overdraw;
    }
    Admission admission = is_local_ ? push_local(message, ask, charge) : push_remote(message, ask, charge);
    // The endpoint has stopped since it was found, and its name may have another by now.
    while (is_local_ && admission == Admission::closed && resolve())
      admission = push_local(message, ask, charge);
    if (admission == Admission::full) throw queue_is_full();
    if (admission != Admission::overdrawn) return admission;
    // An endpoint must not wait for itself, nor for the one that it answers, which may be waiting for it.
    // Answers are held in check by the credit of what they answer.
    const bool would_deadlock = (is_local_ && flow_.sender == flow_.receiver) ||
                                sender_.answering == std::pair(receiver_.peer, receiver_.key);
    if (sender_.inbox) {
      SharedFuture<void> open = credit();
      if (!would_deadlock) sender_.inbox->overdraw(open);
      if (ask == 0) sender_.overdraft = std::move(open);
    }
    return Admission::accepted;
  }

  SharedFuture<void> credit() const {
    return is_local_ ? sender_.mailbox->credit(flow_) : sender_.link->credit(flow_);
  }

  /// False if `patience` has run out first.
  bool wait_for_credit(Duration patience) const {
    const SharedFuture<void> open = credit();
    if (!open.is_valid()) return true;
    const std::string what = concat("credit to send to '", one_line(receiver_.name()), "'");
    Duration waited{};
    while (waited < patience) {
      const Duration slice =
          std::min(std::max(waited, environment_.settings().stall_warning), patience - waited);
      if (open.wait_for(slice, what)) return true;
      waited += slice;
      log_warning(environment_.self().name, '/', sender_.name, " has waited ", waited, " for ", what);
    }
    return false;
  }

 private:
  Admission push_local(AnyMessage& message, std::uint64_t ask, Charge charge) {
    std::shared_ptr<const Origin> origin;
    if (environment_.is_observed())
      origin = std::make_shared<Origin>(Origin{nullptr, std::string(sender_.name)});
    const auto heap_size = message.type().heap_size;
    const std::size_t cost = message_overhead_bytes + (heap_size ? heap_size(message.get()) : 0);
    const bool is_from_thread = !this_thread::is_in_handler();
    const bool may_wait =
        is_from_thread && ask == 0 && cost <= small_message_bytes && !this_thread::is_simulated();
    return sender_.mailbox->push(message,
                                 {.origin = std::move(origin),
                                  .sender = sender_.key,
                                  .ask = ask,
                                  .cost = cost,
                                  .is_from_thread = is_from_thread},
                                 charge, may_wait ? &environment_.flood_gate() : nullptr);
  }

  Admission push_remote(AnyMessage& message, std::uint64_t ask, Charge charge) {
    const Admission admission =
        sender_.link->send({flow_, ask, sender_.name, receiver_.name()}, message, charge);
    if (sender_.role == Sender::Role::task && ask == 0 && admission != Admission::no_credit) {
      auto& links = sender_.unconfirmed;
      const auto is_this = [&](const auto& entry) { return entry.first == sender_.link; };
      if (std::none_of(links.rbegin(), links.rend(), is_this)) links.emplace_back(sender_.link, receiver_);
    }
    return admission;
  }

  Error queue_is_full() const {
    return {ErrorKind::limit, concat("the queue to '", one_line(receiver_.name()), "' is at its bound of ",
                                     environment_.settings().max_queued_bytes, " bytes")};
  }

  Sender& sender_;
  Environment& environment_;
  const EndpointId& receiver_;
  const Flow flow_;
  const bool is_local_;
};

EndpointRouter* router_of(const Sender& sender, const Target& target) {
  return target.id.peer == movable_peer ? sender.environment->router() : nullptr;
}

/// Fails the ask if `attempt` throws an Error. A simulated crash passes through.
template <class Attempt>
void attempt_ask(AskTable& asks, std::uint64_t id, Attempt attempt) {
  if (id == 0) return;
  std::optional<AskFailed> failure;
  try {
    failure = attempt();
  } catch (const Error& error) {
    failure = {error.kind(), error.what()};
  }
  if (failure) asks.fail(id, *failure);
}

}  // namespace

Target adopt(const EndpointId& id) {
  if (static_cast<std::size_t>(id.lane) >= lane_count) throw_undecodable("a reference names an unknown lane");
  const auto* sender = static_cast<const Sender*>(thread_slots().sender);
  return {id, sender ? sender->environment->instance() : 0};
}

bool send(const Target& target, AnyMessage& message, WithoutCredit without_credit) {
  return as_sender(target, [&](Sender& sender) {
    if (!sender.environment) {
      log_info("lost a message to '", target.id.name(), "': the sender's RPC environment has shut down");
      return true;
    }
    if (EndpointRouter* router = router_of(sender, target))
      return router->send(target.id, message, without_credit);
    Dispatch dispatch(sender, target.id);
    while (dispatch.resolve()) {
      const Admission admission = dispatch.offer(message, 0, without_credit);
      if (admission == Admission::accepted) return true;
      if (admission == Admission::closed) break;
      if (without_credit == WithoutCredit::give_up) return false;
      dispatch.wait_for_credit(Duration::max());
    }
    sender.environment->count_lost(1, target.id.lane, concat("'", target.id.name(), "'"),
                                   dispatch.failure().cause);
    return true;
  });
}

void ask(const Target& target, AnyMessage message, const MessageType& reply_type, const RpcTimeout* timeout,
         ReplyCallback callback) {
  as_sender(target, [&](Sender& sender) {
    if (!sender.environment) {
      const std::string text =
          concat("cannot ask '", one_line(target.id.name()), "': the asker's RPC environment has shut down");
      return callback(nullptr, std::make_exception_ptr(Error(ErrorKind::stopped, text)));
    }
    if (EndpointRouter* router = router_of(sender, target)) {
      return router->ask(target.id, std::move(message), reply_type, timeout, std::move(callback));
    }
    Environment& environment = *sender.environment;
    Dispatch dispatch(sender, target.id);
    const bool resolved = dispatch.resolve();
    const RpcTimeout limit = timeout ? *timeout : environment.settings().ask_timeout;
    Question question{&message.type(), &reply_type, target.id, limit, resolved ? dispatch.link_id() : 0};
    if (environment.is_observed()) question.asker = sender.name;
    const std::uint64_t id = environment.asks().add(std::move(question), std::move(callback));

    attempt_ask(environment.asks(), id, [&]() -> std::optional<AskFailed> {
      while (resolved) {
        const Admission admission = dispatch.offer(message, id, WithoutCredit::wait);
        if (admission == Admission::closed) break;
        // Without credit in time, the table reports the timeout.
        if (admission == Admission::accepted || !dispatch.wait_for_credit(limit.duration))
          return std::nullopt;
      }
      return dispatch.failure();
    });
  });
}

void ask_environment(Environment& environment, Link& link, const EndpointId& about,
                     const AnyMessage& question, const MessageType& reply_type, ReplyCallback callback) {
  const std::uint64_t id = environment.asks().add(
      {&question.type(), &reply_type, about, environment.settings().ask_timeout, link.id()},
      std::move(callback));
  attempt_ask(environment.asks(), id, [&]() -> std::optional<AskFailed> {
    const Admission admission = link.send({.ask = id}, question, Charge::none);
    if (admission == Admission::accepted) return std::nullopt;
    return admission == Admission::closed ? link.failure()
                                          : AskFailed{ErrorKind::limit, "the outbox is full"};
  });
}

Future<void> credit(const Target& target) {
  return as_sender(target, [&](Sender& sender) {
    if (!sender.environment) return ready_future();
    if (EndpointRouter* router = router_of(sender, target)) return router->credit(target.id);
    Dispatch dispatch(sender, target.id);
    const SharedFuture<void> open = dispatch.resolve() ? dispatch.credit() : SharedFuture<void>();
    if (!open.is_valid()) return ready_future();
    Promise<void> promise;
    Future<void> own = promise.future();
    open.on_ready(
        [promise = std::move(promise)](const SharedFuture<void>& /*open*/) mutable { promise.set_value(); });
    return own;
  });
}

SharedFuture<void> take_overdraft() noexcept {
  auto* sender = static_cast<Sender*>(thread_slots().sender);
  return sender ? std::move(sender->overdraft) : SharedFuture<void>();
}

}  // namespace iskra::detail
