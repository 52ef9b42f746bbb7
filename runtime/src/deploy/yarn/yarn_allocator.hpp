#pragma once

#include <iskra_yarn.pb.h>
#include <iskra/base/time.hpp>

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "deploy/yarn/client.hpp"
#include "deploy/yarn/demand.hpp"

namespace iskra::detail::yarn {

/// Decides which containers to ask for, start, stop and give back. It does no I/O: events come in by its
/// methods, and leave as the next heartbeat and as effects.
///
/// Each executor has an allocation request id of its own, so a container says which executor it is for.
class YarnAllocator {
 public:
  struct Settings {
    wire::Resource container;
    std::string queue;
    std::string node_label;
    std::set<std::string> excluded_hosts;
    std::string web_scheme;
    std::string user;
  };

  /// Something to ask of a NodeManager.
  struct NodeOrder {
    bool is_start = true;  ///< Else it stops the container.
    std::string executor;
    std::string rack;
    wire::Container container;
    wire::Token node_token;
  };

  struct Effects {
    std::vector<News> news;
    std::vector<NodeOrder> orders;
  };

  explicit YarnAllocator(Settings settings) : settings_(std::move(settings)) {}

  void on_racks(const Racks& racks);
  void on_demand(Demand demand, Instant now);
  void on_reply(const wire::AllocateReply& reply, Instant now);
  void on_order_failed(const NodeOrder& order, const std::string& cause);
  /// The ResourceManager has restarted, and knows the running containers but none of the requests.
  void on_resync();
  void on_tick(Instant now);

  /// What has changed since the last heartbeat. Empty if nothing has and the time has not come.
  std::optional<wire::AllocateRequest> take_heartbeat(Instant now, Duration longest_interval);
  Effects take_effects() { return std::exchange(effects_, {}); }

  /// Whether a container is awaited, either to come or to end.
  bool expects_news() const;

 private:
  struct Executor {
    std::int64_t request_id = 0;
    std::set<std::string> places;  ///< The hosts, racks and "*" that the ResourceManager has been asked for.
    std::optional<wire::Container> container;
    std::string told_reason;
    std::optional<Instant> stop_at;
    std::optional<Instant> release_at;
    bool has_ended = false;
  };
  using Entry = std::map<std::string, Executor>::value_type;

  std::set<std::string> places_for(const std::string& executor) const;
  void ask(Executor& executor, std::set<std::string> places);
  void on_granted(const wire::Container& container);
  void on_completed(const wire::ContainerStatus& status);
  void order(const Entry& entry, bool is_start);
  void end(Entry& entry, News news);
  void release(const wire::Container& container);
  void tell_why_waiting(const wire::AllocateReply& reply);

  const Settings settings_;
  Demand demand_;
  Racks racks_;
  std::map<std::string, Executor> executors_;  ///< An ended one stays until the demand drops it.
  std::map<std::int64_t, std::string> by_request_;
  std::map<std::int64_t, std::string> by_container_;
  std::map<std::string, wire::Token> node_tokens_;
  std::set<std::string> told_exclusions_;
  std::int64_t next_request_id_ = 1;
  std::int32_t response_id_ = 0;
  /// By request id and place. The last count wins, as the ResourceManager would have it.
  std::map<std::pair<std::int64_t, std::string>, int> asks_;
  std::map<std::int64_t, wire::ContainerId> unsent_releases_;
  std::map<std::int64_t, wire::ContainerId> unconfirmed_releases_;
  Instant last_heartbeat_;
  Instant last_change_;
  Effects effects_;
};

}  // namespace iskra::detail::yarn
