#pragma once

#include <iskra/config/conf.hpp>

#include <deque>
#include <future>
#include <list>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "deploy/yarn/yarn_allocator.hpp"

namespace iskra::detail::yarn {

/// Starts and stops executors' containers, a few at a time and on other threads, so that a node that does not
/// answer delays no heartbeat. For one thread. Destroying it cancels what is under way.
class NodeManagers {
 public:
  using Order = YarnAllocator::NodeOrder;

  /// `conf` must outlive it.
  NodeManagers(const Conf& conf, std::string launch_file)
      : conf_(conf), launch_file_(std::move(launch_file)) {}
  ~NodeManagers() { stop_.request_stop(); }

  void add(Order order) { queued_.push_back(std::move(order)); }

  /// Begins what there is room for, and returns the orders that have failed, with the cause.
  std::vector<std::pair<Order, std::string>> advance();

  bool is_idle() const { return queued_.empty() && running_.empty(); }

 private:
  void carry_out(const Order& order) const;

  const Conf& conf_;
  const std::string launch_file_;
  std::stop_source stop_;
  std::deque<Order> queued_;
  std::list<std::pair<Order, std::future<void>>> running_;
};

}  // namespace iskra::detail::yarn
