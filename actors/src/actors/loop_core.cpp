#include "actors/loop_core.hpp"

#include <iskra/base/log.hpp>

#include "actors/thread_state.hpp"

namespace iskra {
namespace detail {
namespace {

class FunctionRunner final : public Actor {
  void on_error(std::exception_ptr error) override {
    log_error("a function on loop ", name(), " threw: ", error_text(error));
  }
};

}  // namespace

LoopCore::LoopCore(std::string name, std::uint64_t seed, std::shared_ptr<TimerQueue> timers)
    : name_(std::move(name)), random_(seed), timers_(std::move(timers)) {}

void LoopCore::open() {
  // Not owning, or the loop and its own cell would keep each other alive.
  const std::shared_ptr<LoopCore> self(std::shared_ptr<void>(), this);
  own_cell_ = start_cell(self, name_, []() -> Actor* { return new FunctionRunner; });
}

void LoopCore::post(UniqueFunction<void()> function) {
  auto call = [function = std::move(function)](Actor&) { function(); };
  own_cell_->enqueue(std::make_unique<EnvelopeOf<Actor, decltype(call)>>(std::move(call)));
}

CellRef LoopCore::start_cell(std::shared_ptr<LoopCore> self, std::string name,
                             const UniqueFunction<Actor*()>& construct) {
  CellRef cell = ActorCell::create(std::move(self), std::move(name));
  try {
    cell->construct(construct);
  } catch (...) {
    cell->request_stop(std::current_exception());
    cell->end(false);
    throw;
  }
  adopt(*cell) ? schedule(*cell) : cell->end(false);
  return cell;
}

bool LoopCore::adopt(ActorCell& cell) {
  const std::lock_guard lock(cells_mutex_);
  if (closed_) return false;
  cell.retain();
  cell.older = std::exchange(newest_, &cell);
  if (cell.older) cell.older->newer = &cell;
  return true;
}

void LoopCore::forget(ActorCell& cell) noexcept {
  CellRef listed;
  const std::lock_guard lock(cells_mutex_);
  if (!cell.newer && newest_ != &cell) return;
  listed.reset(&cell);
  (cell.newer ? cell.newer->older : newest_) = cell.older;
  if (cell.older) cell.older->newer = cell.newer;
  cell.older = cell.newer = nullptr;
}

void LoopCore::end_cells(bool call_on_stop) noexcept {
  std::unique_lock lock(cells_mutex_);
  closed_ = true;
  while (ActorCell* cell = newest_) {
    lock.unlock();
    cell->end(call_on_stop);
    lock.lock();
  }
}

Timer LoopCore::set_timer(ActorCell& owner, Duration delay, bool repeats, UniqueFunction<void()> function,
                          TimerGuard guard) {
  if (repeats && delay <= Duration::zero()) {
    throw Error(ErrorKind::invalid_argument, concat("a timer's period must be positive, not ", delay));
  }
  auto timer = std::make_shared<TimerState>();
  timer->queue = timers_;
  timer->owner = owner.share();
  timer->function = std::move(function);
  timer->guard = guard;
  if (repeats) timer->period = delay;
  if (closed_) return {};
  arm(timer, delay);
  return Timer(std::move(timer));
}

void LoopCore::arm(std::shared_ptr<TimerState> timer, Duration delay) {
  if (timers_->add(std::move(timer), later(now(), delay))) on_earlier_deadline();
}

}  // namespace detail

Loop* Loop::current() noexcept { return detail::thread_state.loop; }

Timer Loop::after(Duration delay, UniqueFunction<void()> function) {
  auto& core = static_cast<detail::LoopCore&>(*this);
  return core.set_timer(core.own_cell(), delay, false, std::move(function));
}

Timer Loop::every(Duration period, UniqueFunction<void()> function) {
  auto& core = static_cast<detail::LoopCore&>(*this);
  return core.set_timer(core.own_cell(), period, true, std::move(function));
}

}  // namespace iskra
