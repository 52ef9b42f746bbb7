#pragma once

#include <iskra/actors/future.hpp>
#include <iskra/actors/loop.hpp>

#include <cstddef>
#include <exception>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>

namespace iskra {

class Actor;

namespace detail {

class ActorCell;

/// One message on its way. It shares one allocation with its place in the mailbox.
class Envelope {
 public:
  virtual ~Envelope() = default;
  virtual void deliver(Actor& receiver) = 0;

  static void* operator new(std::size_t size);
  static void operator delete(void* envelope) noexcept;
};

template <class A, class F>
class EnvelopeOf final : public Envelope {
 public:
  static_assert(alignof(F) <= alignof(std::max_align_t), "an over-aligned message must be held by pointer");
  explicit EnvelopeOf(F&& function) : function_(std::move(function)) {}
  void deliver(Actor& receiver) override { function_(static_cast<A&>(receiver)); }

 private:
  F function_;
};

}  // namespace detail

/// A reference to an actor of any type. It may be copied and used on any thread, and may outlive the actor
/// and its loop: messages to an actor that has stopped are destroyed unread.
class AnyActorRef {
 public:
  AnyActorRef() = default;
  explicit AnyActorRef(detail::ActorCell* cell) noexcept;
  AnyActorRef(const AnyActorRef& other) noexcept : AnyActorRef(other.cell_) {}
  AnyActorRef(AnyActorRef&& other) noexcept : cell_(std::exchange(other.cell_, nullptr)) {}
  ~AnyActorRef();

  AnyActorRef& operator=(AnyActorRef other) noexcept {
    std::swap(cell_, other.cell_);
    return *this;
  }

  explicit operator bool() const noexcept { return cell_ != nullptr; }
  bool operator==(const AnyActorRef&) const = default;

  const std::string& name() const noexcept;
  Loop& loop() const noexcept;

  /// Stops the actor after the messages that were sent before.
  void stop() const;

  /// Ready once the actor has been destroyed; it holds the exception that ended the actor, if one did.
  Future<void> stopped() const;

  /// False if the actor has stopped.
  bool enqueue(std::unique_ptr<detail::Envelope> envelope) const;

 private:
  friend class Loop;
  friend class Actor;

  static AnyActorRef create(Loop& loop, std::string name, const UniqueFunction<Actor*()>& construct);

  detail::ActorCell* cell_ = nullptr;
};

template <class A, class Message>
concept Receives = requires(A& actor, Message message) {
  actor.receive(std::move(message));
};

/// A typed reference. Messages from one sender arrive in order. A mailbox has no bound of its own: the RPC
/// layer's credits provide that. `send` and `post` return false if the actor has stopped.
template <class A>
class ActorRef : public AnyActorRef {
 public:
  ActorRef() = default;

  template <class Derived>
  requires(!std::is_same_v<Derived, A> && std::is_convertible_v<Derived*, A*>)
      ActorRef(ActorRef<Derived> other)
  noexcept : AnyActorRef(std::move(other)) {}

  /// Moves `message` to the actor's `receive(Message)`.
  template <class Message>
  requires Receives<A, Message>
  bool send(Message message) const {
    return post([message = std::move(message)](A& actor) mutable { actor.receive(std::move(message)); });
  }

  /// The future of what `receive(Message)` returns or throws; `ErrorKind::stopped` if it never runs.
  template <class Message>
  requires Receives<A, Message>
  auto ask(Message message) const {
    return call(
        [message = std::move(message)](A& actor) mutable { return actor.receive(std::move(message)); });
  }

  /// Runs `function(actor)` as one of the actor's handlers.
  template <class F>
  bool post(F function) const {
    return enqueue(std::make_unique<detail::EnvelopeOf<A, F>>(std::move(function)));
  }

  /// As `post`, with the future of the result.
  template <class F>
  auto call(F function) const {
    Promise<std::invoke_result_t<F&, A&>> promise;
    auto result = promise.future();
    post([function = std::move(function), promise = std::move(promise)](A& actor) mutable {
      promise.set_from([&] { return function(actor); });
    });
    return result;
  }

 private:
  friend class Loop;
  friend class Actor;

  explicit ActorRef(AnyActorRef untyped) noexcept : AnyActorRef(std::move(untyped)) {}
};

/// State that only its own handlers touch, one at a time. Derive from it, write a public `receive` for each
/// type of message, and create it with `Loop::spawn`. It lives until it is stopped or its loop shuts down,
/// whether or not references remain, and is destroyed on its loop. The protected methods are for the
/// constructor and the handlers.
class Actor {
 public:
  Actor(const Actor&) = delete;
  Actor& operator=(const Actor&) = delete;
  virtual ~Actor();

  /// The actor whose handler is running on this thread, or null.
  static Actor* current() noexcept;

 protected:
  Actor();

  /// Runs before the first message.
  virtual void on_start() {}

  /// Runs last, if `on_start` ran. A simulated crash skips it.
  virtual void on_stop() {}

  /// A handler threw. By default this logs the error and stops the actor with it.
  virtual void on_error(std::exception_ptr error);

  Loop& loop() const noexcept;
  Instant now() const noexcept { return loop().now(); }
  const std::string& name() const noexcept;

  /// `self(this)` is a reference to this actor.
  template <class A>
  ActorRef<A> self(const A* /*self*/) const {
    return ActorRef<A>(AnyActorRef(cell_));
  }

  /// Ends the actor when the running handler returns. Waiting messages are destroyed unread.
  void stop(std::exception_ptr reason = nullptr) noexcept;

  // The functions given to the next four run as handlers of this actor, so they may capture `this`.

  Timer after(Duration delay, UniqueFunction<void()> function);
  Timer every(Duration period, UniqueFunction<void()> function);

  /// Calls `function(reason)` when `other` has stopped. The reason is null after an orderly stop.
  void watch(const AnyActorRef& other, UniqueFunction<void(std::exception_ptr)> function);

  /// Calls `function(ready_future)`.
  template <class T, class F>
  requires std::is_invocable_v<F&, Future<T>>
  void when_ready(Future<T> future, F function) {
    future.on_ready([actor = self(this), function = std::move(function)](Future<T> ready) mutable {
      actor.post([function = std::move(function), ready = std::move(ready)](Actor&) mutable {
        function(std::move(ready));
      });
    });
  }

 private:
  friend class detail::ActorCell;

  detail::ActorCell* cell_;
};

template <class A, class... Arguments>
ActorRef<A> Loop::spawn(std::string name, Arguments&&... arguments) {
  static_assert(std::is_base_of_v<Actor, A>, "an actor derives from iskra::Actor");
  auto construct = [&]() -> Actor* { return new A(std::forward<Arguments>(arguments)...); };
  return ActorRef<A>(AnyActorRef::create(*this, std::move(name), [&construct] { return construct(); }));
}

}  // namespace iskra
