#pragma once

#include <iskra/config/conf.hpp>

#include <cstdint>
#include <optional>
#include <string_view>
#include <variant>

namespace iskra::detail {

/// One executor inside the driver's process.
struct LocalMaster {
  std::optional<int> threads;  ///< None for one per core.
  std::optional<int> max_failures;
};

/// Executor processes on this machine.
struct LocalClusterMaster {
  int executors = 0;
  int cores = 0;
  std::uint64_t memory_bytes = 0;
};

enum class ClusterKind : std::uint8_t { yarn, kubernetes, slurm, manual };

/// Executor processes on other machines.
struct ClusterMaster {
  ClusterKind kind = ClusterKind::manual;
};

using Master = std::variant<LocalMaster, LocalClusterMaster, ClusterMaster>;

/// Throws ErrorKind::invalid_argument, naming the text and the forms that work.
Master parse_master(std::string_view text);

/// Nothing if spark.master keeps to this machine.
std::optional<ClusterKind> cluster_kind(const Conf& conf);

}  // namespace iskra::detail
