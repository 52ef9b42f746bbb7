#pragma once

#include <iskra/scheduler/task.hpp>
#include <iskra/storage/settings.hpp>

#include "storage/memory_budget.hpp"
#include "storage/scratch.hpp"

#include <cstddef>
#include <memory>
#include <shared_mutex>
#include <utility>

namespace iskra::detail {

/// Records are gathered into segments, frames and fragments of at most this size.
inline constexpr std::size_t segment_bytes = std::size_t{64} << 10;

/// Where blocks keep their bytes. Each block has a share in it, so that it may outlive its manager.
struct Storage {
  Storage(const StorageSettings& given, std::shared_ptr<FileSystem> files)
      : settings(given), budget(given), scratch(given.scratch_directories, std::move(files)) {}

  const StorageSettings settings;
  MemoryBudget budget;
  Scratch scratch;
  /// While it is held shared, no block's layout is replaced. Its holder may take nothing from the budget.
  std::shared_mutex layouts;
};

/// Those of the calling thread's task, or null.
TaskMetrics* current_metrics() noexcept;

}  // namespace iskra::detail
