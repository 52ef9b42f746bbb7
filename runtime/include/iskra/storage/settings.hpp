#pragma once

#include <iskra/base/time.hpp>

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

namespace iskra {

struct StorageSettings {
  /// spark.executor.memory, or spark.driver.memory on a driver.
  std::uint64_t memory_bytes = std::uint64_t{1} << 30;
  /// Which of the two, for error messages.
  std::string memory_setting = "spark.executor.memory";
  /// How many tasks share the budget at once.
  int task_threads = 1;

  /// This process's own directories, one under each entry of spark.local.dir. They must not exist yet.
  /// Each is made, for this user alone, when first written to, and is removed by BlockManager::stop.
  std::vector<std::string> scratch_directories;
  /// spark.shuffle.spill.compress
  bool compress = true;

  /// spark.reducer.maxSizeInFlight. A small budget lowers it.
  std::uint64_t max_bytes_in_flight = std::uint64_t{48} << 20;
  /// spark.shuffle.io.maxRetries: how often in a row a request is repeated after its connection broke.
  int max_fetch_retries = 3;
  /// spark.network.timeout
  Duration fetch_timeout = std::chrono::seconds(120);
};

}  // namespace iskra
