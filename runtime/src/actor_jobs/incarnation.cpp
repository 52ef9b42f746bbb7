#include "actor_jobs/incarnation.hpp"

#include "actor_jobs/local_system.hpp"

#include <iskra/actor_jobs/cluster_endpoint.hpp>
#include <iskra/base/log.hpp>

#include <xxhash.h>

#include <utility>

namespace iskra::detail {
namespace {

ErrorKind kind_of(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const Error& ours) {
    return ours.kind();
  } catch (...) {
    return ErrorKind::handler_failed;
  }
}

std::uint64_t hash_of(const StateSnapshot& snapshot) {
  return XXH3_64bits(snapshot.data.view().data(), snapshot.data.size());
}

bool has_failed(const SharedFuture<void>& save) {
  if (!save.is_valid() || !save.is_ready()) return false;
  try {
    save.get();
    return false;
  } catch (const Error&) {
    return true;
  }
}

}  // namespace

Incarnation::~Incarnation() {
  if (has_entered_) unit_->vanish(name_);
  if (is_arriving_) unit_->withdraw();
}

template <class T, class Function>
void Incarnation::when_ready(Future<T> future, Function function) {
  future.on_ready([post = inbox_->poster(), function](Future<T> ready) {
    post([function, ready = std::move(ready)]() mutable { function(std::move(ready)); });
  });
}

void Incarnation::started(InboxControl& inbox) {
  inbox_ = &inbox;
  if (is_arriving_) return enter();
  inbox_->abort(ErrorKind::stopped, actor_jobs::describe_exit(name_, unit_->refusal(name_)));
}

void Incarnation::enter() {
  auto [refusal, predecessor_gone] = unit_->enter(name_);
  is_arriving_ = predecessor_gone.is_valid();
  if (refusal) return inbox_->abort(ErrorKind::stopped, actor_jobs::describe_exit(name_, *refusal));
  if (predecessor_gone.is_valid())
    return when_ready(std::move(predecessor_gone), [this](Future<void>) { enter(); });
  has_entered_ = true;
  load();
}

void Incarnation::load() {
  if (!has_entered_) return;
  if (!unit_->store) return build(std::nullopt);
  when_ready(unit_->store->load(actor_jobs::key_of(name_)),
             [this](Future<std::optional<StateSnapshot>> loaded) {
               if (!has_entered_) return;
               const std::exception_ptr error = loaded.error();
               error ? start_failed(error) : build(loaded.get());
             });
}

void Incarnation::build(const std::optional<StateSnapshot>& snapshot) {
  std::unique_ptr<RpcEndpoint> actor;
  std::exception_ptr error;
  try {
    actor = unit_->kind->make();
    if (snapshot) unit_->kind->restore(*actor, *snapshot);
    if (unit_->store) state_hash_ = hash_of(unit_->kind->save(*actor));
  } catch (...) {
    error = std::current_exception();
  }
  if (error) return start_failed(error);
  if (auto* clustered = dynamic_cast<ClusterEndpoint*>(actor.get())) clustered->life_ = this;
  was_restored_ = snapshot.has_value();
  last_save_ = {};
  actor_ = actor.get();
  is_starting_ = true;
  inbox_->install(std::move(actor));
  is_starting_ = false;
  if (actor_ == nullptr) return;
  unit_->set_has_object(name_, true);
  budget_.started(unit_->env.node().now());
  if (!std::exchange(has_run_, true) && !unit_->is_sharded()) unit_->actor_started();
}

void Incarnation::start_failed(const std::exception_ptr& error) {
  const ErrorKind kind = kind_of(error);
  // A disk may recover, so a group's member or an actor that has moved is worth another try after `io`.
  const bool may_pass =
      kind == ErrorKind::io || (has_run_ && kind != ErrorKind::corrupt && kind != ErrorKind::refused);
  const bool has_spawner_waiting = !has_run_ && !unit_->is_sharded() && !unit_->has_run_before;
  if (may_pass && !has_spawner_waiting) return restart(error);
  die(kind, "it could not start: " + error_text(error));
}

