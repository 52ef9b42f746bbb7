#include "env/environment.hpp"

#include "env/names.hpp"
#include "wire/link.hpp"

#include <iskra/base/log.hpp>

#include <algorithm>
#include <bit>

namespace iskra::detail {
namespace {

constexpr std::size_t largest_message_bytes = std::size_t{2047} << 20;

// Beyond these, a flood of lost messages is logged each time that its count doubles.
constexpr std::uint64_t losses_always_logged = 16;

RpcSettings checked(RpcSettings settings, bool has_transport) {
  const auto require = [](bool holds, std::string_view rule) {
    if (!holds) throw Error(ErrorKind::invalid_argument, concat("bad RPC settings: ", rule));
  };
  require(has_transport || !settings.listen, "listening takes a transport");
  if (settings.listen) check_key(settings.key);
  require(settings.max_message_bytes >= 1024 && settings.max_message_bytes <= largest_message_bytes,
          "spark.rpc.message.maxSize must be from 1 KiB to 2047 MiB");
  require(settings.credit_bytes > 0 && settings.max_queued_bytes >= settings.credit_bytes,
          "credit_bytes must be from 1 to max_queued_bytes");
  require(settings.max_handshakes > 0, "max_handshakes must be at least 1");
  require(settings.ask_timeout.duration > Duration::zero(), "ask_timeout must be positive");
  require(settings.handshake_timeout > Duration::zero(), "handshake_timeout must be positive");
  require(settings.stall_warning > Duration::zero(), "stall_warning must be positive");
  if (has_transport && !settings.service_messages && settings.build_id.empty()) {
    settings.build_id = this_build_id();
  }
  return settings;
}

}  // namespace

Environment::Environment(RpcEnv& facade, Node& node, std::unique_ptr<Transport> transport,
                         RpcSettings settings)
    : facade_(facade),
      node_(node),
      settings_(checked(std::move(settings), transport != nullptr)),
      transport_(std::move(transport)),
      instance_(node.random_seed() | 1),
      self_{instance_, node.name(), std::nullopt},
      asks_(std::make_shared<AskTable>(node)),
      links_(*this),
      stopped_(stopped_promise_.future()) {}

void Environment::start() {
  if (!settings_.listen) return;
  // Peers may arrive before the address is known here, so they wait for it.
  Promise<void> addressed;
  self_.address = transport_->listen(settings_, [weak = weak_from_this(), ready = addressed.future().share()](
                                                    Lane lane, std::unique_ptr<Connection> connection) {
    ready.on_ready([weak, lane, connection = std::move(connection)](const SharedFuture<void>&) mutable {
      if (const auto self = weak.lock()) self->links_.accept(lane, std::move(connection));
    });
  });
  self_.id = peer_id_of(*self_.address);
  packed_host_ = transport_->pack(self_.address->host);
  addressed.set_value();
  log_info(node_.name(), " listens on ", self_.address->to_string());
}

SharedFuture<void> Environment::shut_down() {
  if (!stopping_.exchange(true)) endpoints_.close([self = shared_from_this()] { self->close_network(); });
  return stopped_;
}

void Environment::close_network() {
  asks_->close();
  // The last Dispatcher to let go of this stops the transport, which until then may still have to dial.
  links_.close(std::shared_ptr<void>(nullptr, [self = shared_from_this()](void* /*nothing*/) {
    Future<void> stopped = self->transport_ ? self->transport_->stop() : ready_future();
    stopped.on_ready([self](Future<void> /*done*/) { self->stopped_promise_.set_value(); });
  }));
}

std::uint64_t Environment::take_sender_key() {
  const std::lock_guard lock(sender_keys_mutex_);
  if (free_sender_keys_.empty()) return ++last_sender_key_;
  const std::uint64_t key = free_sender_keys_.back();
  free_sender_keys_.pop_back();
  return key;
}

void Environment::return_sender_key(std::uint64_t key) {
  const std::lock_guard lock(sender_keys_mutex_);
  free_sender_keys_.push_back(key);
}

void Environment::set_router(std::shared_ptr<EndpointRouter> router) {
  invariant(!owned_router_, "an environment has one router");
  owned_router_ = std::move(router);
  router_.store(owned_router_.get(), std::memory_order_release);
}

std::shared_ptr<Mailbox> Environment::find_endpoint(std::uint64_t key, std::string_view name) {
  auto mailbox = endpoints_.find(key);
  if (mailbox || !router() || stopping_ || hash_name(name) != key) return mailbox;
  router()->activate(name);
  return endpoints_.find(key);
}

EndpointId Environment::local_id(std::string_view name, Lane lane) const noexcept {
  EndpointId id{.peer = self_.id, .host = packed_host_, .lane = lane};
  if (self_.address) id.port = self_.address->port;
  set_name(id, name);
  return id;
}

AnyMessage Environment::check_existence(const CheckExistence& question) {
  const auto mailbox = endpoints_.find(hash_name(question.name));
  if (!mailbox) {
    return AnyMessage::of(AskFailed{
        ErrorKind::not_found, concat(describe(self_), " has no endpoint '", one_line(question.name), "'")});
  }
  const auto missing = std::count_if(question.wire_ids.begin(), question.wire_ids.end(),
                                     [&](std::uint64_t id) { return !mailbox->handler_for(id); });
  if (missing == 0) return AnyMessage::of(local_id(question.name, mailbox->lane()));
  return AnyMessage::of(AskFailed{
      ErrorKind::refused, concat("the endpoint has another type: it does not accept ", missing, " of the ",
                                 question.wire_ids.size(), " messages that the reference would send")});
}

void Environment::complete(std::uint64_t ask, std::uint64_t link, const RpcPeer& replier, AnyMessage reply) {
  if (is_observed()) {
    const std::optional<Question> question = asks_->find(ask, link);
    if (!question) return;
    // The layer's own questions are not shown, so neither are their answers.
    const auto verdict = question->asker.empty() ? MessageTap::Verdict::deliver
                                                 : observe({TappedMessage::Kind::reply,
                                                            {replier.name, question->receiver.name()},
                                                            {self_.name, question->asker},
                                                            &reply.type(),
                                                            reply.get()});
    if (verdict == MessageTap::Verdict::drop) return;
    if (verdict == MessageTap::Verdict::hold) {
      settings_.tap->hold(
          [asks = asks_, ask, held = std::move(reply)]() mutable { asks->complete(ask, held); });
      return;
    }
  }
  asks_->complete(ask, reply);
}

void Environment::reject(const Postmark& postmark, std::string_view receiver, Lane lane,
                         const AskFailed& failure) {
  if (postmark.ask != 0) {
    Responder{shared_from_this(), postmark.origin, postmark.ask}.reply(AnyMessage::of(failure));
  } else {
    count_lost(postmark.count, lane, concat("'", receiver, "'"), failure.cause);
  }
}

void Environment::count_lost(std::uint64_t messages, Lane lane, std::string_view receiver,
                             std::string_view cause) {
  if (messages == 0) return;
  const std::uint64_t before = lost_.fetch_add(messages);
  if (before >= losses_always_logged && std::bit_width(before) == std::bit_width(before + messages)) return;
  // Iskra's own endpoints expect to lose messages when a peer goes, and report that themselves.
  log_at(lane == Lane::user && !stopping_ ? LogLevel::warning : LogLevel::info, self_.name, " lost ",
         messages, messages == 1 ? " message to " : " messages to ", receiver, " (", before + messages,
         " in all): ", cause);
}

MessageTap::Verdict Environment::observe(const TappedMessage& message) const {
  // Asking for the lines is asking to see them, so they pass the default level.
  if (settings_.log_messages) log_line(LogLevel::warning, message.line());
  return settings_.tap ? settings_.tap->see(message) : MessageTap::Verdict::deliver;
}

AskFailed no_such_endpoint(const RpcPeer& where) {
  return {ErrorKind::not_found, concat("it has stopped, or never existed, in ", describe(where))};
}

void Responder::reply(AnyMessage message) const noexcept {
  if (ask == 0) return;
  if (!origin || !origin->link) return environment->complete(ask, 0, environment->self(), std::move(message));
  try {
    origin->link->reply(ask, message);
  } catch (...) {
    if (&message.type() != &MessageTypeOf<AskFailed>::value) fail(std::current_exception());
  }
}

void Responder::fail(const std::exception_ptr& error) const noexcept {
  // Only the kind and the text travel, local or remote, so an error of any type arrives, and in the same way.
  AskFailed failure{ErrorKind::handler_failed, error_text(error)};
  try {
    std::rethrow_exception(error);
  } catch (const Error& ours) {
    failure.kind = ours.kind();
  } catch (...) {
  }
  if (ask == 0) return log_warning("a deferred reply that nobody asked for failed: ", failure.cause);
  failure.cause.resize(std::min(failure.cause.size(), environment->settings().max_message_bytes / 2));
  reply(AnyMessage::of(std::move(failure)));
}

}  // namespace iskra::detail
