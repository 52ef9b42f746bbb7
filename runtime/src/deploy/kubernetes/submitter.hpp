#pragma once

#include <iskra/config/conf.hpp>

#include <memory>
#include <optional>
#include <string>

#include "deploy/cluster_manager.hpp"
#include "deploy/kubernetes/log_follower.hpp"
#include "deploy/kubernetes/pod_state.hpp"

namespace iskra::detail::kubernetes {

/// The application's id, for a driver in cluster mode.
inline constexpr const char* submitted_id_key = "spark.iskra.internal.kubernetes.id";

/// The name of the lease that owns a driver's Pod, and of that Pod's Secret.
std::string driver_objects_name(const std::string& application_id);

/// iskra-submit's side of cluster mode. An id is "NAMESPACE:POD", as in Spark, or a Pod's name.
class Submitter {
 public:
  Submitter(Conf conf, Api api) : conf_(std::move(conf)), api_(std::move(api)) {}

  std::string submit(Shipment& shipment);
  ApplicationReport status(const std::string& id);
  void kill(const std::string& id);
  void ended();

 private:
  struct Driver {
    Api api;
    json::value pod;  ///< Null if it has gone.
  };

  Driver find_driver(const std::string& id) const;
  void follow(const json::value& pod, const PodState& state, ApplicationReport& report);
  void remove_everything(const Api& api, const std::string& application_id, const std::string& upload) const;

  const Conf conf_;
  const Api api_;

  // Of what this process submitted.
  std::string id_;
  std::string application_id_;
  std::string upload_directory_;
  std::optional<Instant> stuck_since_;
  Instant read_warning_at_;
  std::string warning_;
  std::unique_ptr<LogFollower> log_;
};

}  // namespace iskra::detail::kubernetes
