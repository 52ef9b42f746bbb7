#include "actor_jobs/local_system.hpp"

#include <iskra/base/text.hpp>
#include <iskra/rdd/function_table.hpp>

#include <algorithm>
#include <chrono>
#include <utility>

namespace iskra::actor_jobs {
namespace {

/// Carries out the directory's orders in one process. It runs no user code but the decoding of arguments.
class ActorHost final : public RpcEndpoint {
 public:
  using Messages = HostProtocol::Messages;

  explicit ActorHost(std::shared_ptr<LocalSystem> system) : system_(std::move(system)) {}

  void receive(StartUnit order) { receive(StartUnitOnDriver{std::move(order), nullptr}); }

  void receive(StartUnitOnDriver start) {
    UnitEnded failure{{start.order.spec.options.name, start.order.shard}, start.order.start, {}};
    try {
      const auto unit = make_unit(std::move(start.order), std::move(start.kind));
      // A shard must be there before anyone hears of it, but a single actor's name may turn out to be taken.
      if (unit->is_sharded()) system_->add(unit);
      unit->start();
      if (!unit->is_sharded()) system_->add(unit);
      units_[key(unit->id)] = unit;
      return;
    } catch (const Error& error) {
      failure.exit = {error.kind(), concat("it could not start: ", error.what())};
    } catch (const std::exception& error) {
      failure.exit = {ErrorKind::handler_failed, concat("it could not start: ", error.what())};
    }
    system_->directory().send(std::move(failure));
  }

  void receive(const StopUnit& order) {
    if (const auto unit = units_.find(key(order.unit)); unit != units_.end()) unit->second->stop();
  }

  void receive(const ReleaseUnit& order) {
    system_->remove(order.unit);
    units_.erase(key(order.unit));
  }

  void receive(const UnitLocated& answer) { system_->routes().located(answer); }
  void receive(const ActorEnded& ended) { system_->actor_ended(ended); }

  void receive_and_reply(Barrier /*request*/) const {}

  /// With very many units it takes them in turns, which keeps the work and the reply small.
  std::vector<UnitSample> receive_and_reply(SampleUnits /*request*/) {
    std::vector<UnitSample> samples;
    auto unit = units_.upper_bound(last_sampled_);
    for (std::size_t left = std::min(units_.size(), units_per_sample); left > 0; --left, ++unit) {
      if (unit == units_.end()) unit = units_.begin();
      if (std::optional<UnitSample> sample = unit->second->sample()) samples.push_back(std::move(*sample));
      if (left == 1) last_sampled_ = unit->first;
    }
    return samples;
  }

  void receive(ForgetRoute order) {
    const std::optional<EndpointId> process = system_->routes().forget(order.unit);
    // The lost executor may only be cut off. Asks to it must fail now, and get no late reply.
    if (order.lost_peer != 0 && order.lost_peer != env().self().id) env().disconnect(order.lost_peer);
    // Messages on their way to a unit that has ended should still find it there, and learn why.
    const bool lingers = process && order.lost_peer == 0;
    when_ready(lingers ? system_->routes().await_arrival(*process, std::chrono::seconds(1)) : ready_future(),
               [this, unit = std::move(order.unit)](Future<void> /*arrived*/) {
                 system_->directory().send(RouteForgotten{unit, system_->self().executor});
               });
  }

 private:
  static constexpr std::size_t units_per_sample = 1000;

  static std::pair<std::string, int> key(const ActorUnitId& unit) { return {unit.group, unit.shard}; }

  std::shared_ptr<HostedUnit> make_unit(StartUnit order, std::shared_ptr<const ActorKind> kind) {
    if (!kind) kind = detail::receive_object<ActorKind>(std::exchange(order.spec.kind, {}));
    order.spec.messages = std::vector<std::uint64_t>();
    std::shared_ptr<SnapshotStore> store;
    if (order.spec.saves_state) {
      store = std::make_shared<SnapshotStore>(env().settings().files, system_->file_loop(),
                                              order.state_directory);
    }
    return std::make_shared<HostedUnit>(env(), system_, system_->directory(), std::move(order),
                                        std::move(kind), std::move(store));
  }

  std::shared_ptr<LocalSystem> system_;
  std::map<std::pair<std::string, int>, std::shared_ptr<HostedUnit>> units_;
  std::pair<std::string, int> last_sampled_;
};

}  // namespace

void start_host(RpcEnv& env, std::shared_ptr<LocalSystem> system) {
  env.setup_endpoint<ActorHost>({host_name, Lane::control}, std::move(system));
}

}  // namespace iskra::actor_jobs
