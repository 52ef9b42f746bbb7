#pragma once

#include "actor_jobs/hosted_unit.hpp"
#include "actor_jobs/process_actors.hpp"
#include "actor_jobs/routes.hpp"

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace iskra::actor_jobs {

/// What the threads of one process share of actor jobs: routes, watches, and the units that run here.
class LocalSystem final : public detail::ActorSystem,
                          public detail::EndpointRouter,
                          public std::enable_shared_from_this<LocalSystem> {
 public:
  LocalSystem(RpcEnv& env, std::string executor, RpcEndpointRef<DirectoryProtocol> directory,
              std::optional<DriverSide> driver);

  Future<detail::Target> spawn(ActorSpec spec, std::shared_ptr<const ActorKind> local_kind) override;
  Future<detail::FoundActor> look_up(std::string name, std::vector<std::uint64_t> messages,
                                     bool sharded) override;
  Future<ActorExit> watch(const EndpointId& actor) override;
  Future<void> stop(const EndpointId& actor) override;
  void start_thread(std::function<void()> body) override;

  bool send(const EndpointId& id, detail::AnyMessage& message,
            detail::WithoutCredit without_credit) override {
    return routes_.send(id, message, without_credit);
  }
  void ask(const EndpointId& id, detail::AnyMessage message, const detail::MessageType& reply_type,
           const RpcTimeout* timeout, detail::ReplyCallback callback) override {
    routes_.ask(id, std::move(message), reply_type, timeout, std::move(callback));
  }
  Future<void> credit(const EndpointId& id) override { return routes_.credit(id); }
  void activate(std::string_view name) noexcept override;

  void listener_added();
  std::optional<std::string> stop_all();
  /// Fails whatever waits. The environment is not touched afterwards.
  void close();
  bool is_closed() const { return is_closed_; }

  // For the ActorHost.

  Routes& routes() { return routes_; }
  const Requester& self() const { return self_; }
  const RpcEndpointRef<DirectoryProtocol>& directory() const { return directory_; }
  /// It is found for as long as the caller or one of its actors holds it.
  void add(const std::shared_ptr<HostedUnit>& unit);
  void remove(const ActorUnitId& unit);
  void actor_ended(const ActorEnded& ended);

  /// The loop on which this process reads and writes snapshots.
  std::shared_ptr<Loop> file_loop();

 private:
  struct Group {
    int shards = 0;
    std::map<int, std::weak_ptr<HostedUnit>> units;
  };

  /// Orders to stop take another way than messages, so they must wait for those. An empty group is all.
  Future<void> await_sent_messages(const std::string& group);
  std::shared_ptr<HostedUnit> unit_for(std::string_view name);

  RpcEnv& env_;
  const Requester self_;
  const RpcEndpointRef<DirectoryProtocol> directory_;
  const std::optional<DriverSide> driver_;
  Routes routes_;
  std::atomic<bool> has_directory_ = false;

  std::mutex mutex_;
  std::map<std::string, Group, std::less<>> groups_;
  std::map<std::string, std::vector<Promise<ActorExit>>> watches_;
  std::shared_ptr<Loop> file_loop_;
  std::atomic<bool> is_closed_ = false;
};

/// These start the two endpoints.
void start_host(RpcEnv& env, std::shared_ptr<LocalSystem> system);
void start_directory(RpcEnv& env, std::shared_ptr<LocalSystem> system, DriverSide driver);

}  // namespace iskra::actor_jobs
