#pragma once

#include <iskra/rpc/rpc_env.hpp>

#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <utility>

namespace iskra {

namespace detail {

struct ProbedMessage {
  AnyMessage message;
  std::shared_ptr<void> promise;  ///< Of the reply, if it was asked.
};

/// What a probe has received and its test has not yet taken.
struct ProbeQueue {
  /// Runs the simulation until a message is there, and throws `check_failed` unless it is as expected.
  ProbedMessage take(const MessageType& type, bool asked, Duration within);
  void expect_nothing(Duration span);

  std::string name;
  std::deque<ProbedMessage> messages;
  std::function<bool(const std::function<bool()>& condition, Duration within)> run_until;
};

template <class... Ms>
struct ProbeEndpoint final : RpcEndpoint {
  using Messages = iskra::Messages<Ms...>;

  explicit ProbeEndpoint(std::shared_ptr<ProbeQueue> received) : queue(std::move(received)) {}

  template <class M>
  void receive(M message) {
    queue->messages.push_back({AnyMessage::of(std::move(message)), nullptr});
  }

  template <DeclaresReply M>
  Future<typename M::Reply> receive_and_reply(M message) {
    auto promise = std::make_shared<Promise<typename M::Reply>>();
    queue->messages.push_back({AnyMessage::of(std::move(message)), promise});
    return promise->future();
  }

  std::shared_ptr<ProbeQueue> queue;
};

}  // namespace detail

/// An ask that a probe has received. The asker gets an error if this is destroyed before `reply` is set.
template <class M>
struct Asked {
  M message;
  Promise<typename M::Reply> reply;
};

/// An endpoint that a test plays by hand, in place of a real one. `Simulation::probe` makes it, and it must
/// not outlive that. Each expectation runs the simulation until a message comes, and throws `check_failed` if
/// none does or it is another.
template <class... Ms>
class Probe {
 public:
  using Ref = RpcEndpointRef<detail::ProbeEndpoint<Ms...>>;

  Probe(Ref ref, std::shared_ptr<detail::ProbeQueue> queue) : ref_(ref), queue_(std::move(queue)) {}

  /// It converts to a reference to any protocol that has only messages among Ms.
  const Ref& ref() const noexcept { return ref_; }

  /// How many messages wait to be taken.
  std::size_t size() const noexcept { return queue_->messages.size(); }

  template <class M>
  requires detail::is_listed<M, Messages<Ms...>> M expect(Duration within = std::chrono::minutes(10)) {
    return std::move(queue_->take(detail::MessageTypeOf<M>::value, false, within).message.template as<M>());
  }

  /// M declares `using Reply = ...;`.
  template <detail::DeclaresReply M>
  requires detail::is_listed<M, Messages<Ms...>> Asked<M> expect_ask(
      Duration within = std::chrono::minutes(10)) {
    const detail::ProbedMessage asked = queue_->take(detail::MessageTypeOf<M>::value, true, within);
    return {std::move(asked.message.as<M>()),
            std::move(*static_cast<Promise<typename M::Reply>*>(asked.promise.get()))};
  }

  void expect_nothing(Duration span) { queue_->expect_nothing(span); }

 private:
  Ref ref_;
  std::shared_ptr<detail::ProbeQueue> queue_;
};

}  // namespace iskra
