#include "sim/script.hpp"

#include <algorithm>
#include <bit>

namespace iskra::detail {
namespace {

using Kind = Fault::Kind;
using std::chrono::microseconds;
using std::chrono::milliseconds;

/// Streams of the seed below this one serve the rest of the simulation.
constexpr std::uint64_t first_fault_stream = 100;

template <class T>
const T& pick(Random& random, const std::vector<T>& choices) {
  return choices[random.below(choices.size())];
}

/// In [1, most], with each power of two as likely as the next. Integers only, to be the same everywhere.
std::int64_t any_magnitude(Random& random, std::int64_t most) {
  const auto top = static_cast<std::uint64_t>(std::max<std::int64_t>(most, 1));
  const std::uint64_t low = std::uint64_t{1} << random.below(static_cast<std::uint64_t>(std::bit_width(top)));
  return static_cast<std::int64_t>(low + random.below(std::min(low, top - low + 1)));
}

/// Leaving kinds out at random finds bugs that the full mix would drown.
std::vector<Kind> choose_kinds(Random& random, std::vector<Kind> kinds) {
  if (kinds.empty()) {
    for (int kind = 0; kind < static_cast<int>(Kind::restart); ++kind)
      kinds.push_back(static_cast<Kind>(kind));
  }
  random.shuffle(kinds.begin(), kinds.end());
  kinds.resize(1 + random.below(kinds.size()));
  return kinds;
}

}  // namespace

void Script::run_at(Duration time, std::function<void()> function) {
  timers_.push_back(
      cluster_.loop().loop().after(time - cluster_.elapsed(), [this, function = std::move(function)] {
        try {
          function();
        } catch (...) {
          cluster_.fail(std::current_exception());
        }
      }));
}

void Script::at(Duration time, Simulation::Action action) {
  if (!action.fault) return run_at(time, std::move(action.function));
  FaultInjector::validate(*action.fault, false);
  run_at(time, [this, fault = *action.fault] { faults_.inject(fault); });
}

void Script::on_message(int nth, MessagePattern pattern, bool is_before, Simulation::Action action) {
  if (action.fault) FaultInjector::validate(*action.fault, true);
  auto reaction = [this, action = std::move(action)](const std::string& sender, const std::string& receiver) {
    if (!action.fault) return action.function();
    Fault fault = *action.fault;
    for (std::string* name : {&fault.node, &fault.other}) {
      if (*name == fault::sender) *name = sender;
      if (*name == fault::receiver) *name = receiver;
    }
    faults_.inject(fault);
  };
  gate_.add({std::move(pattern), nth, is_before, std::move(reaction)});
}

void Script::add_random_faults(const FaultMix& mix) {
  if (mix.most_faults < 0 || mix.within < Duration::zero() || mix.within_messages < 0 ||
      mix.longest <= Duration::zero()) {
    throw Error(ErrorKind::invalid_argument,
                "no bound of a fault mix may be negative, and `longest` must be positive");
  }
  Random plan(cluster_.options().seed, first_fault_stream + mixes_++);
  const std::vector<Kind> kinds = choose_kinds(plan, mix.kinds);
  const auto& only = cluster_.options().only_faults;
  for (auto left = plan.below(static_cast<std::uint64_t>(mix.most_faults) + 1); left > 0; --left) {
    // Each fault has a stream of its own, so that leaving one out changes no other.
    Random random(plan());
    const int number = next_number_++;
    if (only && std::ranges::count(*only, number) == 0) continue;
    const auto reaction = [this, number, mix, kind = pick(random, kinds), details = Random(random())](
                              const std::string& sender, const std::string& receiver) {
      strike(number, kind, mix, details, sender, receiver);
    };
    if (mix.within_messages > 0 && (mix.within == Duration::zero() || random.chance(0.7))) {
      const int nth = 1 + static_cast<int>(random.below(static_cast<std::uint64_t>(mix.within_messages)));
      gate_.add({mix.messages, nth, random.chance(0.5), reaction});
    } else {
      const auto window = static_cast<std::uint64_t>(mix.within / microseconds(1));
      run_at(cluster_.elapsed() + microseconds(random.below(window + 1)), [reaction] { reaction({}, {}); });
    }
  }
}

void Script::strike(int number, Kind kind, const FaultMix& mix, Random random, const std::string& sender,
                    const std::string& receiver) {
  std::vector<std::string> nodes;
  std::vector<std::string> victims;
  std::vector<std::string> involved;
  for (const Member& member : cluster_.members()) {
    if (!member.is_running() || member.name == test_node) continue;
    nodes.push_back(member.name);
    if (std::ranges::count(mix.spared, member.name) > 0) continue;
    victims.push_back(member.name);
    if (member.name == sender || member.name == receiver) involved.push_back(member.name);
  }
  if (victims.empty()) return;

  // A fault is most likely to matter where something is happening.
  Fault fault{.kind = kind,
              .node = pick(random, random.chance(0.7) && !involved.empty() ? involved : victims)};
  const auto any_span = [&] { return milliseconds(any_magnitude(random, mix.longest / milliseconds(1))); };
  if (kind != Kind::drop_connections && kind != Kind::corrupt_file && kind != Kind::restart)
    fault.duration = any_span();
  if (kind == Kind::slow_down) fault.factor = static_cast<double>(1 + any_magnitude(random, 1000));
  if (kind == Kind::delay) fault.latency = any_span();
  if (is_of_link(kind)) {
    std::erase(nodes, fault.node);
    if (nodes.empty()) return;
    fault.other = random.chance(0.3) ? fault::everyone : pick(random, nodes);
    if (mix.messages.type != nullptr && sender != receiver && !involved.empty()) {
      fault.node = pick(random, involved);
      fault.other = fault.node == sender ? receiver : sender;
    }
    const bool is_one_way = kind == Kind::block || kind == Kind::delay;
    if (is_one_way && fault.other != fault::everyone && random.chance(0.5))
      std::swap(fault.node, fault.other);
  }
  drawn_.push_back({number, cluster_.elapsed(), fault});
  faults_.inject(fault);
}

}  // namespace iskra::detail
