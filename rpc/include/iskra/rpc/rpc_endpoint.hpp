#pragma once

#include <iskra/actors/future.hpp>
#include <iskra/actors/loop.hpp>
#include <iskra/rpc/coroutine.hpp>
#include <iskra/rpc/rpc_endpoint_ref.hpp>

#include <exception>
#include <string>
#include <type_traits>
#include <utility>

namespace iskra {

class RpcEnv;

namespace detail {

/// Gives the future's error, if it ends in one, to the endpoint's `on_error`.
void report_failure(const RpcEndpoint& endpoint, Future<void> future);

}  // namespace detail

/// State that is reached only through messages. Derive from it, list the messages, write a public handler for
/// each, and give it to `RpcEnv::setup_endpoint`:
///
///     using Messages = iskra::Messages<Offer, GetBest, GetFinal>;
///     void receive(Offer);
///     double receive_and_reply(GetBest) const;
///     iskra::Future<double> receive_and_reply(GetFinal);  // Replies when the future is ready.
///
/// A method that returns a Future may be a coroutine, and `co_await` futures, sends and `sleep_for`. While it
/// is suspended the endpoint's other handlers, timers and coroutines may run; between two suspensions nothing
/// else does. One that is suspended when the endpoint stops is destroyed, and its future fails with
/// `stopped`.
///
/// Its life is: construct, `on_start`, messages, `on_stop`, destroy. Handlers, hooks and timers run one at a
/// time on the endpoint's loop, and must not wait. The protected methods are for those, not the constructor.
class RpcEndpoint {
 public:
  RpcEndpoint() = default;
  RpcEndpoint(const RpcEndpoint&) = delete;
  RpcEndpoint& operator=(const RpcEndpoint&) = delete;
  virtual ~RpcEndpoint() = default;

  virtual void on_start() {}
  virtual void on_stop() {}

  /// Gets what a hook, a timer or a one-way handler threw; the endpoint lives on. The default logs it.
  /// What `receive_and_reply` throws goes to the asker instead.
  virtual void on_error(std::exception_ptr error);

  virtual void on_connected(const RpcPeer& /*peer*/) {}

  /// The connection on this endpoint's lane has ended, or the last one on any lane has. It follows the
  /// messages that arrived through it; those still on their way, in either direction, are lost.
  virtual void on_disconnected(const RpcPeer& /*peer*/) {}

  /// Dialling failed, or a connection ended without a goodbye. `on_disconnected` follows the latter.
  virtual void on_network_error(const RpcPeer& /*peer*/, const Error& /*error*/) {}

 protected:
  /// `self(this)` and `self<Protocol>()` refer to this endpoint.
  template <class P>
  RpcEndpointRef<P> self(const P* /*self*/ = nullptr) const {
    return RpcEndpointRef<P>(target());
  }

  const std::string& name() const;
  RpcEnv& env() const;

  /// Where the message that is being handled came from; this environment outside a message's handler.
  const RpcPeer& sender() const;

  /// The clock and the random numbers to use, so that a simulation replays.
  Instant now() const;
  Random& random() const;

  /// The node's files, from `RpcSettings::files`. Throws `invalid_argument` if that is not set.
  FileSystem& files() const;

  /// Stops this endpoint after the messages that it already has.
  void stop() const;

  /// Ready after `delay`, for `co_await`.
  Future<void> sleep_for(Duration delay) const;

  /// Lets a coroutine run on its own, as from a hook or a timer. What it throws goes to `on_error`.
  void detach(Future<void> running) const { detail::report_failure(*this, std::move(running)); }

  // The functions given to the next three run as handlers, so they may capture `this`.

  /// Keep the timer, or `detach` it. It ends with the endpoint.
  Timer after(Duration delay, UniqueFunction<void()> function) const;
  Timer every(Duration period, UniqueFunction<void()> function) const;

  /// Calls `function(ready_future)`, unless the endpoint has stopped by then. Other handlers run meanwhile.
  template <class T, class F>
  requires std::is_invocable_v<F&, Future<T>>
  void when_ready(Future<T> future, F function) const {
    future.on_ready([post = poster(), function = std::move(function)](Future<T> ready) mutable {
      post([function = std::move(function), ready = std::move(ready)]() mutable {
        function(std::move(ready));
      });
    });
  }

 private:
  friend class detail::Inbox;
  friend void detail::report_failure(const RpcEndpoint& endpoint, Future<void> future);

  detail::Inbox& inbox() const;
  detail::Target target() const;
  detail::Poster poster() const;

  detail::Inbox* inbox_ = nullptr;
};

}  // namespace iskra
