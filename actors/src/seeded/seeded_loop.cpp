#include <iskra/actors/seeded_loop.hpp>

#include <cstdlib>

#include "seeded/virtual_node.hpp"
#include "seeded/world.hpp"

namespace iskra {

SeededLoop::SeededLoop(const Options& options) : world_(std::make_shared<detail::World>(options)) {
  world_->open();
}

SeededLoop::~SeededLoop() { world_->close(); }

std::shared_ptr<SeededNode> SeededLoop::add_node(std::string name) {
  return world_->add_node(std::move(name));
}

Loop& SeededLoop::loop() noexcept { return world_->own_loop(); }

Instant SeededLoop::now() const noexcept { return world_->now(); }

std::uint64_t SeededLoop::steps() const noexcept { return world_->steps(); }

SeededNode* SeededLoop::current_node() const noexcept { return world_->current_node(); }

std::string_view SeededLoop::current_name() const noexcept {
  if (const detail::Fiber* fiber = world_->current_fiber()) return fiber->name;
  return detail::thread_state.cell ? std::string_view(detail::thread_state.cell->name()) : std::string_view();
}

bool SeededLoop::step(Instant deadline) { return world_->step(deadline); }

void SeededLoop::run_for(Duration duration) {
  world_->drive([] { return false; }, detail::later(now(), duration), "time to pass");
}

void SeededLoop::run_until(const UniqueFunction<bool()>& condition, std::string_view what) {
  world_->drive(condition, std::nullopt, what);
}

bool SeededLoop::run_until(const UniqueFunction<bool()>& condition, Duration within) {
  return world_->drive(condition, detail::later(now(), within), "a condition");
}

void SeededLoop::explain_waits(UniqueFunction<void(std::vector<std::string>&)> edit) {
  world_->explain = std::move(edit);
}

std::exception_ptr SeededLoop::first_stuck_wait() const noexcept { return world_->first_stuck_wait; }

void SeededLoop::before_each_step(UniqueFunction<void(std::string_view)> observer) {
  world_->before_step = std::move(observer);
}

void SeededLoop::after_each_step(UniqueFunction<void()> function) {
  world_->after_step = std::move(function);
}

void SeededLoop::capture_log(LogLevel level, UniqueFunction<void(LogLevel, std::string_view)> sink) {
  world_->log_threshold = level;
  world_->log_sink = std::move(sink);
}

std::vector<std::string> SeededLoop::waits() const { return world_->waits(); }

void crash_process() {
  const auto* world = static_cast<const detail::World*>(detail::thread_state.simulator);
  SeededNode* node = world ? world->current_node() : nullptr;
  if (!node) std::abort();
  node->crash();
  throw NodeCrashed{};
}

}  // namespace iskra
