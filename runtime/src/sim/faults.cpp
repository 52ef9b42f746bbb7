#include "sim/faults.hpp"

#include <algorithm>
#include <array>

namespace iskra {

namespace {
using Kind = Fault::Kind;
}

std::string Fault::to_text() const {
  const std::string far_end = other == fault::everyone ? "everyone" : other;
  const std::string span = duration > Duration::zero() ? concat(" for ", duration) : "";
  switch (kind) {
    case Kind::crash:
      return concat("crash ", node, span);
    case Kind::pause:
      return concat("pause ", node, span);
    case Kind::slow_down:
      return concat("slow ", node, " down ", factor, " times", span);
    case Kind::partition:
      return concat("partition ", node, " from ", far_end, span);
    case Kind::block:
      return concat("block ", node, " -> ", far_end, span);
    case Kind::delay:
      return concat("delay ", node, " -> ", far_end, " by ", latency, span);
    case Kind::drop_connections:
      return concat("drop the connections between ", node, " and ", far_end);
    case Kind::fail_disk:
      return concat("fail the disk of ", node, span);
    case Kind::fill_disk:
      return concat("fill the disk of ", node, span);
    case Kind::corrupt_file:
      return concat("corrupt ", other.empty() ? "a file" : other, " on ", node);
    case Kind::restart:
      break;
  }
  return concat("restart ", node);
}

namespace detail {

void FaultInjector::validate(const Fault& fault, bool on_message) {
  const auto refuse = [&](const char* why) {
    throw Error(ErrorKind::invalid_argument, concat("cannot ", fault.to_text(), ": ", why));
  };
  for (const std::string& name : {fault.node, fault.other}) {
    if (!on_message && (name == fault::sender || name == fault::receiver))
      refuse("no message sets this fault off");
  }
  if (fault.duration < Duration::zero() || fault.latency < Duration::zero()) refuse("a time is negative");
  if (!(fault.factor >= 0 && fault.factor <= 1e9)) refuse("the factor must lie between 0 and 1e9");
}

std::vector<std::string> FaultInjector::resolve(const std::string& name) {
  if (cluster_.find(name)) return {name};
  std::vector<std::string> nodes;
  bool is_known = name == fault::everyone;
  for (const Member& member : cluster_.members()) {
    const bool is_there = member.address.host == name || member.rack == name;
    is_known |= is_there;
    const bool may_return = member.is_running() || member.role == Member::Role::service;
    if ((is_there || name == fault::everyone) && may_return && member.name != test_node)
      nodes.push_back(member.name);
  }
  if (is_known) return nodes;
  // The application may not have started that node yet. A fault of its links then waits for it.
  const bool is_to_come = name == "driver" || name == test_node || name.starts_with("executor-");
  if (is_to_come) return {name};
  throw Error(ErrorKind::invalid_argument, concat("the simulation has no node, host or rack named ", name));
}

void FaultInjector::inject(const Fault& fault) {
  validate(fault, false);
  const std::vector<std::string> nodes = resolve(fault.node);
  const std::vector<std::string> others =
      is_of_link(fault.kind) ? resolve(fault.other) : std::vector<std::string>();
  if (!is_of_link(fault.kind) && nodes.size() == 1 && !cluster_.find(nodes.front())) {
    throw Error(
        ErrorKind::invalid_argument,
        concat("cannot ", fault.to_text(), ": it has not started; see Simulation::wait_for_executors"));
  }
  cluster_.record(TraceEvent::Kind::fault, fault.node, fault.to_text());
  for (const std::string& node : nodes) {
    if (!is_of_link(fault.kind)) strike_node(fault, cluster_.get(node));
    for (const std::string& other : others) {
      if (other == node || (fault.other == fault::everyone && std::ranges::count(nodes, other) > 0)) continue;
      strike_link(fault, node, other);
      if (fault.kind == Kind::partition) strike_link(fault, other, node);
    }
  }
}

void FaultInjector::strike_link(const Fault& fault, const std::string& from, const std::string& to) {
  SimulatedNetwork& network = cluster_.network();
  if (fault.kind == Kind::drop_connections) {
    network.drop_connections(from, to);
  } else if (fault.kind == Kind::delay) {
    network.set_delay(from, to, {fault.latency, fault.latency});
    remember({Kind::delay, from, to}, fault.duration);
  } else {
    network.block(from, to);
    remember({Kind::block, from, to}, fault.duration);
  }
}

void FaultInjector::strike_node(const Fault& fault, Member& member) {
  switch (fault.kind) {
    case Kind::restart:
      member.node->crash();
      // Not within this step, in which the node's old life may still be unwinding.
      return remember({Kind::crash, member.name}, std::chrono::milliseconds(5));
    case Kind::corrupt_file: {
      const std::string path = cluster_.backdoor(member.name).corrupt(fault.other);
      return cluster_.record(TraceEvent::Kind::note, member.name,
                             path.empty() ? "there is no file to corrupt" : "a bit flips in " + path);
    }
    case Kind::crash:
      member.died_with_host = fault.node != member.name;
      member.node->crash();
      break;
    case Kind::pause:
      member.node->pause();
      break;
    case Kind::slow_down:
      member.node->set_slowdown(fault.factor);
      break;
    case Kind::fail_disk:
      member.disk->is_failing = member.disk->has_failed = true;
      break;
    default:
      member.disk->is_full = true;
  }
  remember({fault.kind, member.name}, fault.duration);
}

void FaultInjector::remember(const Effect& effect, Duration duration) {
  const Instant now = cluster_.loop().now();
  const bool is_endless = duration == Duration::zero() || duration >= Instant::max() - now;
  const Instant end = is_endless ? Instant::max() : now + duration;
  // Faults that overlap last until the later end. For a crash the latest word counts, which may be a restart.
  Instant& latest = ends_[effect];
  latest = effect.kind == Kind::crash ? end : std::max(latest, end);
  if (is_endless) return;
  const auto expire = [this, effect, end] {
    const auto entry = ends_.find(effect);
    if (entry == ends_.end() || entry->second != end) return;
    ends_.erase(entry);
    undo(effect);
  };
  cluster_.loop().loop().after(duration, expire).detach();
}

void FaultInjector::restart(Member& member) {
  if (member.role == Member::Role::executor) {
    application_.replace(member.name);
  } else if (member.role == Member::Role::service && !member.is_running()) {
    cluster_.record(TraceEvent::Kind::note, member.name, member.name + " boots again");
    cluster_.boot_service(member);
  }
}

void FaultInjector::undo(const Effect& effect) {
  const auto note = [&](const auto&... parts) {
    cluster_.record(TraceEvent::Kind::note, effect.node, concat(parts...));
  };
  if (is_of_link(effect.kind)) {
    note(effect.node, " -> ", effect.other, effect.kind == Kind::block ? " is open again" : " is fast again");
    if (effect.kind == Kind::block) return cluster_.network().unblock(effect.node, effect.other);
    return cluster_.network().set_delay(effect.node, effect.other, {});
  }
  Member& member = cluster_.get(effect.node);
  if (effect.kind == Kind::crash) return restart(member);
  if (effect.kind == Kind::pause) member.node->resume();
  if (effect.kind == Kind::slow_down) member.node->set_slowdown(1);
  if (effect.kind == Kind::fail_disk) member.disk->is_failing = false;
  if (effect.kind == Kind::fill_disk) member.disk->is_full = false;
  if (member.is_running()) note(member.name, effect.kind == Kind::pause ? " resumes" : " recovers");
}

void FaultInjector::heal() {
  // Restarts come last, so that a node boots on a healthy disk.
  const std::map<Effect, Instant> effects = std::exchange(ends_, {});
  for (auto effect = effects.rbegin(); effect != effects.rend(); ++effect) undo(effect->first);
}

std::vector<std::string> FaultInjector::in_force() const {
  static constexpr std::array states{" has crashed",   " is paused",  " is slow", "",
                                     " is blocked",    " is delayed", "",         "'s disk is failing",
                                     "'s disk is full"};
  std::vector<std::string> lines;
  for (const auto& [effect, end] : ends_) {
    if (effect.kind == Kind::pause) continue;  // The loop reports those.
    lines.push_back(concat(effect.node, effect.other.empty() ? "" : " -> ", effect.other,
                           states.at(static_cast<std::size_t>(effect.kind))));
  }
  return lines;
}

}  // namespace detail
}  // namespace iskra
