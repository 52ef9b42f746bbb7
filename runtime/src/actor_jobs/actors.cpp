#include <iskra/actor_jobs/actors.hpp>

#include <iskra/base/text.hpp>

#include <mutex>

#include "actor_jobs/names.hpp"

namespace iskra {
namespace {

using detail::Target;

constexpr int most_shards = 4096;
constexpr int largest_pool = 100'000;

void check_count(const detail::ActorSpec& spec, int count, int most, const char* what) {
  if (count >= 1 && count <= most) return;
  throw Error(ErrorKind::invalid_argument, concat("cannot spawn '", one_line(spec.options.name), "' with ",
                                                  count, ' ', what, ": it takes 1 to ", most));
}

void spread_by_default(Placement& placement) {
  if (placement.kind == Placement::Kind::anywhere) placement = Placement::spread();
}

/// Ends when every member has started or failed to.
class PoolStart {
 public:
  PoolStart(std::shared_ptr<detail::ActorSystem> system, std::size_t size)
      : system_(std::move(system)), members_(size), unsettled_(size) {}

  Future<std::vector<Target>> future() const { return result_.future(); }

  void settle(std::size_t index, Future<Target> member) {
    std::unique_lock lock(mutex_);
    if (!member.error()) {
      members_[index] = member.get();
    } else if (!error_) {
      error_ = member.error();
    }
    if (--unsettled_ > 0) return;
    lock.unlock();
    if (!error_) return result_.set_value(std::move(members_));
    for (const Target& started : members_) {
      if (started.id.peer != 0) static_cast<void>(system_->stop(started.id));
    }
    result_.set_error(error_);
  }

 private:
  std::shared_ptr<detail::ActorSystem> system_;
  std::mutex mutex_;
  std::vector<Target> members_;
  std::size_t unsettled_;
  std::exception_ptr error_;
  Promise<std::vector<Target>> result_;
};

}  // namespace

Future<Target> Actors::start(detail::ActorSpec spec, std::shared_ptr<const detail::ActorKind> kind) const {
  if (parent_ != nullptr) spec.parent = parent_->as_parent();
  return system_->spawn(std::move(spec), std::move(kind));
}

Future<Target> Actors::start_shards(detail::ActorSpec spec) const {
  check_count(spec, spec.shards, most_shards, "shards");
  spread_by_default(spec.options.placement);
  return start(std::move(spec));
}

Future<std::vector<Target>> Actors::start_pool(detail::ActorSpec spec, int size) const {
  check_count(spec, size, largest_pool, "members");
  spread_by_default(spec.options.placement);
  const std::string name = spec.options.name;
  spec.options.name = concat(name, '#', size - 1);
  actor_jobs::check_spec(spec);

  const auto pool = std::make_shared<PoolStart>(system_, size);
  Future<std::vector<Target>> result = pool->future();
  for (std::size_t index = 0; index < static_cast<std::size_t>(size); ++index) {
    spec.options.name = concat(name, '#', index);
    start(spec).on_ready([pool, index](Future<Target> member) { pool->settle(index, std::move(member)); });
  }
  return result;
}

}  // namespace iskra
