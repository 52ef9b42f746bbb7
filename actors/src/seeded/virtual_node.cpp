#include "seeded/virtual_node.hpp"

#include <algorithm>
#include <deque>

#include "actors/tasks.hpp"

namespace iskra::detail {
namespace {

/// Every simulation begins at the start of 2030.
constexpr std::chrono::seconds calendar_start{1'893'456'000};

class FiberPool final : public TaskPool {
 public:
  FiberPool(VirtualNode& node, std::string name, int threads)
      : node_(node), state_(std::make_shared<State>(State{.name = std::move(name), .threads = threads})) {}

  ~FiberPool() override {
    static_cast<void>(close());
    if (state_->busy == 0) return;
    node_.join_fibers([this](const Fiber& fiber) { return fiber.pool == this; }, "running tasks to end");
  }

  void run(UniqueFunction<void()> task) override {
    if (state_->closed || node_.has_crashed()) return;
    state_->tasks.push_back(std::move(task));
    start_next();
  }

  Future<void> close() override {
    state_->closed = true;
    std::exchange(state_->tasks, {});
    return state_->busy == 0 ? ready_future() : state_->drained.emplace_back().future();
  }

 private:
  /// Shared with the fibers, because a task may destroy its own pool.
  struct State {
    std::string name;
    int threads = 0;
    int busy = 0;
    bool closed = false;
    std::deque<UniqueFunction<void()>> tasks;
    std::vector<Promise<void>> drained;
  };

  void start_next() {
    if (state_->tasks.empty() || state_->busy == state_->threads || node_.has_crashed()) return;
    ++state_->busy;
    auto body = [task = std::move(state_->tasks.front())] {
      this_thread::take_time();
      task();
    };
    state_->tasks.pop_front();
    node_.start_fiber(state_->name, this, std::move(body), [this, state = state_, &node = node_](auto error) {
      --state->busy;
      if (!node.has_crashed()) report_task_error(state->name, error);
      if (!state->closed) return start_next();
      if (state->busy > 0) return;
      for (Promise<void>& promise : std::exchange(state->drained, {})) promise.set_value();
    });
  }

  VirtualNode& node_;
  std::shared_ptr<State> state_;
};

}  // namespace

VirtualLoop::VirtualLoop(std::shared_ptr<World> world, VirtualNode* node, std::string name)
    : LoopCore(std::move(name), world->random()(), world->timers_of(node)),
      world_(std::move(world)),
      node_(node) {
  open();
}

Instant VirtualLoop::now() const noexcept { return world_->now(); }

void VirtualLoop::set_poller(std::shared_ptr<Poller> /*poller*/) {
  throw Error(ErrorKind::invalid_argument, concat("the simulated loop ", name(), " cannot do real I/O"));
}

void VirtualLoop::schedule(ActorCell& cell) {
  if (!closed_) world_->make_ready({.cell = cell.share()});
}

void VirtualLoop::enter(const UniqueFunction<void()>& function) {
  {
    const Override state(thread_state, {.loop = this, .slots = &slots_, .simulator = world_.get()});
    const Override depth(depth_, depth_ + 1);
    function();
  }
  if (close_requested_) shut_down();
}

void VirtualLoop::shut_down() {
  if (closed_) return;
  close_requested_ = true;
  if (depth_ > 0) return;
  closed_ = true;
  const auto keep_alive = shared_from_this();
  enter([this] {
    end_cells(!node_ || !node_->has_crashed());
    timers().remove_all_of(*this);
    slots_ = {};
  });
}

VirtualNode::VirtualNode(std::shared_ptr<World> world, std::string name)
    : world_(std::move(world)), name_(std::move(name)), random_(world_->random()()) {}

Duration VirtualNode::unix_time() const noexcept { return calendar_start + now().time_since_epoch(); }

Loop& VirtualNode::lane(std::shared_ptr<VirtualLoop>& loop, const char* name) {
  if (!loop) loop = start_loop(name);
  return *loop;
}

std::shared_ptr<Loop> VirtualNode::isolated_loop(std::string name) {
  return isolated_.emplace_back(start_loop(std::move(name)));
}

std::shared_ptr<VirtualLoop> VirtualNode::start_loop(std::string name) {
  auto loop = std::make_shared<VirtualLoop>(world_, this, std::move(name));
  if (shut_down_) loop->shut_down();
  return loop;
}

std::unique_ptr<TaskPool> VirtualNode::task_pool(std::string name, int threads) {
  check_pool_size(name, threads);
  return std::make_unique<FiberPool>(*this, std::move(name), threads);
}

Future<void> VirtualNode::start_thread(std::string name, UniqueFunction<void()> body) {
  Promise<void> promise;
  Future<void> result = promise.future();
  if (shut_down_ || crashed_) return result;
  start_fiber(std::move(name), nullptr, std::move(body),
              [promise = std::move(promise)](auto error) mutable { settle(promise, std::move(error)); });
  return result;
}

void VirtualNode::start_fiber(std::string name, const TaskPool* pool, UniqueFunction<void()> body,
                              UniqueFunction<void(std::exception_ptr)> on_end) {
  auto fiber = std::make_shared<Fiber>();
  fiber->name = std::move(name);
  fiber->node = this;
  fiber->pool = pool;
  fiber->body = std::move(body);
  fiber->on_end = std::move(on_end);
  fibers_.push_back(fiber);
  world_->make_ready({.fiber = std::move(fiber)});
}

void VirtualNode::forget(const Fiber& fiber) {
  std::erase_if(fibers_, [&](const auto& other) { return other.get() == &fiber; });
  for (Promise<void>& promise : std::exchange(told_when_a_fiber_ends_, {})) promise.set_value();
}

void VirtualNode::join_fibers(const UniqueFunction<bool(const Fiber&)>& matches, std::string_view what) {
  const auto is_left = [&](const auto& fiber) { return !fiber->is_running && matches(*fiber); };
  while (!crashed_ && std::ranges::any_of(fibers_, is_left)) {
    if (!told_when_a_fiber_ends_.emplace_back().future().wait_quietly(std::nullopt, what)) break;
  }
  unwind_fibers(matches);
}

void VirtualNode::unwind_fibers(const UniqueFunction<bool(const Fiber&)>& matches) {
  const std::vector newest_first(fibers_.rbegin(), fibers_.rend());
  for (const std::shared_ptr<Fiber>& fiber : newest_first) {
    if (fiber->is_running || !matches(*fiber)) continue;
    fiber->is_doomed = true;
    world_->resume(fiber);
  }
}

void VirtualNode::shut_down_loops() {
  shut_down_ = true;
  std::vector loops(isolated_.rbegin(), isolated_.rend());
  loops.insert(loops.end(), {user_, bulk_, control_});
  for (const std::shared_ptr<VirtualLoop>& loop : loops) {
    if (loop) loop->shut_down();
  }
}

void VirtualNode::shut_down() {
  shut_down_loops();
  // The caller's own caller may be among the threads, so a handler leaves them to end by themselves.
  if (this_thread::is_in_handler()) return;
  join_fibers([](const Fiber& fiber) { return !fiber.pool; }, "the node's threads to end");
}

void VirtualNode::resume() {
  paused_ = false;
  for (Runnable& runnable : std::exchange(parked_, {})) world_->make_ready(std::move(runnable));
}

void VirtualNode::set_slowdown(double factor) {
  if (!(factor >= 0 && factor <= 1e9)) {
    throw Error(ErrorKind::invalid_argument, concat("a slowdown lies between 0 and 1e9, not ", factor));
  }
  slowdown_ = factor;
}

void VirtualNode::on_crash(UniqueFunction<void()> cut) {
  if (crashed_) return cut();
  cuts_.push_back(std::move(cut));
}

void VirtualNode::crash() {
  if (std::exchange(crashed_, true)) return;
  paused_ = false;
  for (const auto& fiber : fibers_) fiber->is_doomed = true;
  for (const auto& cut : std::exchange(cuts_, {})) cut();
  world_->bury(*this);
}

void VirtualNode::unwind() {
  // The order of an orderly exit: tasks use what actors own, and actors use what threads own.
  unwind_fibers([](const Fiber& fiber) { return fiber.pool != nullptr; });
  shut_down_loops();
  unwind_fibers([](const Fiber&) { return true; });
  parked_.clear();
}

}  // namespace iskra::detail
