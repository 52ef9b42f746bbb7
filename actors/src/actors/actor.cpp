#include <iskra/actors/actor.hpp>
#include <iskra/base/log.hpp>

#include "actors/cell.hpp"
#include "actors/loop_core.hpp"
#include "actors/thread_state.hpp"

namespace iskra {
namespace {

/// Hands the cell to Actor's constructor, so that users' constructors need not pass it on.
constinit thread_local detail::ActorCell* cell_under_construction = nullptr;

template <class F>
std::unique_ptr<detail::Envelope> envelope_of(F function) {
  return std::make_unique<detail::EnvelopeOf<Actor, F>>(std::move(function));
}

}  // namespace

namespace detail {

void ActorCell::construct(const UniqueFunction<Actor*()>& constructor) {
  const Override scope(cell_under_construction, this);
  actor_.reset(constructor());
}

template <class Handler>
void ActorCell::guarded(const Handler& handler) noexcept {
  std::exception_ptr error;
  try {
    return handler();
  } catch (...) {
    error = std::current_exception();
  }
  try {
    actor_->on_error(error);
  } catch (...) {
    actor_->Actor::on_error(std::current_exception());
  }
}

bool ActorCell::run_handler(const UniqueFunction<void()>& handler) noexcept {
  guarded(handler);
  return !stopping_;
}

bool ActorCell::handle_messages(std::size_t budget) {
  if (ended_) return false;
  const Override scope(thread_state.cell, this);
  if (!std::exchange(started_, true)) guarded([this] { actor_->on_start(); });
  for (; budget > 0 && !stopping_; --budget) {
    const std::unique_ptr<Envelope> envelope = take_message();
    if (!envelope) break;
    guarded([&] { envelope->deliver(*actor_); });
  }
  if (!stopping_) return !try_sleep();
  end(true);
  return false;
}

void ActorCell::request_stop(std::exception_ptr reason) noexcept {
  stopping_ = true;
  if (!stop_reason_) stop_reason_ = std::move(reason);
}

void ActorCell::end(bool call_on_stop) noexcept {
  if (std::exchange(ended_, true)) return;
  const CellRef keep_alive = share();
  {
    const Override scope(thread_state.cell, this);
    if (started_ && call_on_stop) guarded([this] { actor_->on_stop(); });
    close_mailbox();
    actor_.reset();
  }
  loop_->forget(*this);
  notify_monitors();
}

Timer after_with_guard(Actor& owner, Duration delay, UniqueFunction<void()> function, TimerGuard guard) {
  ActorCell& cell = ActorCell::of(owner);
  return cell.loop().set_timer(cell, delay, false, std::move(function), guard);
}

}  // namespace detail

AnyActorRef::AnyActorRef(detail::ActorCell* cell) noexcept : cell_(cell) {
  if (cell_) cell_->retain();
}

AnyActorRef::~AnyActorRef() {
  if (cell_) cell_->release();
}

AnyActorRef AnyActorRef::create(Loop& loop, std::string name, const UniqueFunction<Actor*()>& construct) {
  auto& core = static_cast<detail::LoopCore&>(loop);
  return AnyActorRef(core.start_cell(core.shared_from_this(), std::move(name), construct).get());
}

const std::string& AnyActorRef::name() const noexcept {
  invariant(cell_ != nullptr, "an empty actor reference has no name");
  return cell_->name();
}

Loop& AnyActorRef::loop() const noexcept {
  invariant(cell_ != nullptr, "an empty actor reference has no loop");
  return cell_->loop();
}

bool AnyActorRef::enqueue(std::unique_ptr<detail::Envelope> envelope) const {
  return cell_ && cell_->enqueue(std::move(envelope));
}

void AnyActorRef::stop() const {
  enqueue(envelope_of([cell = cell_](Actor&) { cell->request_stop(nullptr); }));
}

Future<void> AnyActorRef::stopped() const {
  if (!cell_) return ready_future();
  Promise<void> promise;
  Future<void> result = promise.future();
  cell_->monitor(std::move(promise));
  return result;
}

Actor::Actor() : cell_(std::exchange(cell_under_construction, nullptr)) {
  if (!cell_) throw Error(ErrorKind::invalid_argument, "an actor must be created by Loop::spawn");
}

Actor::~Actor() = default;

Actor* Actor::current() noexcept {
  const detail::ActorCell* cell = detail::thread_state.cell;
  return cell ? cell->actor() : nullptr;
}

void Actor::on_error(std::exception_ptr error) {
  log_error("actor ", name(), " stops after an exception: ", error_text(error));
  stop(std::move(error));
}

Loop& Actor::loop() const noexcept { return cell_->loop(); }

const std::string& Actor::name() const noexcept { return cell_->name(); }

void Actor::stop(std::exception_ptr reason) noexcept { cell_->request_stop(std::move(reason)); }

Timer Actor::after(Duration delay, UniqueFunction<void()> function) {
  return cell_->loop().set_timer(*cell_, delay, false, std::move(function));
}

Timer Actor::every(Duration period, UniqueFunction<void()> function) {
  return cell_->loop().set_timer(*cell_, period, true, std::move(function));
}

void Actor::watch(const AnyActorRef& other, UniqueFunction<void(std::exception_ptr)> function) {
  when_ready(other.stopped(), [function = std::move(function)](Future<void> end) { function(end.error()); });
}

}  // namespace iskra
