#include "deploy/yarn/resource_manager.hpp"

#include <iskra/base/log.hpp>

#include <algorithm>

namespace iskra::detail::yarn {

using namespace std::chrono_literals;

ResourceManager::ResourceManager(std::vector<RpcAddress> addresses, std::string protocol, Identity identity)
    : addresses_(std::move(addresses)), protocol_(std::move(protocol)), identity_(std::move(identity)) {}

void ResourceManager::call(const std::string& method, const WireMessage& request, WireMessage& reply,
                           const Patience& patience) {
  Instant next_warning = Patience::of(3s).until;
  for (Duration pause = 100ms;; pause = std::min<Duration>(2 * pause, 2s)) {
    std::string causes;
    for (std::size_t tried = 0; tried < addresses_.size(); ++tried) {
      const std::optional<std::string> cause = attempt(method, request, reply, patience);
      if (!cause) return;
      causes += concat(causes.empty() ? "" : "; ", *cause);
      current_ = (current_ + 1) % addresses_.size();
    }
    if (!patience.pause(pause)) {
      throw Error(patience.stop.stop_requested() ? ErrorKind::cancelled : ErrorKind::unreachable,
                  "YARN's ResourceManager cannot be reached at " + causes);
    }
    if (std::chrono::steady_clock::now() >= next_warning) {
      log_warning("waiting for YARN's ResourceManager at ", causes);
      next_warning = Patience::of(30s).until;
    }
  }
}

std::optional<std::string> ResourceManager::attempt(const std::string& method, const WireMessage& request,
                                                    WireMessage& reply, const Patience& patience) {
  try {
    // The server closes a connection that has been idle for some seconds.
    if (!connection_ || connection_->has_gone_stale()) {
      connection_.emplace(addresses_[current_], protocol_, identity_, patience.at_most(5s));
    }
    connection_->call(method, request, reply, patience.at_most(20s));
    return std::nullopt;
  } catch (const RemoteError& error) {
    connection_.reset();
    if (!error.is("StandbyException") && !error.is("RetriableException")) throw;
    return concat(addresses_[current_].to_string(), ": ", error.what());
  } catch (const Error& error) {
    connection_.reset();
    if (error.kind() != ErrorKind::unreachable && error.kind() != ErrorKind::timeout) throw;
    return error.what();
  }
}

}  // namespace iskra::detail::yarn