void Incarnation::failed(const std::exception_ptr& error) {
  if (actor_ == nullptr) return;
  if (is_starting_) return start_failed(error);
  const OnError policy = actor_jobs::error_policy(unit_->spec);
  if (policy == OnError::restart) return restart(error);
  if (policy == OnError::stop) die(kind_of(error), error_text(error));
}

void Incarnation::restart(const std::exception_ptr& error) {
  const std::optional<Duration> wait =
      budget_.failed(unit_->spec.options.supervision, unit_->env.node().now());
  if (!wait) {
    return die(kind_of(error), concat("it failed again after ", budget_.restarts(),
                                      " restarts, the limit of max_restarts: ", error_text(error)));
  }
  log_warning("actor '", name_, "' restarts in ", *wait, ": ", error_text(error));
  unit_->meter.restarted(name_, error_text(error));
  unit_->set_has_object(name_, false);
  if (std::exchange(actor_, nullptr) != nullptr) inbox_->discard();
  if (std::exchange(has_children_, false)) unit_->actor_restarts(name_);
  inbox_->after(*wait, [this] { load(); }).detach();
}

void Incarnation::die(ErrorKind kind, const std::string& reason) {
  const ActorExit exit{kind, reason};
  const std::string text = actor_jobs::describe_exit(name_, exit);
  if (has_run_ || unit_->is_sharded() || unit_->has_run_before) log_warning(text);
  actor_ = nullptr;
  // First, so that an inbox that a message makes for the name from now on knows of the death.
  leave(exit, ready_future());
  inbox_->abort(ErrorKind::stopped, text);
}

void Incarnation::stopped() {
  const bool must_save = actor_ != nullptr && unit_->store &&
                         (last_save_.is_valid() || hash_of(unit_->kind->save(*actor_)) != state_hash_);
  Future<void> final_save = must_save ? save_state() : ready_future();
  actor_ = nullptr;
  leave({{}, "it stopped itself"}, std::move(final_save));
}

void Incarnation::leave(const ActorExit& exit, Future<void> final_save) {
  if (std::exchange(has_entered_, false)) unit_->leave(name_, exit, has_children_, std::move(final_save));
}

std::shared_ptr<ActorSystem> Incarnation::system() const {
  if (auto system = unit_->system.lock()) return system;
  throw Error(ErrorKind::stopped, "the application has ended");
}

ActorParent Incarnation::as_parent() {
  if (actor_ == nullptr) throw Error(ErrorKind::stopped, "an actor that has ended can have no children");
  has_children_ = true;
  return unit_->as_parent(name_);
}

Future<void> Incarnation::save_state() {
  if (!unit_->store) {
    throw Error(ErrorKind::invalid_argument,
                concat("actor '", one_line(name_), "' has no public member saved_state"));
  }
  if (actor_ == nullptr)
    return failed_future<void>(Error(ErrorKind::stopped, "an actor that has failed saves nothing"));
  StateSnapshot snapshot = unit_->kind->save(*actor_);
  const std::uint64_t hash = hash_of(snapshot);
  const bool is_unchanged = std::exchange(state_hash_, hash) == hash;
  if (is_unchanged && was_restored_ && !last_save_.is_valid()) return ready_future();
  if (!is_unchanged || !last_save_.is_valid() || has_failed(last_save_)) {
    last_save_ = unit_->store->save(actor_jobs::key_of(name_), std::move(snapshot)).share();
  }
  Promise<void> saved;
  Future<void> result = saved.future();
  last_save_.on_ready([saved = std::move(saved)](const SharedFuture<void>& save) mutable {
    saved.set_from([&save] { save.get(); });
  });
  return result;
}

}  // namespace iskra::detail

namespace iskra {

detail::ActorLife& ClusterEndpoint::life() const {
  if (life_ != nullptr) return *life_;
  throw Error(ErrorKind::invalid_argument,
              "only a spawned actor has children and saved state, from on_start on");
}

std::string_view ClusterEndpoint::key() const { return actor_jobs::key_of(name()); }

}  // namespace iskra
