#pragma once

#include <iskra/config/conf.hpp>

#include <map>
#include <string>

#include "deploy/yarn/hadoop_cluster.hpp"
#include "deploy/yarn/resource_manager.hpp"

namespace iskra::detail::yarn {

/// Host by host.
using Racks = std::map<std::string, std::string>;

bool has_ended(const wire::Report& report);

/// What a user may ask of the ResourceManager, for one thread at a time. Calls throw as ResourceManager's do,
/// and `not_found` for an application that it does not know.
class Client {
 public:
  /// Each call may take `patience`.
  Client(const HadoopCluster& cluster, Duration patience, std::stop_token stop = {});

  wire::NewApplicationReply new_application();

  /// Returns once the application's queue has accepted it. Throws `refused`, with the cause, if it did not.
  void submit(const wire::Submission& submission);

  wire::Report report(const wire::ApplicationId& application);

  /// Returns once the ResourceManager has recorded the end.
  void kill(const wire::ApplicationId& application);

  Racks racks();

  /// The page of the logs of an attempt's ApplicationMaster. Empty unless that has a container now.
  std::string master_logs(const wire::AttemptId& attempt);

 private:
  Patience patience() const { return Patience::of(patience_, stop_); }

  ResourceManager manager_;
  const Duration patience_;
  const std::stop_token stop_;
};

}  // namespace iskra::detail::yarn
