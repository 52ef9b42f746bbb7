#pragma once

#include <iskra/deploy/launcher.hpp>

#include <cstdint>
#include <map>
#include <string>

// What a driver and its ApplicationMaster tell each other, within one process or between two.
namespace iskra::detail::yarn {

/// All that the driver wants. It is a state and not a change, so it may be repeated, skipped, or given to a
/// later ApplicationMaster.
struct Demand {
  /// Each executor whose end the driver has not heard of, and whether it should run.
  std::map<std::string, bool> executors;
  ExecutorPlacement placement;
  bool is_stopping = false;  ///< The executors have been told to stop.
};

struct News {
  enum class Kind : std::uint8_t {
    waiting,      ///< `text` says for what.
    started,      ///< On `host`; `text` is the page of its logs.
    completed,    ///< With YARN's `exit_status`, and its diagnostics as `text`.
    not_started,  ///< `text` says why.
    failed,       ///< No executor will be granted again; `text` says why.
  };

  Kind kind = Kind::waiting;
  std::string executor;
  std::string text;
  std::string host;
  int exit_status = 0;
};

/// YARN's own exit statuses for a container.
namespace exit_status {
inline constexpr int aborted = -100;
inline constexpr int disks_failed = -101;
inline constexpr int preempted = -102;
inline constexpr int over_virtual_memory = -103;
inline constexpr int over_physical_memory = -104;
inline constexpr int killed_by_master = -105;
inline constexpr int killed_by_resource_manager = -106;
inline constexpr int killed_after_application = -107;
inline constexpr int killed_by_node_scheduler = -108;
}  // namespace exit_status

}  // namespace iskra::detail::yarn
