#include <iskra/actors/node.hpp>

#include <algorithm>
#include <atomic>
#include <iterator>
#include <list>
#include <mutex>
#include <random>
#include <vector>

#include "actors/tasks.hpp"
#include "threaded/os_thread.hpp"
#include "threaded/thread_pool.hpp"
#include "threaded/threaded_loop.hpp"

namespace iskra {
namespace detail {
namespace {

std::uint64_t seed_from_system() {
  std::random_device device;
  return std::uint64_t{device()} << 32 | device();
}

class ThreadedNode final : public Node {
 public:
  explicit ThreadedNode(std::string name) : name_(std::move(name)) {}
  ~ThreadedNode() override { shut_down(); }

  const std::string& name() const noexcept override { return name_; }
  Instant now() const noexcept override { return system_now(); }
  Duration unix_time() const noexcept override { return std::chrono::system_clock::now().time_since_epoch(); }
  std::uint64_t random_seed() override { return Random(seed_, seeds_drawn_++)(); }

  Loop& control_loop() override { return lane(control_, "iskra-control"); }
  Loop& user_loop() override { return lane(user_, "iskra-user"); }
  Loop& bulk_loop() override { return lane(bulk_, "iskra-bulk"); }

  std::shared_ptr<Loop> isolated_loop(std::string name) override {
    const std::lock_guard lock(mutex_);
    std::erase_if(isolated_, [](const auto& loop) { return loop->has_finished(); });
    return isolated_.emplace_back(start_loop(std::move(name)));
  }

  std::unique_ptr<TaskPool> task_pool(std::string name, int threads) override {
    return make_thread_pool(std::move(name), threads);
  }

  Future<void> start_thread(std::string name, UniqueFunction<void()> body) override {
    Promise<void> promise;
    Future<void> result = promise.future();
    auto finished = std::make_shared<std::atomic<bool>>(false);
    std::list<Thread> reaped;
    const std::lock_guard lock(mutex_);
    if (shut_down_) return result;
    for (auto next = threads_.begin(); next != threads_.end();) {
      const auto thread = next++;
      if (thread->finished->load()) reaped.splice(reaped.end(), threads_, thread);
    }
    auto run = [body = std::move(body), promise = std::move(promise), finished]() mutable {
      settle(promise, run_to_end(body));
      finished->store(true);
    };
    threads_.push_back({finished, std::make_unique<OsThread>(name, std::move(run))});
    return result;
  }

  void shut_down() override {
    std::vector<std::shared_ptr<ThreadedLoop>> loops;
    std::list<Thread> joined_last;
    {
      const std::lock_guard lock(mutex_);
      shut_down_ = true;
      loops.assign(isolated_.rbegin(), isolated_.rend());
      // Control goes last: the others may still report to it.
      for (const Lane* lane : {&user_, &bulk_, &control_}) {
        if (lane->owner) loops.push_back(lane->owner);
      }
      joined_last.swap(threads_);
    }
    for (const auto& loop : loops) loop->shut_down();
  }

 private:
  struct Lane {
    std::shared_ptr<ThreadedLoop> owner;
    std::atomic<Loop*> loop{nullptr};
  };

  struct Thread {
    std::shared_ptr<std::atomic<bool>> finished;
    std::unique_ptr<OsThread> thread;
  };

  Loop& lane(Lane& lane, const char* name) {
    if (Loop* loop = lane.loop.load(std::memory_order_acquire)) return *loop;
    const std::lock_guard lock(mutex_);
    if (!lane.owner) lane.owner = start_loop(name);
    lane.loop.store(lane.owner.get(), std::memory_order_release);
    return *lane.owner;
  }

  std::shared_ptr<ThreadedLoop> start_loop(std::string name) {
    auto loop = ThreadedLoop::start(std::move(name), random_seed());
    if (shut_down_) loop->shut_down();
    return loop;
  }

  std::string name_;
  std::uint64_t seed_ = seed_from_system();
  std::atomic<std::uint64_t> seeds_drawn_{0};

  std::mutex mutex_;
  Lane control_;
  Lane user_;
  Lane bulk_;
  std::vector<std::shared_ptr<ThreadedLoop>> isolated_;
  std::list<Thread> threads_;
  bool shut_down_ = false;
};

}  // namespace
}  // namespace detail

std::shared_ptr<Node> make_threaded_node(std::string name) {
  return std::make_shared<detail::ThreadedNode>(std::move(name));
}

}  // namespace iskra
