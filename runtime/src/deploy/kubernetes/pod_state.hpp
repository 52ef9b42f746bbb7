#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "deploy/kubernetes/api.hpp"

namespace iskra::detail::kubernetes {

/// What a Pod's status says of the container that runs Iskra.
struct PodState {
  enum class Phase : std::uint8_t {
    waiting,  ///< For a node, a volume or an image that is on its way.
    stuck,    ///< The node has tried and failed, as to pull the image, and will try again.
    running,
    ended,     ///< With `exit_code`, by itself or for `is_out_of_memory`.
    rejected,  ///< It will never start, or the node has ended it.
    taken,     ///< Deleted, preempted or drained.
  };

  Phase phase = Phase::waiting;
  std::string reason;  ///< In Kubernetes' words.
  std::optional<int> exit_code;
  bool is_out_of_memory = false;
  bool has_started = false;  ///< So there is a log.
  std::string last_output;
  std::string node;
  std::string container;
};

PodState state_of(const json::value& pod);

/// The latest warning among a Pod's events, which alone tell of a volume that cannot be mounted. Empty if
/// there is none, or they cannot be read.
std::string last_warning(const Api& api, const json::value& pod);

}  // namespace iskra::detail::kubernetes
