#pragma once

#include "actor_jobs/hosted_unit.hpp"
#include "actor_jobs/restarts.hpp"

#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <string>

namespace iskra::detail {

/// Supervises one actor within a process: builds its object, restores and saves its state, and decides what
/// follows an error. It runs as handlers of the actor's inbox.
class Incarnation final : public EndpointOwner, public ActorLife {
 public:
  /// One that is not in time only rejects its messages, with the reason.
  Incarnation(std::shared_ptr<actor_jobs::HostedUnit> unit, std::string name, bool is_in_time)
      : unit_(std::move(unit)), name_(std::move(name)), is_arriving_(is_in_time) {}
  ~Incarnation() override;

  EndpointId address() const override { return actor_jobs::movable_id(name_, unit_->id.shard); }
  InboxMeter* meter() override { return &unit_->meter.inboxes(); }
  void started(InboxControl& inbox) override;
  void failed(const std::exception_ptr& error) override;
  void stopped() override;

  std::shared_ptr<ActorSystem> system() const override;
  ActorParent as_parent() override;
  Future<void> save_state() override;

 private:
  template <class T, class Function>
  void when_ready(Future<T> future, Function function);

  void enter();
  void load();
  void build(const std::optional<StateSnapshot>& snapshot);
  void start_failed(const std::exception_ptr& error);
  void restart(const std::exception_ptr& error);
  void die(ErrorKind kind, const std::string& reason);
  void leave(const ActorExit& exit, Future<void> final_save);

  const std::shared_ptr<actor_jobs::HostedUnit> unit_;
  const std::string name_;
  InboxControl* inbox_ = nullptr;
  RpcEndpoint* actor_ = nullptr;
  actor_jobs::RestartBudget budget_;
  std::uint64_t state_hash_ = 0;  // As it was built or last handed to the store.
  SharedFuture<void> last_save_;
  bool is_arriving_;
  bool was_restored_ = false;
  bool has_entered_ = false;
  bool is_starting_ = false;
  bool has_run_ = false;
  bool has_children_ = false;
};

}  // namespace iskra::detail
