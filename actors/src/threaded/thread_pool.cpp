#include "threaded/thread_pool.hpp"

#include <iskra/actors/node.hpp>

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <vector>

#include "actors/tasks.hpp"
#include "threaded/os_thread.hpp"
#include "threaded/stand_in.hpp"

namespace iskra::detail {
namespace {

using Task = UniqueFunction<void()>;

/// Shared with the workers, because a task may destroy its own pool.
struct Workplace {
  void work();
  Task next_task(std::unique_lock<std::mutex>& lock);

  std::string name;
  bool fills_the_cores = false;
  std::mutex mutex;
  std::condition_variable changed;
  std::deque<Task> tasks;
  std::atomic<bool> has_tasks{false};  ///< For those that spin.
  std::size_t busy = 0;
  std::size_t spinning = 0;
  bool closed = false;
  std::vector<Promise<void>> drained;
};

Task Workplace::next_task(std::unique_lock<std::mutex>& lock) {
  if (tasks.empty() && !closed) {
    ++spinning;
    lock.unlock();
    for (Spinner spinner; !has_tasks.load(std::memory_order_relaxed) && spinner.pause();) {
    }
    lock.lock();
    --spinning;
  }
  changed.wait(lock, [this] { return closed || !tasks.empty(); });
  if (closed) return nullptr;
  Task task = std::move(tasks.front());
  tasks.pop_front();
  has_tasks.store(!tasks.empty(), std::memory_order_relaxed);
  return task;
}

void Workplace::work() {
  std::vector<Promise<void>> to_tell;
  std::unique_lock lock(mutex);
  while (Task task = next_task(lock)) {
    ++busy;
    lock.unlock();
    {
      const CoreUse computing(true);
      std::optional<StandIn> stand_in;
      if (fills_the_cores) stand_in.emplace();
      report_task_error(name, run_to_end(task));
    }
    lock.lock();
    if (--busy == 0) to_tell.swap(drained);
  }
  lock.unlock();
  for (Promise<void>& promise : to_tell) promise.set_value();
}

class ThreadPool final : public TaskPool {
 public:
  ThreadPool(std::string name, int threads) : most_threads_(static_cast<std::size_t>(threads)) {
    place_->name = std::move(name);
    place_->fills_the_cores = threads >= available_cores();
  }

  ~ThreadPool() override { static_cast<void>(close()); }

  void run(Task task) override {
    std::unique_lock lock(place_->mutex);
    if (place_->closed || !task) return;
    if (threads_.size() < most_threads_ && place_->tasks.size() + place_->busy >= threads_.size()) {
      threads_.emplace_back(place_->name, [place = place_] { place->work(); });
    }
    place_->tasks.push_back(std::move(task));
    const bool needs_a_sleeper = place_->tasks.size() > place_->spinning;
    place_->has_tasks.store(true, std::memory_order_relaxed);
    // Once unlocked, the task may run and destroy this pool.
    const std::shared_ptr<Workplace> place = place_;
    lock.unlock();
    if (needs_a_sleeper) place->changed.notify_one();
  }

  Future<void> close() override {
    std::deque<Task> discarded;
    const std::lock_guard lock(place_->mutex);
    place_->closed = true;
    discarded.swap(place_->tasks);
    place_->has_tasks.store(true, std::memory_order_relaxed);
    place_->changed.notify_all();
    return place_->busy == 0 ? ready_future() : place_->drained.emplace_back().future();
  }

 private:
  std::shared_ptr<Workplace> place_ = std::make_shared<Workplace>();
  std::size_t most_threads_;
  std::deque<OsThread> threads_;  ///< Last, so that they are joined while the rest is whole.
};

}  // namespace

std::unique_ptr<TaskPool> make_thread_pool(std::string name, int threads) {
  check_pool_size(name, threads);
  return std::make_unique<ThreadPool>(std::move(name), threads);
}

}  // namespace iskra::detail
