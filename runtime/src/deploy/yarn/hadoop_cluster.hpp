#pragma once

#include <iskra/config/conf.hpp>
#include <iskra/rpc/address.hpp>

#include <string>
#include <vector>

namespace iskra::detail::yarn {

/// What Hadoop's configuration says of the cluster.
struct HadoopCluster {
  /// One of each for every ResourceManager.
  std::vector<RpcAddress> client_addresses;
  std::vector<RpcAddress> scheduler_addresses;
  std::string user;
  std::string web_scheme;   ///< "http://" or "https://".
  int most_attempts = 1;    ///< The ResourceManager's limit for an ApplicationMaster.
  Duration outage_limit{};  ///< How long an ApplicationMaster waits for a ResourceManager to come back.

  /// From `conf` if `write_to` has put it there, since a container may have no configuration. Else from the
  /// site files. Throws for a cluster with Kerberos, and if there is no configuration.
  static HadoopCluster find(const Conf& conf);
  void write_to(Conf& conf) const;
};

}  // namespace iskra::detail::yarn
