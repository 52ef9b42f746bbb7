#include "deploy/yarn/yarn_allocator.hpp"

#include <iskra/base/text.hpp>

#include <algorithm>
#include <iterator>

#include "deploy/yarn/containers.hpp"
#include "deploy/yarn/ids.hpp"

namespace iskra::detail::yarn {
namespace {

using namespace std::chrono_literals;

constexpr const char* any_place = "*";
constexpr Duration shortest_heartbeat = 50ms;
/// The driver gives up an executor whose connection ends. Stopping its container at once would hide how it
/// died, which the NodeManager is about to find out.
constexpr Duration time_to_die = 500ms;
constexpr Duration time_to_stop = 1s;
constexpr Duration time_for_a_node_to_stop_it = 10s;

}  // namespace

void YarnAllocator::on_racks(const Racks& racks) {
  for (const auto& [host, rack] : racks) racks_[host] = rack;
}

void YarnAllocator::on_demand(Demand demand, Instant now) {
  demand_ = std::move(demand);
  last_change_ = now;
  std::erase_if(executors_, [&](const Entry& entry) {
    return entry.second.has_ended && !demand_.executors.contains(entry.first);
  });
  for (const auto& [id, should_run] : demand_.executors) {
    const auto [entry, is_new] = executors_.try_emplace(id);
    Executor& executor = entry->second;
    if (is_new) by_request_[executor.request_id = next_request_id_++] = id;
    if (executor.has_ended) continue;
    if (should_run && !demand_.is_stopping) {
      if (!executor.container) ask(executor, places_for(id));
    } else if (!executor.container) {
      end(*entry, {.kind = News::Kind::not_started, .text = "its request was withdrawn"});
    } else if (!executor.stop_at && !executor.release_at) {
      executor.stop_at = now + (should_run ? time_to_stop : time_to_die);
    }
  }
}

std::set<std::string> YarnAllocator::places_for(const std::string& executor) const {
  std::set<std::string> places{any_place};
  const auto preferred = demand_.placement.preferred_hosts.find(executor);
  if (preferred == demand_.placement.preferred_hosts.end()) return places;
  for (const std::string& host : preferred->second) {
    // The schedulers heed a host only if its rack is asked for too.
    const auto rack = racks_.find(host);
    if (rack != racks_.end()) places.insert({host, rack->second});
  }
  return places;
}

void YarnAllocator::ask(Executor& executor, std::set<std::string> places) {
  if (places == executor.places) return;
  for (const std::string& place : executor.places) asks_[{executor.request_id, place}] = 0;
  for (const std::string& place : places) asks_[{executor.request_id, place}] = 1;
  executor.places = std::move(places);
}

void YarnAllocator::on_reply(const wire::AllocateReply& reply, Instant now) {
  response_id_ = reply.response_id();
  for (const auto& each : reply.node_tokens()) node_tokens_[name_of(each.node())] = each.token();
  for (const wire::NodeReport& node : reply.updated_nodes()) racks_[node.node().host()] = node.rack();
  for (const wire::Container& container : reply.allocated()) on_granted(container);
  for (const wire::ContainerStatus& status : reply.completed()) on_completed(status);
  if (reply.allocated_size() > 0) last_change_ = now;
  tell_why_waiting(reply);
}

void YarnAllocator::on_granted(const wire::Container& container) {
  if (container.request_id() < 0) {
    throw Error(ErrorKind::refused,
                "the ResourceManager ignores allocation request ids: Iskra needs Hadoop 2.9 or later");
  }
  const auto requested = by_request_.find(container.request_id());
  // It was granted while its request was being withdrawn or changed.
  if (requested == by_request_.end()) return release(container);

  Entry& entry = *executors_.find(requested->second);
  by_request_.erase(requested);
  ask(entry.second, {});
  entry.second.container = container;
  by_container_[container.id().number()] = entry.first;
  effects_.news.push_back({.kind = News::Kind::started,
                           .executor = entry.first,
                           .text = log_page(settings_.web_scheme + container.web_address(),
                                            name_of(container.id()), settings_.user),
                           .host = container.node().host()});
  order(entry, true);
}

void YarnAllocator::on_completed(const wire::ContainerStatus& status) {
  unconfirmed_releases_.erase(status.id().number());
  const auto found = by_container_.find(status.id().number());
  if (found == by_container_.end()) return;
  end(*executors_.find(found->second),
      {.kind = News::Kind::completed, .text = status.diagnostics(), .exit_status = status.exit_status()});
}

void YarnAllocator::on_order_failed(const NodeOrder& order, const std::string& cause) {
  if (!by_container_.contains(order.container.id().number())) return;
  release(order.container);
  // The ResourceManager reports a released container as completed.
  if (!order.is_start) return;
  end(*executors_.find(order.executor),
      {.kind = News::Kind::not_started,
       .text = concat("the NodeManager at ", name_of(order.container.node()), " did not start it: ", cause)});
}

void YarnAllocator::on_resync() {
  response_id_ = 0;
  told_exclusions_.clear();
  unsent_releases_ = unconfirmed_releases_;
  for (auto& [id, executor] : executors_) ask(executor, std::exchange(executor.places, {}));
}

void YarnAllocator::on_tick(Instant now) {
  for (Entry& entry : executors_) {
    Executor& executor = entry.second;
    if (executor.has_ended || !executor.container) continue;
    if (executor.stop_at && now >= *executor.stop_at) {
      executor.stop_at.reset();
      executor.release_at = now + time_for_a_node_to_stop_it;
      last_change_ = now;
      order(entry, false);
    } else if (executor.release_at && now >= *executor.release_at) {
      executor.release_at = Instant::max();
      release(*executor.container);
    }
  }
}

std::optional<wire::AllocateRequest> YarnAllocator::take_heartbeat(Instant now, Duration longest_interval) {
  std::set<std::string> excluded = settings_.excluded_hosts;
  excluded.insert(demand_.placement.excluded_hosts.begin(), demand_.placement.excluded_hosts.end());
  const bool has_changes = !asks_.empty() || !unsent_releases_.empty() || excluded != told_exclusions_;
  // A container comes only as the answer to a heartbeat, so they are frequent while one is likely to.
  const Duration eager = std::max(shortest_heartbeat, (now - last_change_) / 8);
  const Duration interval = expects_news() ? std::min(eager, longest_interval) : longest_interval;
  if (!has_changes && now < last_heartbeat_ + interval) return std::nullopt;
  last_heartbeat_ = now;

  wire::AllocateRequest request;
  request.set_response_id(response_id_);
  request.set_progress(0.1F);
  for (const auto& [key, count] : std::exchange(asks_, {})) {
    wire::ResourceRequest& ask = *request.add_asks();
    ask.mutable_priority()->set_value(1);
    ask.set_request_id(key.first);
    ask.set_place(key.second);
    *ask.mutable_resource() = settings_.container;
    ask.set_count(count);
    if (key.second == any_place && !settings_.node_label.empty()) ask.set_node_label(settings_.node_label);
  }
  for (const auto& [number, id] : std::exchange(unsent_releases_, {})) *request.add_released() = id;
  for (const std::string& host : excluded) {
    if (!told_exclusions_.contains(host)) request.mutable_exclusions()->add_added(host);
  }
  for (const std::string& host : told_exclusions_) {
    if (!excluded.contains(host)) request.mutable_exclusions()->add_removed(host);
  }
  told_exclusions_ = std::move(excluded);
  return request;
}

bool YarnAllocator::expects_news() const {
  return std::any_of(executors_.begin(), executors_.end(), [](const Entry& entry) {
    const Executor& executor = entry.second;
    return !executor.has_ended && (!executor.container || executor.stop_at || executor.release_at);
  });
}

void YarnAllocator::order(const Entry& entry, bool is_start) {
  const wire::Container container = entry.second.container.value_or(wire::Container());
  const auto rack = racks_.find(container.node().host());
  effects_.orders.push_back({is_start, entry.first, rack == racks_.end() ? "" : rack->second, container,
                             node_tokens_[name_of(container.node())]});
}

void YarnAllocator::end(Entry& entry, News news) {
  Executor& executor = entry.second;
  ask(executor, {});
  executor.has_ended = true;
  by_request_.erase(executor.request_id);
  if (executor.container) {
    by_container_.erase(executor.container->id().number());
    news.host = executor.container->node().host();
  }
  news.executor = entry.first;
  effects_.news.push_back(std::move(news));
}

void YarnAllocator::release(const wire::Container& container) {
  unsent_releases_[container.id().number()] = container.id();
  unconfirmed_releases_[container.id().number()] = container.id();
}

void YarnAllocator::tell_why_waiting(const wire::AllocateReply& reply) {
  const std::string reason =
      concat("YARN has not granted a container of ", describe(settings_.container), "; the queue ",
             settings_.queue, " has ", reply.headroom().memory_mib(), " MiB free for this application, on ",
             reply.node_count(), " nodes",
             told_exclusions_.empty() ? "" : concat(", of which ", told_exclusions_.size(), " are excluded"));
  for (const auto& [request, id] : by_request_) {
    if (std::exchange(executors_.at(id).told_reason, reason) == reason) continue;
    effects_.news.push_back({.kind = News::Kind::waiting, .executor = id, .text = reason});
  }
}

}  // namespace iskra::detail::yarn
