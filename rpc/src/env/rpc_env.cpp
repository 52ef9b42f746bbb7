#include <iskra/rpc/rpc_env.hpp>

#include "env/environment.hpp"
#include "env/homes.hpp"
#include "env/names.hpp"
#include "env/sender.hpp"
#include "inbox/inbox.hpp"
#include "wire/link.hpp"

#include <iskra/base/text.hpp>

namespace iskra {

using detail::AnyMessage;
using detail::EndpointId;
using detail::Target;

namespace {

constexpr std::size_t longest_name = 1000;

void check_name(std::string_view name) {
  if (name.empty() || name.size() > longest_name ||
      name.find_first_of(std::string_view("@\0", 2)) != name.npos) {
    throw Error(ErrorKind::invalid_argument, concat("'", one_line(name.substr(0, longest_name)),
                                                    "' cannot name an endpoint: a name has 1 to ",
                                                    longest_name, " bytes, and no @ or NUL"));
  }
}

}  // namespace

Loop& loop_of(Node& node, Lane lane) {
  return lane == Lane::control ? node.control_loop()
                               : (lane == Lane::user ? node.user_loop() : node.bulk_loop());
}

RpcEnv::RpcEnv(Node& node, std::unique_ptr<Transport> transport, RpcSettings settings)
    : environment_(
          std::make_shared<detail::Environment>(*this, node, std::move(transport), std::move(settings))) {
  environment_->start();
  detail::register_home(environment_);
}

RpcEnv::~RpcEnv() {
  shut_down().wait_quietly(std::nullopt, "its RPC environment to shut down");
  detail::unregister_home(*environment_);
}

SharedFuture<void> RpcEnv::shut_down() { return environment_->shut_down(); }
void RpcEnv::disconnect(PeerId peer) { environment_->links().disconnect(peer); }
const RpcPeer& RpcEnv::self() const noexcept { return environment_->self(); }
Node& RpcEnv::node() const noexcept { return environment_->node(); }
const RpcSettings& RpcEnv::settings() const noexcept { return environment_->settings(); }
std::uint64_t RpcEnv::undeliverable_messages() const noexcept { return environment_->lost(); }

Target RpcEnv::add(EndpointOptions options, std::unique_ptr<RpcEndpoint> endpoint,
                   const detail::EndpointType& type) {
  check_name(options.name);
  const Target target = locate(options.name, nullptr, options.lane);
  detail::Inbox::start(environment_, std::move(options), type, std::move(endpoint), nullptr);
  return target;
}

Target RpcEnv::locate(std::string_view name, const RpcAddress* address, Lane lane) const {
  check_name(name);
  EndpointId id = environment_->local_id(name, lane);
  if (address && *address != self().address) {
    id.peer = detail::peer_id_of(*address);
    id.host = environment_->links().remember(*address);
    id.port = address->port;
  }
  return {id, environment_->instance()};
}

Future<Target> RpcEnv::find(std::string_view name, const MessageTypes& types) const {
  const std::size_t at = name.find('@');
  std::optional<RpcAddress> address;
  if (at != name.npos) address = RpcAddress::parse(name.substr(at + 1));
  const EndpointId id = locate(name.substr(0, at), address ? &*address : nullptr, Lane::control).id;

  detail::CheckExistence question{std::string(name.substr(0, at)), {}};
  for (const detail::MessageType* type : types) {
    if (type->codec) question.wire_ids.push_back(type->codec->wire_id());
  }

  Promise<EndpointId> promise;
  Future<EndpointId> found = promise.future();
  const auto& id_type = detail::MessageTypeOf<EndpointId>::value;
  const auto link = id.peer == self().id ? nullptr : environment_->links().route(id);
  if (link) {
    ask_environment(*environment_, *link, id, AnyMessage::of(std::move(question)), id_type,
                    detail::fulfil(std::move(promise)));
  } else {
    AnyMessage answer = id.peer == self().id ? environment_->check_existence(question)
                                             : AnyMessage::of(environment_->links().why_no_route(id));
    detail::AskTable& asks = environment_->asks();
    asks.complete(asks.add({&detail::MessageTypeOf<detail::CheckExistence>::value, &id_type, id,
                            settings().ask_timeout},
                           detail::fulfil(std::move(promise))),
                  answer);
  }
  return found.then([home = environment_->instance()](const EndpointId& endpoint) {
    return Target{detail::adopt(endpoint).id, home};
  });
}

Future<void> RpcEnv::remove(const EndpointId& id) {
  if (id.peer != 0 && id.peer != self().id) {
    throw Error(ErrorKind::invalid_argument,
                concat("cannot stop '", one_line(id.name()), "': it belongs to another RPC environment"));
  }
  const auto mailbox = environment_->endpoints().find(id.key);
  if (!mailbox) return ready_future();
  environment_->endpoints().remove(*mailbox);
  mailbox->close();
  return mailbox->when_ended();
}

void RpcEnv::observe(std::string_view sender, std::string_view receiver, const detail::MessageType& type,
                     const void* message) const {
  if (!environment_->is_observed()) return;
  environment_->observe(
      {TappedMessage::Kind::report, {self().name, sender}, {self().name, receiver}, &type, message});
}

const RpcEndpoint* RpcEnv::peek(std::string_view name) const {
  const auto mailbox = environment_->endpoints().find(detail::hash_name(name));
  return mailbox ? mailbox->endpoint() : nullptr;
}

RpcSender::RpcSender(RpcEnv& env, std::string_view name)
    : sender_(std::make_unique<detail::Sender>(detail::Sender{env.environment_, detail::Sender::Role::task,
                                                              env.environment_->take_sender_key(), name})),
      previous_(std::exchange(detail::thread_slots().sender, sender_.get())) {}

RpcSender::~RpcSender() {
  detail::thread_slots().sender = previous_;
  sender_->environment->return_sender_key(sender_->key);
}

void RpcSender::flush() {
  std::vector<Future<void>> arrivals;
  for (const auto& [link, receiver] : std::exchange(sender_->unconfirmed, {})) {
    Promise<void> arrived;
    arrivals.push_back(arrived.future());
    ask_environment(*sender_->environment, *link, receiver, AnyMessage::of(detail::CheckArrival{}),
                    detail::MessageTypeOf<std::monostate>::value, detail::fulfil(std::move(arrived)));
  }
  for (Future<void>& arrival : arrivals) arrival.get("its messages to arrive");
}

}  // namespace iskra
