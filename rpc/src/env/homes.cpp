#include "env/homes.hpp"

#include "env/environment.hpp"

#include <iskra/base/text.hpp>

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <thread>

namespace iskra::detail {
namespace {

/// The process's environments. Simulations with one seed draw the same instances, so each thread has a part
/// of its own. There the newest counts, since it is the one that runs.
struct Homes {
  using Key = std::pair<std::thread::id, std::uint64_t>;

  static Homes& all() {
    static auto* homes = new Homes;  // Never destroyed: threads may send while the process exits.
    return *homes;
  }

  static Key key_of(std::uint64_t instance) {
    return {this_thread::is_simulated() ? std::this_thread::get_id() : std::thread::id(), instance};
  }

  std::shared_ptr<Environment> find(const Target& target) {
    const std::lock_guard lock(mutex);
    const Key key = key_of(target.home);
    if (const auto [oldest, end] = by_key.equal_range(key); oldest != end) return std::prev(end)->second;

    // A job's result is decoded outside any environment, and a captured reference has its home in another
    // process. Then only a process with a single environment leaves no doubt.
    const auto first = by_key.lower_bound({key.first, 0});
    const auto last = by_key.upper_bound({key.first, ~std::uint64_t{0}});
    if (first == last) return nullptr;
    if (std::next(first) == last) return first->second;
    if (target.home != 0) return nullptr;
    throw Error(ErrorKind::invalid_argument,
                concat("this process has several RPC environments, and none gave out the reference to '",
                       one_line(target.id.name()), "': use it within an iskra::RpcSender"));
  }

  std::mutex mutex;
  std::multimap<Key, std::shared_ptr<Environment>> by_key;
  std::atomic<std::uint64_t> changes = 0;
};

/// A thread may still send from the destructors that run after that of its LastCall.
constinit thread_local bool is_thread_ending = false;

struct LastCall {
  ~LastCall() { is_thread_ending = true; }

  std::uint64_t home = 0;
  std::uint64_t changes = 0;
  std::weak_ptr<Environment> environment;
  Sender sender;  ///< It has an environment only during a call.
};

thread_local LastCall last_call;

}  // namespace

void register_home(const std::shared_ptr<Environment>& environment) {
  const std::lock_guard lock(Homes::all().mutex);
  ++Homes::all().changes;
  Homes::all().by_key.emplace(Homes::key_of(environment->instance()), environment);
}

void unregister_home(const Environment& environment) {
  Homes& homes = Homes::all();
  const std::lock_guard lock(homes.mutex);
  ++homes.changes;
  const auto is_it = [&](const auto& entry) { return entry.second.get() == &environment; };
  const auto [first, last] = homes.by_key.equal_range(Homes::key_of(environment.instance()));
  if (const auto found = std::find_if(first, last, is_it); found != last) {
    homes.by_key.erase(found);
  } else {
    // A simulation has begun or ended on this thread since.
    std::erase_if(homes.by_key, is_it);
  }
}

ThreadCaller::ThreadCaller(const Target& target) {
  Homes& homes = Homes::all();
  // The fibers of a simulation share a thread, and a call may run a callback that makes another.
  if (this_thread::is_simulated() || is_thread_ending || last_call.sender.environment) {
    own_ = std::make_unique<Sender>(Sender{.environment = homes.find(target)});
    sender_ = own_.get();
    return;
  }
  LastCall& last = last_call;
  sender_ = &last.sender;
  const std::uint64_t changes = homes.changes;
  if (last.home == target.home && last.changes == changes) {
    last.sender.environment = last.environment.lock();
    return;
  }
  last.sender = {.environment = homes.find(target)};
  last.home = target.home;
  last.changes = changes;
  last.environment = last.sender.environment;
}

}  // namespace iskra::detail
