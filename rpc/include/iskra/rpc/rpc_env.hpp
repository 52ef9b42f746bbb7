#pragma once

#include <iskra/actors/node.hpp>
#include <iskra/rpc/handlers.hpp>
#include <iskra/rpc/rpc_endpoint.hpp>
#include <iskra/rpc/rpc_endpoint_ref.hpp>
#include <iskra/rpc/transport.hpp>

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace iskra {

namespace detail {
struct Hosting;
struct Sender;
}  // namespace detail

template <class E>
concept Endpoint = std::derived_from<E, RpcEndpoint> && Protocol<E>;

struct EndpointOptions {
  std::string name;  ///< Unique within the environment.
  Lane lane = Lane::user;
  bool isolated = false;  ///< Gives it a thread of its own instead of the lane's loop.
};

/// One process's endpoints, and its connections to other processes. Any thread may call it.
class RpcEnv {
 public:
  /// An environment without a network. The node must outlive it.
  explicit RpcEnv(Node& node, RpcSettings settings = {}) : RpcEnv(node, nullptr, std::move(settings)) {}

  /// Listens, if the settings say so. Throws `invalid_argument` for bad settings, and `io` if no port can be
  /// bound. A null transport means no network.
  RpcEnv(Node& node, std::unique_ptr<Transport> transport, RpcSettings settings);

  RpcEnv(const RpcEnv&) = delete;
  RpcEnv& operator=(const RpcEnv&) = delete;

  /// Shuts down and waits for that, so it must not run in a handler.
  ~RpcEnv();

  /// Constructs an E on this thread and starts it. Throws `already_exists` if the name is taken, and
  /// `stopped` after `shut_down`.
  template <Endpoint E, class... Arguments>
  RpcEndpointRef<E> setup_endpoint(EndpointOptions options, Arguments&&... arguments) {
    return RpcEndpointRef<E>(add(std::move(options),
                                 std::make_unique<E>(std::forward<Arguments>(arguments)...),
                                 detail::EndpointTypeOf<E>::value));
  }

  /// A reference to whatever has, or will have, that name here. Nothing is checked.
  template <Protocol P>
  RpcEndpointRef<P> endpoint_ref(std::string_view name, Lane lane = Lane::user) const {
    return RpcEndpointRef<P>(locate(name, nullptr, lane));
  }

  /// The same for the environment at `address`. Nothing is sent.
  template <Protocol P>
  RpcEndpointRef<P> endpoint_ref(std::string_view name, const RpcAddress& address,
                                 Lane lane = Lane::user) const {
    return RpcEndpointRef<P>(locate(name, &address, lane));
  }

  /// Asks for the endpoint `name`, here, or `name@host:port`. Fails as an ask does: with `not_found` if there
  /// is none, and with `refused` if it does not accept all of P's messages.
  template <Protocol P>
  Future<RpcEndpointRef<P>> lookup(std::string_view name) const {
    return find(name, types_of(typename P::Messages{})).then([](const detail::Target& target) {
      return RpcEndpointRef<P>(target);
    });
  }

  template <Protocol P>
  Future<RpcEndpointRef<P>> lookup(std::string_view name, const RpcAddress& address) const {
    return lookup<P>(std::string(name) + '@' + address.to_string());
  }

  /// Frees the name, and stops the local endpoint after the messages that it already has. The future is ready
  /// when it has been destroyed, and at once if there is none.
  template <class P>
  Future<void> stop(const RpcEndpointRef<P>& endpoint) {
    return remove(endpoint.target().id);
  }

  /// Stops every endpoint, after the messages that it has; fails the asks that still wait; writes what is
  /// queued for connected peers, for two seconds at most; and closes. It never waits itself. Idempotent.
  SharedFuture<void> shut_down();

  /// Ends the connections to a peer, as if they had broken. A later message dials again.
  void disconnect(PeerId peer);

  /// This environment as its peers see it.
  const RpcPeer& self() const noexcept;
  const std::optional<RpcAddress>& address() const noexcept { return self().address; }

  Node& node() const noexcept;
  const RpcSettings& settings() const noexcept;

  /// How many one-way messages were lost here: for want of an endpoint, a handler or a connection.
  std::uint64_t undeliverable_messages() const noexcept;

  /// Shows the log and the tap a message between local actors that are not endpoints.
  template <class M>
  void report(std::string_view sender, std::string_view receiver, const M& message) const {
    observe(sender, receiver, detail::MessageTypeOf<M>::value, &message);
  }

  /// The endpoint of that name and class, or null. Only for a simulation, between its steps.
  template <Endpoint E>
  const E* inspect(std::string_view name) const {
    return dynamic_cast<const E*>(peek(name));
  }

 private:
  friend class RpcSender;
  friend struct detail::Hosting;
  using MessageTypes = std::vector<const detail::MessageType*>;

  template <class... Ms>
  static MessageTypes types_of(Messages<Ms...> /*list*/) {
    return {&detail::MessageTypeOf<Ms>::value...};
  }

  detail::Target add(EndpointOptions options, std::unique_ptr<RpcEndpoint> endpoint,
                     const detail::EndpointType& type);
  detail::Target locate(std::string_view name, const RpcAddress* address, Lane lane) const;
  Future<detail::Target> find(std::string_view name, const MessageTypes& types) const;
  Future<void> remove(const detail::EndpointId& id);
  void observe(std::string_view sender, std::string_view receiver, const detail::MessageType& type,
               const void* message) const;
  const RpcEndpoint* peek(std::string_view name) const;

  std::shared_ptr<detail::Environment> environment_;
};

/// While it lives, the thread that made it is a sender of its own in `env`, with its own order and credits.
/// An executor puts one around each task, so that the references that a task captured work there.
class RpcSender {
 public:
  /// `name` must outlive it.
  explicit RpcSender(RpcEnv& env, std::string_view name = "task");
  RpcSender(const RpcSender&) = delete;
  RpcSender& operator=(const RpcSender&) = delete;
  ~RpcSender();

  /// Waits until all that it has sent has reached the receivers' environments, and so their inboxes. Throws
  /// `unreachable` or `timeout` if some of it may not have. Free if it sent nothing remote.
  void flush();

 private:
  std::unique_ptr<detail::Sender> sender_;
  void* previous_;
};

}  // namespace iskra
