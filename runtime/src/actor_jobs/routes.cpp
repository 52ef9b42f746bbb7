#include "actor_jobs/routes.hpp"

#include <iskra/actors/this_thread.hpp>
#include <iskra/base/log.hpp>
#include <iskra/executor/task_context.hpp>

#include <array>
#include <atomic>
#include <chrono>
#include <utility>

namespace iskra::actor_jobs {
namespace {

using detail::AnyMessage;
using detail::Hosting;
using detail::Target;
using detail::WithoutCredit;

constexpr Duration cancellation_check = std::chrono::seconds(1);
constexpr Duration longest_timeout = std::chrono::hours(24 * 365);

/// A thread's copy of a route. It holds for as long as its Routes has that edition.
struct RecentRoute {
  std::uint64_t edition = 0;
  std::uint64_t key = 0;
  EndpointId process;
};

RecentRoute& recent_route(const EndpointId& id) {
  constinit thread_local std::array<RecentRoute, 64> routes{};
  // The shards of a group take neighbouring places.
  return routes[(id.port == 0 ? route_key(id) : id.port) % routes.size()];
}

std::uint64_t new_edition() {
  static std::atomic<std::uint64_t> last = 0;
  return ++last;
}

std::size_t cost_of(const AnyMessage& message) {
  const auto heap_size = message.type().heap_size;
  return message_overhead_bytes + sizeof(EndpointId) + (heap_size ? heap_size(message.get()) : 0);
}

Future<void> after_end_of(const SharedFuture<void>& over) {
  Promise<void> ended;
  Future<void> result = ended.future();
  over.on_ready([ended = std::move(ended)](const SharedFuture<void>&) mutable { ended.set_value(); });
  return result;
}

/// What is sent meanwhile goes as the environment's, and so does not stall the running endpoint.
class SendingAsNobody {
 public:
  SendingAsNobody() = default;
  SendingAsNobody(const SendingAsNobody&) = delete;
  SendingAsNobody& operator=(const SendingAsNobody&) = delete;
  ~SendingAsNobody() { detail::thread_slots().sender = sender_; }

 private:
  void* sender_ = std::exchange(detail::thread_slots().sender, nullptr);
};

}  // namespace

struct Routes::ParkedAsk {
  /// Empty for all but the first caller: the timer and the answer race for it.
  detail::ReplyCallback take() {
    return is_taken.exchange(true) ? detail::ReplyCallback() : std::move(callback);
  }

  void fail(ErrorKind kind, const std::string& cause) {
    if (const auto taken = take())
      taken(nullptr, std::make_exception_ptr(Error(kind, concat(what, " failed: ", cause))));
  }

