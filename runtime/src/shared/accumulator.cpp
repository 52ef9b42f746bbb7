#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>
#include <iskra/context/driver.hpp>
#include <iskra/shared/accumulator.hpp>

#include "executor/running_task.hpp"
#include "shared/accumulator_registry.hpp"

namespace iskra::detail {
namespace {

constexpr std::int64_t index_mask = (std::int64_t{1} << 28) - 1;
// Keeps ids positive, and unlike the addresses that a closure may not hold.
constexpr std::int64_t id_mark = std::int64_t{1} << 62;

struct LiveRegistries {
  std::mutex mutex;
  std::vector<std::weak_ptr<AccumulatorRegistry>> all;
};

LiveRegistries& live_registries() {
  static LiveRegistries registries;
  return registries;
}

}  // namespace

std::shared_ptr<AccumulatorRegistry> AccumulatorRegistry::create(std::uint64_t seed) {
  std::shared_ptr<AccumulatorRegistry> registry(
      new AccumulatorRegistry((static_cast<std::int64_t>(seed >> 2) | id_mark) & ~index_mask));
  LiveRegistries& live = live_registries();
  const std::lock_guard lock(live.mutex);
  std::erase_if(live.all, [](const auto& other) { return other.expired(); });
  live.all.push_back(registry);
  return registry;
}

std::shared_ptr<AccumulatorRegistry> AccumulatorRegistry::of(std::int64_t id) {
  LiveRegistries& live = live_registries();
  const std::lock_guard lock(live.mutex);
  std::shared_ptr<AccumulatorRegistry> found;
  // Simulations of one seed have the same ids. The newest on this thread is the caller's.
  for (const auto& candidate : live.all) {
    auto registry = candidate.lock();
    if (!registry || registry->first_id_ != (id & ~index_mask)) continue;
    if (!found || registry->creator_ == std::this_thread::get_id()) found = std::move(registry);
  }
  return found;
}

std::int64_t AccumulatorRegistry::add(std::string name, std::unique_ptr<Total> total) {
  const std::lock_guard lock(mutex_);
  const auto index = static_cast<std::int64_t>(entries_.size());
  if (index > index_mask) throw Error(ErrorKind::limit, "a context has at most 2^28 accumulators");
  entries_.push_back({name.empty() ? concat("number ", index) : std::move(name), std::move(total)});
  return first_id_ + index;
}

AccumulatorRegistry::Entry& AccumulatorRegistry::entry(std::int64_t id) {
  const auto index = static_cast<std::size_t>(id & index_mask);
  if ((id & ~index_mask) != first_id_ || index >= entries_.size()) {
    throw Error(ErrorKind::invalid_argument, "the accumulator was not made by this context");
  }
  return entries_[index];
}

void AccumulatorRegistry::use(std::int64_t id, const std::function<void(Total&)>& function) {
  const std::lock_guard lock(mutex_);
  function(*entry(id).total);
}

void AccumulatorRegistry::merge(std::int64_t id, const Bytes& part) {
  const std::lock_guard lock(mutex_);
  const Entry& target = entry(id);
  try {
    target.total->merge(part);
  } catch (...) {
    throw Error(ErrorKind::invalid_argument,
                concat("the accumulator ", target.name,
                       " could not merge an update: ", error_text(std::current_exception())));
  }
}

std::int64_t register_accumulator(Driver& driver, std::string name, std::unique_ptr<Total> total) {
  return driver.accumulators().add(std::move(name), std::move(total));
}

Total* task_total(std::int64_t id, MakeTotal* make) {
  RunningTask* task = RunningTask::on_this_thread();
  if (task == nullptr || id == 0) return nullptr;
  Total* const part = &task->total(id, make);
  if (!this_thread::is_simulated()) recent_totals.entry_for(id) = {id, part};
  return part;
}

void use_driver_total(std::int64_t id, const std::function<void(Total&)>& use) {
  if (id == 0) throw Error(ErrorKind::invalid_argument, "this accumulator is empty: make one with a context");
  if (RunningTask::on_this_thread() != nullptr) {
    throw Error(ErrorKind::invalid_argument, "a task can only add to an accumulator; read it on the driver");
  }
  const auto registry = AccumulatorRegistry::of(id);
  if (!registry) {
    throw Error(
        ErrorKind::stopped,
        "the accumulator's context has been destroyed, or this is an executor's thread that runs no task");
  }
  registry->use(id, use);
}

}  // namespace iskra::detail
