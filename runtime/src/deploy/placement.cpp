#include "deploy/placement.hpp"

#include <algorithm>
#include <cmath>
#include <set>

namespace iskra::detail {

ExecutorPlacement place_requests(const ExecutorDemand& demand, const std::vector<std::string>& pending,
                                 const std::map<std::string, int>& running, int slots) {
  constexpr std::size_t most_hosts_in_request = 3;
  ExecutorPlacement placement{.excluded_hosts = demand.excluded_hosts};
  const auto is_open = [&demand](const std::string& host) {
    return !std::ranges::binary_search(demand.excluded_hosts, host);
  };
  double weights = 0;
  for (const auto& [host, tasks] : demand.tasks_by_host) weights += is_open(host) ? tasks : 0;
  const double executors =
      std::min<double>(std::ceil(1.0 * demand.tasks_with_hosts / slots), demand.executors);

  // By how many executors each host has too many, so that the neediest comes first.
  std::set<std::pair<double, std::string>> needy;
  for (const auto& [host, tasks] : demand.tasks_by_host) {
    const auto there = running.find(host);
    const double excess = (there == running.end() ? 0 : there->second) - executors * tasks / weights;
    if (is_open(host) && excess < 0) needy.emplace(excess, host);
  }
  for (const std::string& request : pending) {
    if (needy.empty()) break;
    std::vector<std::string>& hosts = placement.preferred_hosts[request];
    for (auto next = needy.begin(); next != needy.end() && hosts.size() < most_hosts_in_request; ++next) {
      hosts.push_back(next->second);
    }
    auto served = needy.extract(needy.begin());
    if (++served.value().first < 0) needy.insert(std::move(served));
  }
  return placement;
}

}  // namespace iskra::detail
