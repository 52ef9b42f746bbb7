#include "seeded/world.hpp"

#include <algorithm>

#include "actors/tasks.hpp"
#include "seeded/virtual_node.hpp"

namespace iskra::detail {
namespace {

/// A doomed fiber that swallows NodeCrashed this often will never unwind, and is dropped as it stands.
constexpr int most_refused_waits = 1000;

/// The worlds of this thread, oldest first. Waits from outside drive the newest.
std::vector<World*>& open_worlds() {
  static thread_local std::vector<World*> worlds;
  return worlds;
}

VirtualNode* node_of(const Runnable& runnable) {
  return runnable.fiber ? runnable.fiber->node : static_cast<VirtualLoop&>(runnable.cell->loop()).node();
}

}  // namespace

World::World(const SeededLoop::Options& options) : options_(options), random_(options.seed, 0) {}

void World::open() {
  if (thread_state.loop || thread_state.slots) {
    throw Error(ErrorKind::invalid_argument,
                "a simulation cannot start inside a handler or another simulation");
  }
  own_loop_ = std::make_shared<VirtualLoop>(shared_from_this(), nullptr, "simulation");
  open_worlds().push_back(this);
  thread_state.simulator = this;
}

void World::close() noexcept {
  before_step = nullptr;
  after_step = nullptr;
  explain = nullptr;
  log_threshold = LogLevel::off;
  // Whatever reacts to a crash may add nodes.
  for (std::size_t crashed = 0; crashed < nodes_.size();) {
    const std::size_t count = nodes_.size();
    for (std::size_t index = count; index > crashed; --index) nodes_[index - 1]->crash();
    crashed = count;
  }
  own_loop_->shut_down();
  own_timers_->close();
  node_timers_->close();
  ready_.clear();
  nodes_.clear();
  own_loop_ = nullptr;
  std::erase(open_worlds(), this);
  thread_state.simulator = open_worlds().empty() ? nullptr : open_worlds().back();
}

std::shared_ptr<SeededNode> World::add_node(std::string name) {
  return nodes_.emplace_back(std::make_shared<VirtualNode>(shared_from_this(), std::move(name)));
}

VirtualNode* World::current_node() const noexcept {
  if (thread_state.loop) return static_cast<const VirtualLoop*>(thread_state.loop)->node();
  return fiber_ ? fiber_->node : nullptr;
}

Instant World::next_deadline() const noexcept {
  return std::min(own_timers_->next_deadline(), node_timers_->next_deadline());
}

std::optional<Runnable> World::choose(Instant deadline) {
  while (true) {
    for (TimerQueue* timers : {own_timers_.get(), node_timers_.get()}) {
      // Singly, so that each is a step.
      while (timers->next_deadline() <= now_) timers->fire_next(now_, 1);
    }
    while (!ready_.empty()) {
      std::swap(ready_[random_.below(ready_.size())], ready_.back());
      Runnable chosen = std::move(ready_.back());
      ready_.pop_back();
      VirtualNode* node = node_of(chosen);
      if (!node || !(node->is_paused() || node->has_crashed())) return chosen;
      if (node->is_paused()) node->park(std::move(chosen));
    }
    const Instant next = next_deadline();
    if (next > deadline || next == Instant::max()) return std::nullopt;
    now_ = next;
  }
}

bool World::step(Instant deadline) {
  if (thread_state.loop || fiber_) {
    throw Error(ErrorKind::invalid_argument, "a simulation cannot be run from inside one of its own steps");
  }
  std::optional<Runnable> chosen = choose(deadline);
  if (!chosen) return false;
  ++steps_;
  const VirtualNode* node = before_step ? node_of(*chosen) : nullptr;
  if (node) before_step(node->name());
  if (chosen->fiber) {
    resume(chosen->fiber);
  } else {
    auto& loop = static_cast<VirtualLoop&>(chosen->cell->loop());
    loop.enter([&] {
      if (chosen->cell->run(1)) loop.schedule(*chosen->cell);
    });
  }
  if (node && before_step) before_step({});
  bury_crashed_nodes();
  if (after_step) {
    own_loop_->enter([this] { after_step(); });
    bury_crashed_nodes();
  }
  return true;
}

void World::bury(VirtualNode& node) {
  crashed_.push_back(&node);
  if (!thread_state.loop && !fiber_) bury_crashed_nodes();
}

void World::bury_crashed_nodes() {
  if (crashed_.empty() || burying_) return;
  const Override scope(burying_, true);
  while (!crashed_.empty()) {
    for (VirtualNode* node : std::exchange(crashed_, {})) node->unwind();
  }
}

void World::resume(const std::shared_ptr<Fiber>& fiber) {
  if (fiber->has_ended) return;
  const Override state(thread_state, {.slots = &fiber->slots, .simulator = this});
  const Override current(fiber_, fiber.get());
  const Override running(fiber->is_running, true);
  if (!fiber->coroutine) {
    fiber->coroutine = Coroutine::acquire();
    fiber->coroutine->assign([this, &self = *fiber] {
      if (self.is_doomed) self.body = [] { throw NodeCrashed{}; };
      std::exception_ptr error = run_to_end(self.body);
      self.slots = {};
      end_fiber(self, std::move(error));
    });
  }
  fiber->coroutine->transfer();
  if (fiber->coroutine->is_finished()) {
    Coroutine::recycle(std::move(fiber->coroutine));
  } else if (fiber->refused_waits > most_refused_waits) {
    fiber->coroutine = nullptr;
    end_fiber(*fiber, std::make_exception_ptr(Error(ErrorKind::stopped, "the thread would not unwind")));
  }
}

void World::end_fiber(Fiber& fiber, std::exception_ptr error) {
  fiber.has_ended = true;
  std::exchange(fiber.on_end, nullptr)(std::move(error));
  fiber.node->forget(fiber);
}

void World::suspend(Fiber& fiber, FutureCore* future, std::optional<Duration> timeout,
                    std::string_view what) {
  if (!fiber.is_doomed) {
    auto wake = [this, sleeper = fiber.weak_from_this(), number = fiber.wait_number] {
      std::shared_ptr<Fiber> woken = sleeper.lock();
      if (!woken || woken->wait_number != number) return;
      ++woken->wait_number;
      make_ready({.fiber = std::move(woken)});
    };
    if (future) future->subscribe(std::make_unique<ContinuationOf<decltype(wake)>>(wake));
    const Timer timer = timeout ? own_loop_->after(*timeout, wake) : Timer();
    const Override label(fiber.waits_for, what);
    fiber.waits_since = now_;
    fiber.coroutine->transfer();
    ++fiber.wait_number;
  }
  if (!fiber.is_doomed) return;
  if (++fiber.refused_waits > most_refused_waits) fiber.coroutine->transfer();
  throw NodeCrashed{};
}

bool World::wait(FutureCore& future, std::optional<Duration> timeout, std::string_view what) {
  if (!fiber_) {
    const auto deadline = timeout ? std::optional(later(now_, *timeout)) : std::nullopt;
    return drive([&] { return future.is_ready(); }, deadline, what);
  }
  suspend(*fiber_, &future, timeout, what);
  return future.is_ready();
}

void World::take_time() {
  Fiber* fiber = current_fiber();
  if (!fiber) return;
  const double span =
      static_cast<double>(options_.task_time.count()) * fiber->node->slowdown() * random_.uniform();
  const auto whole = std::chrono::microseconds(static_cast<std::int64_t>(std::min(span, 1e18) / 1000));
  suspend(*fiber, nullptr, whole, "its own work to finish");
}

bool World::drive(const UniqueFunction<bool()>& is_done, std::optional<Instant> deadline,
                  std::string_view what) {
  const Instant limit = deadline.value_or(later(now_, options_.patience));
  const std::uint64_t first_step = steps_;
  while (!is_done()) {
    if (steps_ - first_step >= options_.step_limit)
      give_up(what, concat(options_.step_limit, " steps did not end it"));
    if (step(limit)) continue;
    if (deadline) {
      if (limit != Instant::max()) now_ = limit;
      return is_done();
    }
    if (next_deadline() == Instant::max()) give_up(what, "nothing is left to run");
    give_up(what, concat(options_.patience, " of virtual time did not end it"));
  }
  return true;
}

std::string World::whereabouts() const {
  return concat("seed ", options_.seed, ", at ", now_.time_since_epoch());
}

void World::give_up(std::string_view what, std::string_view why) {
  std::string report =
      concat("the simulation (", whereabouts(), ") is stuck in a wait for ", what, ": ", why);
  for (const std::string& line : waits()) report += concat("\n  ", line);
  if (!first_stuck_wait) first_stuck_wait = std::make_exception_ptr(Error(ErrorKind::timeout, report));
  throw Error(ErrorKind::timeout, report);
}

std::vector<std::string> World::waits() const {
  std::vector<std::string> lines;
  for (const auto& node : nodes_) {
    if (node->is_paused()) lines.push_back(concat(node->name(), " is paused"));
    for (const auto& fiber : node->fibers()) {
      if (fiber->waits_for.empty()) continue;
      lines.push_back(concat(node->name(), "/", fiber->name, " waits for ", fiber->waits_for, " since ",
                             fiber->waits_since.time_since_epoch()));
    }
  }
  if (explain) explain(lines);
  return lines;
}

void World::log(LogLevel level, std::string_view line) {
  if (log_sink) log_sink(level, line);
}

}  // namespace iskra::detail
