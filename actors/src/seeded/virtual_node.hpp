#pragma once

#include <iskra/actors/seeded_loop.hpp>

#include <memory>
#include <string>
#include <vector>

#include "seeded/world.hpp"

namespace iskra::detail {

/// The world keeps each node until it closes, so loops and fibers may point to theirs.
class VirtualNode final : public SeededNode {
 public:
  VirtualNode(std::shared_ptr<World> world, std::string name);

  const std::string& name() const noexcept override { return name_; }
  Instant now() const noexcept override { return world_->now(); }
  Duration unix_time() const noexcept override;
  std::uint64_t random_seed() override { return random_(); }
  Loop& control_loop() override { return lane(control_, "control"); }
  Loop& user_loop() override { return lane(user_, "user"); }
  Loop& bulk_loop() override { return lane(bulk_, "bulk"); }
  std::shared_ptr<Loop> isolated_loop(std::string name) override;
  std::unique_ptr<TaskPool> task_pool(std::string name, int threads) override;
  Future<void> start_thread(std::string name, UniqueFunction<void()> body) override;
  void shut_down() override;

  void pause() override { paused_ = !crashed_; }
  void resume() override;
  bool is_paused() const noexcept override { return paused_; }
  void set_slowdown(double factor) override;
  void crash() override;
  bool has_crashed() const noexcept override { return crashed_; }
  void on_crash(UniqueFunction<void()> cut) override;

  double slowdown() const noexcept { return slowdown_; }
  const std::vector<std::shared_ptr<Fiber>>& fibers() const noexcept { return fibers_; }

  /// Keeps what became ready during a pause.
  void park(Runnable runnable) { parked_.push_back(std::move(runnable)); }

  void start_fiber(std::string name, const TaskPool* pool, UniqueFunction<void()> body,
                   UniqueFunction<void(std::exception_ptr)> on_end);
  void forget(const Fiber& fiber);

  /// Ends the fibers that `matches`, newest first: by waiting where that is possible, else by unwinding.
  /// The calling fiber is spared.
  void join_fibers(const UniqueFunction<bool(const Fiber&)>& matches, std::string_view what);

  /// The second half of a crash.
  void unwind();

 private:
  Loop& lane(std::shared_ptr<VirtualLoop>& loop, const char* name);
  std::shared_ptr<VirtualLoop> start_loop(std::string name);
  void shut_down_loops();
  void unwind_fibers(const UniqueFunction<bool(const Fiber&)>& matches);

  std::shared_ptr<World> world_;
  std::string name_;
  Random random_;
  std::shared_ptr<VirtualLoop> control_;
  std::shared_ptr<VirtualLoop> user_;
  std::shared_ptr<VirtualLoop> bulk_;
  std::vector<std::shared_ptr<VirtualLoop>> isolated_;
  std::vector<std::shared_ptr<Fiber>> fibers_;
  std::vector<Promise<void>> told_when_a_fiber_ends_;
  std::vector<Runnable> parked_;
  std::vector<UniqueFunction<void()>> cuts_;
  double slowdown_ = 1;
  bool paused_ = false;
  bool crashed_ = false;
  bool shut_down_ = false;
};

}  // namespace iskra::detail
