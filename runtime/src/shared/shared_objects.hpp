#pragma once

#include <iskra/actors/future.hpp>
#include <iskra/executor/task_context.hpp>
#include <iskra/shared/shared_value.hpp>

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

namespace iskra::detail {

/// One executor's decoded broadcasts and per_executor objects, by the id of their shared block. Thread-safe.
class SharedObjects {
 public:
  /// Builds the object, unless another task has or is about to.
  std::shared_ptr<void> get(std::int64_t id, SharedValue::Build* build, TaskContext& task);

  /// The object's last owner, if it was built. Destroying that runs a user's code.
  std::shared_ptr<void> remove(std::int64_t id);

  void clear();

 private:
  /// Holds null if the build failed.
  using Outcome = SharedFuture<std::shared_ptr<void>>;

  std::mutex mutex_;
  std::map<std::int64_t, Outcome> objects_;
};

}  // namespace iskra::detail
