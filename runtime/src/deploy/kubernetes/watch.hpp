#pragma once

#include <iskra/base/time.hpp>

#include <functional>
#include <string>
#include <thread>

#include "deploy/kubernetes/api.hpp"

namespace iskra::detail::kubernetes {

/// Follows the Pods that match a selector, through broken connections and restarts of the server.
class PodWatch {
 public:
  /// Called one at a time, on any thread.
  struct Handlers {
    std::function<void(const json::value& pod, bool is_gone)> changed;
    /// Changes were missed. A Pod that existed before `asked_at` and is not among these has gone.
    std::function<void(const json::array& pods, Instant asked_at)> listed;
    /// The user has no right to watch. It is tried again all the same.
    std::function<void(const std::string& cause)> refused;
  };

  /// Throws if the Pods cannot be listed.
  PodWatch(Api api, http::Fields selectors, Handlers handlers);

 private:
  void list(const Api& api);
  void follow(const Api& api);
  void run(const std::stop_token& stop);

  const Api api_;
  const http::Fields selectors_;
  const Handlers handlers_;
  std::string version_;  ///< Empty when a list must come first.
  bool has_watched_ = false;
  std::jthread thread_;
};

}  // namespace iskra::detail::kubernetes
