#include <iskra/context/driver.hpp>
#include <iskra/shared/per_executor.hpp>
#include <iskra/shared/shared_value.hpp>
#include <iskra/storage/block_manager.hpp>

#include "executor/running_task.hpp"
#include "shared/shared_objects.hpp"

namespace iskra::detail {

SharedValue::SharedValue(std::shared_ptr<Driver> driver, const Bytes& block, std::shared_ptr<void> owned,
                         void* object)
    : driver_(std::move(driver)),
      id_(driver_->blocks().put_shared(block.view())),
      owned_(std::move(owned)),
      object_(object) {}

SharedValue::~SharedValue() {
  if (driver_) driver_->remove_shared(id_);
}

std::shared_ptr<SharedValue> SharedValue::restore(std::int64_t id) {
  return id == no_id ? nullptr : std::make_shared<SharedValue>(id);
}

void* SharedValue::load(SharedValue* value, Build* build) {
  if (value == nullptr) {
    throw Error(ErrorKind::invalid_argument,
                "this Broadcast or PerExecutor is empty: make one with a context");
  }
  RunningTask* task = RunningTask::on_this_thread();
  if (task == nullptr || value->driver_) {
    throw Error(ErrorKind::invalid_argument,
                "a per_executor object, or a broadcast that was sent elsewhere, can be used only by a task "
                "that got it as an extra argument");
  }
  std::shared_ptr<void> owner = task->executor().shared_objects.get(value->id_, build, *task);
  void* object = owner.get();
  if (!value->has_loader_.exchange(true)) {
    value->owned_ = std::move(owner);
    value->object_.store(object, std::memory_order_release);
  }
  return object;
}

std::shared_ptr<void> build_per_executor(const Bytes& factory) {
  // The object may refer to the factory's arguments, so they live as long as it does.
  struct Built {
    std::shared_ptr<const ObjectFactory> factory;
    std::shared_ptr<void> object;
  };
  const auto built = std::make_shared<Built>();
  built->factory = receive_object<ObjectFactory>(factory);
  built->object = built->factory->make();
  return {built, built->object.get()};
}

std::shared_ptr<void> SharedObjects::get(std::int64_t id, SharedValue::Build* build, TaskContext& task) {
  constexpr auto cancellation_check = std::chrono::milliseconds(100);
  Promise<std::shared_ptr<void>> promise;
  while (true) {
    std::unique_lock lock(mutex_);
    const auto [entry, is_builder] = objects_.try_emplace(id, promise.future());
    if (is_builder) break;
    const Outcome outcome = entry->second;
    lock.unlock();
    while (!outcome.wait_for(cancellation_check, "another task to load a shared value"))
      task.check_cancelled();
    if (outcome.get()) return outcome.get();
  }
  try {
    std::shared_ptr<void> object = build(read_all(task.blocks().fetch_shared(id, 0, task)));
    promise.set_value(object);
    return object;
  } catch (...) {
    // The failure may be this task's own, such as its cancellation, so those who wait try for themselves.
    remove(id);
    promise.set_value(nullptr);
    throw;
  }
}

std::shared_ptr<void> SharedObjects::remove(std::int64_t id) {
  const std::lock_guard lock(mutex_);
  const auto entry = objects_.extract(id);
  return entry && entry.mapped().is_ready() ? entry.mapped().get() : nullptr;
}

void SharedObjects::clear() {
  std::map<std::int64_t, Outcome> taken;
  const std::lock_guard lock(mutex_);
  taken.swap(objects_);
}

}  // namespace iskra::detail
