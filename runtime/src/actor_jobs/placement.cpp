#include "actor_jobs/placement.hpp"

#include "executor/executor_endpoint.hpp"

#include <iskra/base/text.hpp>

#include <algorithm>
#include <string_view>
#include <tuple>

namespace iskra::actor_jobs {
namespace {

using Kind = Placement::Kind;

bool matches(const Site& site, const Placement& placement) {
  if (placement.kind == Kind::driver) return site.executor == detail::local_executor_id;
  if (placement.kind == Kind::executor) return site.executor == placement.place;
  return site.is_executor && (placement.kind != Kind::host || site.host == placement.place);
}

int count_of(const Site& site, std::uint64_t class_id) {
  const auto entry = site.units_by_class.find(class_id);
  return entry == site.units_by_class.end() ? 0 : entry->second;
}

}  // namespace

Site* choose_site(Sites& sites, const ActorSpec& spec, const Placement& placement) {
  const bool spreads = placement.kind == Kind::spread;
  std::map<std::string_view, int> by_host;
  if (spreads) {
    for (const auto& [executor, site] : sites) by_host[site.host] += count_of(site, spec.class_id);
  }
  const auto load = [&](const Site& site) {
    return std::tuple{spreads ? by_host[site.host] : 0, spreads ? count_of(site, spec.class_id) : 0,
                      site.units};
  };
  Site* best = nullptr;
  for (auto& [executor, site] : sites) {
    const bool has_room = !site.is_executor || site.reserved_cores + spec.options.cores <= site.cores;
    if (has_room && matches(site, placement) && (best == nullptr || load(site) < load(*best))) best = &site;
  }
  return best;
}

ActorExit explain_no_site(const Sites& sites, const ActorSpec& spec, const Placement& placement) {
  if (std::ranges::any_of(sites, [&](const auto& site) { return matches(site.second, placement); })) {
    return {ErrorKind::limit,
            concat("no executor where it may run has ", spec.options.cores, " unreserved cores")};
  }
  const char* where =
      placement.kind == Kind::host ? " on host " : (placement.kind == Kind::executor ? " " : "");
  return {ErrorKind::not_found, concat("there is no executor", where, one_line(placement.place))};
}

}  // namespace iskra::actor_jobs
