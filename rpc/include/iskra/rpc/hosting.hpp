#pragma once

#include <iskra/rpc/rpc_env.hpp>

#include <atomic>
#include <cstdint>
#include <exception>
#include <memory>
#include <string>
#include <string_view>

// What a layer above needs to supervise endpoints, and to move them between environments.
namespace iskra::detail {

/// The peer of a reference that names no environment. Its `host` and `port` are the EndpointRouter's to use.
inline constexpr PeerId movable_peer = 2;

/// Takes over the references whose peer is `movable_peer`. Any thread may call it, with no lock held. The
/// first three mirror the functions of rpc_endpoint_ref.hpp, which it calls in turn with a real target.
class EndpointRouter {
 public:
  virtual ~EndpointRouter() = default;

  virtual bool send(const EndpointId& id, AnyMessage& message, WithoutCredit without_credit) = 0;
  virtual void ask(const EndpointId& id, AnyMessage message, const MessageType& reply_type,
                   const RpcTimeout* timeout, ReplyCallback callback) = 0;
  virtual Future<void> credit(const EndpointId& id) = 0;

  /// A message, local or remote and on any lane, has found no endpoint of this name. The router may create
  /// one, and the look-up is then repeated once.
  virtual void activate(std::string_view name) noexcept = 0;
};

/// An Inbox as its EndpointOwner sees it. Only for the Inbox's own handlers.
class InboxControl {
 public:
  /// Gives an empty Inbox its endpoint, runs `on_start`, and lets the waiting messages flow.
  virtual void install(std::unique_ptr<RpcEndpoint> endpoint) = 0;

  /// The endpoint gets no further call: no message, hook, timer, `when_ready` or resumption, and no
  /// `on_stop`. It is destroyed once the running handler has returned, and before any function of `after`
  /// or `poster` runs. Messages wait for the next `install`.
  virtual void discard() = 0;

  /// As `discard`, and then ends the Inbox. Waiting asks fail with this error; other messages count as lost.
  virtual void abort(ErrorKind kind, std::string cause) = 0;

  /// As those of RpcEndpoint, but they outlive `discard`, and run also while the Inbox is empty.
  virtual Timer after(Duration delay, UniqueFunction<void()> function) = 0;
  virtual UniqueFunction<void(UniqueFunction<void()>)> poster() = 0;

 protected:
  ~InboxControl() = default;
};

/// The traffic of any number of inboxes, summed, so that reading it costs the same for a million as for one.
/// They write to it only while it is on. Any thread may use it.
struct InboxMeter {
  std::atomic<bool> is_on = false;
  std::atomic<std::int64_t> handled = 0;
  /// Messages that are not yet handled. An inbox's share may be short by a sixteenth, or by one message.
  std::atomic<std::int64_t> queued = 0;
};

/// Decides when an Inbox has an endpoint. The Inbox owns it, and calls it as one of its handlers.
class EndpointOwner {
 public:
  virtual ~EndpointOwner() = default;

  /// What `RpcEndpoint::self` gives.
  virtual EndpointId address() const = 0;

  /// Where the Inbox counts its messages, or null. It must last as long as the owner.
  virtual InboxMeter* meter() { return nullptr; }

  /// The Inbox has started, empty.
  virtual void started(InboxControl& inbox) = 0;

  /// Follows each call of the endpoint's `on_error`, with the same error.
  virtual void failed(const std::exception_ptr& error) = 0;

  /// The Inbox ends, after `on_stop` and before the endpoint, if there is one, is destroyed. One that is
  /// stopped while empty rejects its messages. A simulated crash skips this.
  virtual void stopped() = 0;
};

struct Hosting {
  /// Call it once, before any reference is movable. The environment keeps the router until it is destroyed.
  static void set_router(RpcEnv& env, std::shared_ptr<EndpointRouter> router);

  /// The router of the environment whose handler or task is running, or null.
  static EndpointRouter* current_router() noexcept;

  /// As `RpcEnv::setup_endpoint`, for endpoints of `type`. The name may hold '@'.
  static void adopt(RpcEnv& env, EndpointOptions options, const EndpointType& type,
                    std::unique_ptr<EndpointOwner> owner);

  /// A target in `env` by name, which may hold '@'.
  static Target local_target(RpcEnv& env, std::string_view name, Lane lane);

  /// Sets `key` and `label`.
  static void set_name(EndpointId& id, std::string_view name) noexcept;

  /// If an endpoint's handler is sending, it is out of credit until `ready`.
  static void stall_sender(Future<void> ready);

  static void count_lost(RpcEnv& env, std::string_view receiver, std::string_view cause);
};

}  // namespace iskra::detail