  std::string what;
  const detail::MessageType* reply_type = nullptr;
  RpcTimeout timeout;
  Instant deadline;
  detail::ReplyCallback callback;
  std::atomic<bool> is_taken = false;
  Timer timer;
};

Routes::Routes(RpcEnv& env, RpcEndpointRef<DirectoryProtocol> directory, Requester self)
    : env_(env),
      directory_(directory),
      self_(std::move(self)),
      ask_timeout_(env.settings().ask_timeout),
      credit_bytes_(env.settings().credit_bytes),
      max_queued_bytes_(env.settings().max_queued_bytes),
      edition_(new_edition()) {}

Target Routes::target_in(const EndpointId& process, const EndpointId& id) const {
  Target target{id, self_.host.target().home};
  target.id.peer = process.peer;
  target.id.host = process.host;
  target.id.port = process.port;
  return target;
}

const EndpointId* Routes::recent_process(const EndpointId& id) const noexcept {
  const RecentRoute& recent = recent_route(id);
  return recent.key == route_key(id) && recent.edition == edition_ ? &recent.process : nullptr;
}

Routes::Way Routes::find(const EndpointId& id, Parked* parked) {
  const std::uint64_t key = route_key(id);
  std::unique_lock lock(mutex_);
  if (const auto known = known_.find(key); known != known_.end()) {
    recent_route(id) = {edition_, key, known->second.process};
    return {target_in(known->second.process, id), nullptr};
  }
  if (is_closed_) return {};
  std::shared_ptr<Search>& entry = searches_[key];
  const bool is_new = !entry;
  if (is_new) entry = std::make_shared<Search>();
  std::shared_ptr<Search> search = entry;
  bool is_out_of_credit = false;
  if (parked != nullptr) {
    if (search->bytes >= max_queued_bytes_) {
      throw Error(ErrorKind::limit, concat("the messages that wait for actor '", one_line(id.name()),
                                           "' to run are at their bound of ", max_queued_bytes_, " bytes"));
    }
    is_out_of_credit = search->bytes > credit_bytes_;
    search->bytes += cost_of(parked->message);
    search->parked.push_back(std::move(*parked));
  }
  lock.unlock();
  if (is_new) directory_.send(LocateUnit{unit_of(id), self_});
  if (is_out_of_credit && this_thread::is_in_handler()) Hosting::stall_sender(after_end_of(search->over));
  if (is_out_of_credit && !this_thread::is_in_handler()) wait_for(*search, id);
  return {std::nullopt, std::move(search)};
}

bool Routes::has_room(const Search& search) {
  const std::lock_guard lock(mutex_);
  return search.bytes <= credit_bytes_;
}

void Routes::wait_for(const Search& search, const EndpointId& id) const {
  const std::string what = concat("actor '", one_line(id.name()), "' to run");
  for (Duration waited{}; !search.over.wait_for(cancellation_check, what); waited += cancellation_check) {
    if (const TaskContext* task = TaskContext::find()) task->check_cancelled();
    if (waited >= ask_timeout_.duration) {
      throw Error(ErrorKind::timeout,
                  concat("waited ", waited, " for ", what, ", the limit of ", ask_timeout_.key));
    }
  }
}

bool Routes::send(const EndpointId& id, AnyMessage& message, WithoutCredit without_credit) {
  if (const EndpointId* process = recent_process(id))
    return detail::send(target_in(*process, id), message, without_credit);
  for (;;) {
    Way way = find(id, nullptr);
    const bool gives_up = without_credit == WithoutCredit::give_up;
    // A task must send for itself, so that its success can wait for the message to arrive.
    const bool may_park = this_thread::is_in_handler() || (gives_up && TaskContext::find() == nullptr);
    if (way.search && gives_up &&
        !(may_park ? has_room(*way.search)
                   : way.search->over.wait_for(cancellation_check, "the place of an actor"))) {
      return false;
    }
    if (way.search && may_park) {
      Parked parked{id, std::move(message), nullptr};
      way = find(id, &parked);
      if (way.search) return true;
      message = std::move(parked.message);
    }
    if (way.target) return detail::send(*way.target, message, without_credit);
    if (!way.search) return true;
    wait_for(*way.search, id);
    if (way.search->exit) {
      Hosting::count_lost(env_, id.name(), describe_exit(id.name(), *way.search->exit));
      return true;
    }
  }
}

void Routes::ask(const EndpointId& id, AnyMessage message, const detail::MessageType& reply_type,
                 const RpcTimeout* timeout, detail::ReplyCallback callback) {
  Way way = find(id, nullptr);
  if (way.target)
    return detail::ask(*way.target, std::move(message), reply_type, timeout, std::move(callback));

  const auto ask = std::make_shared<ParkedAsk>();
  ask->what = concat(detail::name_of(message.type()), " to '", one_line(id.name()), "'");
  ask->reply_type = &reply_type;
  ask->timeout = timeout != nullptr ? *timeout : ask_timeout_;
  ask->callback = std::move(callback);
  if (!way.search) return ask->fail(ErrorKind::stopped, "the application has ended");
  const Duration patience = std::min(ask->timeout.duration, longest_timeout);
  ask->deadline = env_.node().now() + patience;
  ask->timer = env_.node().control_loop().after(patience, [weak = std::weak_ptr(ask)] {
    const auto late = weak.lock();
    if (!late) return;
    late->fail(ErrorKind::timeout,
               concat("the actor was not running for ", late->timeout.duration,
                      late->timeout.key.empty() ? "" : ", the limit of ", late->timeout.key));
  });

  Parked parked{id, std::move(message), ask};
  try {
    way = find(id, &parked);
  } catch (const Error& error) {
    return ask->fail(error.kind(), error.what());
  }
  if (way.search) return;
  if (!way.target) return ask->fail(ErrorKind::stopped, "the application has ended");
  if (auto taken = ask->take())
    detail::ask(*way.target, std::move(parked.message), reply_type, timeout, std::move(taken));
}

Future<void> Routes::credit(const EndpointId& id) {
  const Way way = find(id, nullptr);
  if (way.target) return detail::credit(*way.target);
  return way.search ? after_end_of(way.search->over) : ready_future();
}

void Routes::release(Parked& parked, const UnitLocated& answer) {
  const std::string_view name = parked.receiver.name();
  if (!answer.process) {
    const std::string cause = describe_exit(name, answer.exit);
    return parked.ask ? parked.ask->fail(ErrorKind::stopped, cause) : Hosting::count_lost(env_, name, cause);
  }
  const Target target = target_in(*answer.process, parked.receiver);
  if (!parked.ask) {
    try {
      detail::send(target, parked.message, WithoutCredit::wait);
    } catch (const Error& error) {
      Hosting::count_lost(env_, name, error.what());
    }
  } else if (auto callback = parked.ask->take()) {
    const RpcTimeout rest{parked.ask->deadline - env_.node().now(), parked.ask->timeout.key};
    detail::ask(target, std::move(parked.message), *parked.ask->reply_type, &rest, std::move(callback));
  }
}

void Routes::located(const UnitLocated& answer) {
  const std::uint64_t key = route_key(answer.unit);
  const SendingAsNobody nobody;
  std::unique_lock lock(mutex_);
  const auto entry = searches_.find(key);
  if (entry == searches_.end()) return;
  const std::shared_ptr<Search> search = entry->second;
  // The route is published last, so that nothing overtakes what has waited.
  while (!search->parked.empty()) {
    std::vector<Parked> batch = std::exchange(search->parked, {});
    lock.unlock();
    for (Parked& parked : batch) release(parked, answer);
    batch.clear();
    lock.lock();
  }
  if (searches_.erase(key) == 0) return;
  if (answer.process) {
    known_[key] = {*answer.process, answer.unit.group};
  } else {
    search->exit = answer.exit;
  }
  lock.unlock();
  search->over_promise.set_value();
}

std::optional<EndpointId> Routes::forget(const ActorUnitId& unit) {
  const std::lock_guard lock(mutex_);
  edition_ = new_edition();
  const auto route = known_.extract(route_key(unit));
  return route ? std::optional(route.mapped().process) : std::nullopt;
}

bool Routes::is_searching() {
  const std::lock_guard lock(mutex_);
  return !searches_.empty();
}

std::vector<EndpointId> Routes::processes_of(const std::string& group) {
  const std::lock_guard lock(mutex_);
  std::map<PeerId, EndpointId> by_peer;
  for (const auto& [key, route] : known_) {
    if (group.empty() || route.group == group) by_peer.emplace(route.process.peer, route.process);
  }
  std::vector<EndpointId> processes;
  processes.reserve(by_peer.size());
  for (const auto& [peer, process] : by_peer) processes.push_back(process);
  return processes;
}

Future<void> Routes::await_arrival(EndpointId process, Duration patience) const {
  if (process.peer == self_.host.peer_id()) return ready_future();
  process.lane = Lane::user;
  const SendingAsNobody nobody;
  return RpcEndpointRef<HostProtocol>(Target{process, self_.host.target().home}).ask(Barrier{}, patience);
}

void Routes::close() {
  std::unique_lock lock(mutex_);
  is_closed_ = true;
  edition_ = new_edition();
  known_.clear();
  const auto searches = std::exchange(searches_, {});
  std::vector<Parked> parked;
  for (const auto& [key, search] : searches) {
    for (Parked& each : std::exchange(search->parked, {})) parked.push_back(std::move(each));
  }
  lock.unlock();
  for (Parked& each : parked) {
    if (each.ask) each.ask->fail(ErrorKind::stopped, "the application has ended");
  }
  for (const auto& [key, search] : searches) search->over_promise.set_value();
}

}  // namespace iskra::actor_jobs
