#include "actor_jobs/local_system.hpp"

#include "executor/executor_endpoint.hpp"

#include <iskra/base/log.hpp>
#include <iskra/rpc/when.hpp>

#include <chrono>
#include <utility>

namespace iskra::actor_jobs {
namespace {

constexpr Duration arrival_patience = std::chrono::seconds(10);
constexpr Duration stop_patience = std::chrono::seconds(30);

/// The future of `next()`, which is called when `first` has ended in any way.
template <class Next>
Future<void> after(Future<void> first, Next next) {
  Promise<void> done;
  Future<void> result = done.future();
  first.on_ready([next = std::move(next), done = std::move(done)](Future<void> /*ended*/) mutable {
    next().on_ready(
        [done = std::move(done)](Future<void> second) mutable { done.set_from([&] { second.get(); }); });
  });
  return result;
}

}  // namespace

LocalSystem::LocalSystem(RpcEnv& env, std::string executor, RpcEndpointRef<DirectoryProtocol> directory,
                         std::optional<DriverSide> driver)
    : env_(env),
      self_{std::move(executor), env.endpoint_ref<HostProtocol>(host_name, Lane::control)},
      directory_(directory),
      driver_(std::move(driver)),
      routes_(env, directory, self_) {}

Future<detail::Target> LocalSystem::spawn(ActorSpec spec, std::shared_ptr<const ActorKind> local_kind) {
  check_spec(spec);
  if (local_kind && !driver_)
    throw Error(ErrorKind::invalid_argument, "only the driver can call spawn_on_driver");
  const detail::Target target{movable_id(spec.options.name, -1), self_.host.target().home};
  Future<void> started = local_kind
                             ? directory_.ask(SpawnActorOnDriver{std::move(spec), std::move(local_kind)})
                             : directory_.ask(SpawnActor{std::move(spec)});
  return started.then([target] { return target; });
}

Future<detail::FoundActor> LocalSystem::look_up(std::string name, std::vector<std::uint64_t> messages,
                                                bool sharded) {
  const detail::Target target{movable_id(name, -1), self_.host.target().home};
  return directory_.ask(LookUpActor{std::move(name), std::move(messages), sharded})
      .then([target](int shards) {
        return detail::FoundActor{target, shards};
      });
}

Future<ActorExit> LocalSystem::watch(const EndpointId& actor) {
  WatchActor request{std::string(actor.name()), unit_of(actor), self_};
  std::unique_lock lock(mutex_);
  if (is_closed_) return ready_future<ActorExit>(ActorExit{{}, "the application has ended"});
  std::vector<Promise<ActorExit>>& watches = watches_[request.name];
  Future<ActorExit> ended = watches.emplace_back().future();
  const bool is_first = watches.size() == 1;
  lock.unlock();
  if (is_first) directory_.send(std::move(request));
  return ended;
}

void LocalSystem::actor_ended(const ActorEnded& ended) {
  std::unique_lock lock(mutex_);
  auto watches = watches_.extract(ended.name);
  lock.unlock();
  if (!watches) return;
  for (Promise<ActorExit>& watch : watches.mapped()) watch.set_value(ended.exit);
}

Future<void> LocalSystem::stop(const EndpointId& actor) {
  const ActorUnitId unit = unit_of(actor);
  if (unit.shard >= 0) {
    throw Error(ErrorKind::invalid_argument,
                concat("'", one_line(actor.name()),
                       "' belongs to a sharded group: stop the group, or let it stop itself"));
  }
  return after(await_sent_messages(unit.group),
               [directory = directory_, name = unit.group]() -> Future<void> {
                 return directory.ask(StopActor{name});
               });
}

Future<void> LocalSystem::await_sent_messages(const std::string& group) {
  // What waits for a running actor's place has gone out once the directory's answer has passed the host.
  Future<void> located = !routes_.is_searching() ? ready_future()
                                                 : after(directory_.ask(Barrier{}),
                                                         [host = self_.host] { return host.ask(Barrier{}); });
  return after(std::move(located), [self = shared_from_this(), group] {
    std::vector<Future<void>> arrivals;
    for (const EndpointId& process : self->routes_.processes_of(group)) {
      arrivals.push_back(self->routes_.await_arrival(process, arrival_patience));
    }
    return when_all(std::move(arrivals));
  });
}

void LocalSystem::start_thread(std::function<void()> body) {
  if (!driver_)
    throw Error(ErrorKind::invalid_argument,
                "only an actor on the driver can await jobs or use in_background");
  driver_->start_thread(std::move(body));
}

void LocalSystem::activate(std::string_view name) noexcept {
  try {
    if (name == host_name) {
      start_host(env_, shared_from_this());
    } else if (name == directory_name && driver_) {
      has_directory_ = true;
      start_directory(env_, shared_from_this(), *driver_);
    } else if (const auto unit = unit_for(name)) {
      unit->activate(name);
    }
  } catch (const Error& error) {
    // Another thread was quicker, or the environment is shutting down.
    log_debug("'", name, "' is not activated: ", error.what());
  }
}

std::shared_ptr<HostedUnit> LocalSystem::unit_for(std::string_view name) {
  const std::lock_guard lock(mutex_);
  const auto group = groups_.find(group_of(name));
  if (group == groups_.end() || key_of(name).empty() != (group->second.shards == 0)) return nullptr;
  const int shards = group->second.shards;
  const auto unit = group->second.units.find(shards == 0 ? -1 : shard_of(key_of(name), shards));
  return unit == group->second.units.end() ? nullptr : unit->second.lock();
}

void LocalSystem::add(const std::shared_ptr<HostedUnit>& unit) {
  const std::lock_guard lock(mutex_);
  Group& group = groups_[unit->id.group];
  group.shards = unit->spec.shards;
  group.units[unit->id.shard] = unit;
}

void LocalSystem::remove(const ActorUnitId& unit) {
  const std::lock_guard lock(mutex_);
  const auto group = groups_.find(unit.group);
  if (group == groups_.end()) return;
  group->second.units.erase(unit.shard);
  if (group->second.units.empty()) groups_.erase(group);
}

std::shared_ptr<Loop> LocalSystem::file_loop() {
  const std::lock_guard lock(mutex_);
  if (!file_loop_) file_loop_ = env_.node().isolated_loop("snapshots");
  return file_loop_;
}

void LocalSystem::listener_added() {
  if (has_directory_ && !is_closed_) directory_.send(ListenerAdded{});
}

std::optional<std::string> LocalSystem::stop_all() {
  if (!has_directory_) return std::nullopt;
  await_sent_messages({}).wait_quietly(std::nullopt, "messages to reach their actors");
  const Future<void> stopped = directory_.ask(StopAllActors{}, stop_patience);
  if (!stopped.wait_quietly(std::nullopt, "the actors to stop") || !stopped.error()) return std::nullopt;
  return "some actors did not stop in good order, and keep the state that they last saved: " +
         error_text(stopped.error());
}

void LocalSystem::close() {
  routes_.close();
  std::unique_lock lock(mutex_);
  is_closed_ = true;
  auto watches = std::exchange(watches_, {});
  lock.unlock();
  for (auto& [name, promises] : watches) {
    for (Promise<ActorExit>& watch : promises) watch.set_value(ActorExit{{}, "the application has ended"});
  }
}

ProcessActors::ProcessActors(RpcEnv& env, DriverSide driver)
    : system_(std::make_shared<LocalSystem>(
          env, detail::local_executor_id, env.endpoint_ref<DirectoryProtocol>(directory_name, Lane::control),
          std::move(driver))) {
  detail::Hosting::set_router(env, system_);
}

ProcessActors::ProcessActors(RpcEnv& env, std::string executor, const RpcAddress& driver)
    : system_(std::make_shared<LocalSystem>(
          env, std::move(executor),
          env.endpoint_ref<DirectoryProtocol>(directory_name, driver, Lane::control), std::nullopt)) {
  detail::Hosting::set_router(env, system_);
}

ProcessActors::~ProcessActors() { close(); }
void ProcessActors::close() { system_->close(); }
void ProcessActors::listener_added() { system_->listener_added(); }
std::optional<std::string> ProcessActors::stop_all() { return system_->stop_all(); }
std::shared_ptr<detail::ActorSystem> ProcessActors::system() const { return system_; }

}  // namespace iskra::actor_jobs

namespace iskra::detail {

std::shared_ptr<ActorSystem> ActorSystem::current() {
  if (auto* system = dynamic_cast<actor_jobs::LocalSystem*>(Hosting::current_router()))
    return system->shared_from_this();
  throw Error(ErrorKind::invalid_argument,
              "this needs a handler or a task of an application; elsewhere use Context::actors()");
}

}  // namespace iskra::detail
