#pragma once

#include "actor_jobs/messages.hpp"

#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace iskra::actor_jobs {

/// A process that can run actors.
struct Site {
  std::string executor;
  std::string host;
  bool is_executor = false;  ///< The driver is one only under a local master.
  int cores = 0;
  RpcEndpointRef<HostProtocol> endpoint;

  int reserved_cores = 0;
  int units = 0;
  std::map<std::uint64_t, int> units_by_class;
};

using Sites = std::map<std::string, Site>;

/// The best site with room for `spec` under `placement`, which is not `beside`. Null if there is none.
Site* choose_site(Sites& sites, const ActorSpec& spec, const Placement& placement);

/// The error for a spawn that `choose_site` has found no site for.
ActorExit explain_no_site(const Sites& sites, const ActorSpec& spec, const Placement& placement);

}  // namespace iskra::actor_jobs
