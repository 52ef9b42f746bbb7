#pragma once

#include "actor_jobs/messages.hpp"

#include <iskra/rpc/hosting.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

namespace iskra::actor_jobs {

/// Where this process last heard that each unit runs. Messages for a unit whose place is being asked for wait
/// here, in order. Any thread may call it, but only the ActorHost may call `located` and `forget`.
class Routes {
 public:
  Routes(RpcEnv& env, RpcEndpointRef<DirectoryProtocol> directory, Requester self);

  bool send(const EndpointId& id, detail::AnyMessage& message, detail::WithoutCredit without_credit);
  void ask(const EndpointId& id, detail::AnyMessage message, const detail::MessageType& reply_type,
           const RpcTimeout* timeout, detail::ReplyCallback callback);
  Future<void> credit(const EndpointId& id);

  void located(const UnitLocated& answer);
  /// Returns the unit's process, if it was known.
  std::optional<EndpointId> forget(const ActorUnitId& unit);
  bool is_searching();
  /// The processes known to hold a part of `group`, or of any if it is empty.
  std::vector<EndpointId> processes_of(const std::string& group);
  /// Ready when the messages that this process has sent to actors there are in their inboxes.
  Future<void> await_arrival(EndpointId process, Duration patience) const;
  /// Fails what waits. The environment is not touched afterwards.
  void close();

 private:
  struct ParkedAsk;

  struct Route {
    EndpointId process;  ///< Its ActorHost.
    std::string group;
  };

  struct Parked {
    EndpointId receiver;
    detail::AnyMessage message;
    std::shared_ptr<ParkedAsk> ask;
  };

  /// The time from asking the directory until all that has waited is on its way.
  struct Search {
    std::vector<Parked> parked;
    std::size_t bytes = 0;
    Promise<void> over_promise;
    SharedFuture<void> over{over_promise.future()};
    std::optional<ActorExit> exit;
  };

  /// One of the two, or neither after `close`.
  struct Way {
    std::optional<detail::Target> target;
    std::shared_ptr<Search> search;
  };

  /// Null unless this thread has used the route since one was last forgotten. It takes no lock.
  const EndpointId* recent_process(const EndpointId& id) const noexcept;
  /// Takes `parked`, if one is given, when it returns a search.
  Way find(const EndpointId& id, Parked* parked);
  detail::Target target_in(const EndpointId& process, const EndpointId& id) const;
  bool has_room(const Search& search);
  void wait_for(const Search& search, const EndpointId& id) const;
  void release(Parked& parked, const UnitLocated& answer);

  RpcEnv& env_;
  const RpcEndpointRef<DirectoryProtocol> directory_;
  const Requester self_;
  const RpcTimeout ask_timeout_;
  const std::size_t credit_bytes_;
  const std::size_t max_queued_bytes_;

  /// New whenever a route is forgotten, and never the same for two objects.
  std::atomic<std::uint64_t> edition_;

  std::mutex mutex_;
  std::unordered_map<std::uint64_t, Route> known_;
  std::map<std::uint64_t, std::shared_ptr<Search>> searches_;
  bool is_closed_ = false;
};

}  // namespace iskra::actor_jobs
