#include <iskra/actors/this_thread.hpp>
#include <iskra/scheduler/messages.hpp>
#include <iskra/sim/simulation.hpp>

#include <algorithm>

#include "sim/application.hpp"
#include "sim/cluster.hpp"
#include "sim/faults.hpp"
#include "sim/message_gate.hpp"
#include "sim/script.hpp"

namespace iskra {
namespace detail {

struct SimulationParts {
  explicit SimulationParts(SimulationOptions options)
      : cluster(std::move(options), gate), random(cluster.options().seed, 3) {
    gate.attach(cluster);
    cluster.loop().after_each_step([this] { after_step(); });
    cluster.loop().explain_waits([this](std::vector<std::string>& lines) {
      std::erase_if(lines, [](const std::string& line) { return line.find(idle_wait) != std::string::npos; });
      for (std::string& line : gate.held_messages()) lines.push_back(std::move(line));
      for (std::string& line : faults.in_force()) lines.push_back(std::move(line));
    });
  }

  SimulationParts(const SimulationParts&) = delete;
  SimulationParts& operator=(const SimulationParts&) = delete;

  ~SimulationParts() {
    cluster.crash_all();
    gate.clear(TraceEvent::Fate::dropped);
  }

  void after_step() {
    if (!cluster.failure()) {
      try {
        gate.after_step();
        check_invariants();
      } catch (...) {
        cluster.fail(std::current_exception());
      }
    }
    if (cluster.failure()) std::rethrow_exception(cluster.failure());
  }

  void check_invariants() {
    for (const auto& [name, holds] : invariants) {
      if (holds()) continue;
      cluster.record(TraceEvent::Kind::note, {}, "broken invariant: " + name);
      fail("broken invariant: " + name);
    }
  }

  [[noreturn]] void fail(std::string_view what, bool with_waits = false) {
    std::string text = concat(what, " (seed ", cluster.options().seed, ", at ", cluster.elapsed(), ")");
    if (with_waits) {
      for (const std::string& line : cluster.loop().waits()) text += "\n  " + line;
    }
    throw Error(ErrorKind::check_failed, text);
  }

  /// Runs until a match comes at or after `from`.
  std::optional<std::size_t> await(const MessagePattern& pattern, std::size_t from, Duration within) {
    const Trace trace(cluster.trace());
    std::optional<std::size_t> found;
    const auto has_come = [&] {
      found = trace.find(pattern, from);
      from = trace.size();
      return found.has_value();
    };
    cluster.loop().run_until(has_come, within);
    return found;
  }

  TraceEvent expect(const MessagePattern& pattern, Duration within) {
    const auto index = await(pattern, next_expected, within);
    if (!index) fail(concat("expected ", pattern.to_text(), " within ", within), true);
    next_expected = *index + 1;
    TraceEvent event = Trace(cluster.trace())[*index];
    // A release is traced when it is ordered, and its handler runs some steps later.
    if (event.fate == TraceEvent::Fate::released) cluster.loop().run_for(Duration::zero());
    steps_at_last_expected = cluster.loop().steps();
    return event;
  }

  MessageGate gate;
  Cluster cluster;
  SimulatedApplication application{cluster};
  FaultInjector faults{cluster, application};
  Script script{cluster, gate, faults};
  Random random;
  std::vector<std::pair<std::string, Simulation::Condition>> invariants;
  std::size_t next_expected = 0;
  std::uint64_t steps_at_last_expected = 0;
};

ProbedMessage ProbeQueue::take(const MessageType& type, bool asked, Duration within) {
  const auto describe = [](const MessageType& of, bool is_ask) {
    return concat(is_ask ? "an ask of " : "", name_of(of));
  };
  const std::string expected = concat("the probe ", name, " expected ", describe(type, asked));
  if (!run_until([this] { return !messages.empty(); }, within)) {
    throw Error(ErrorKind::check_failed, concat(expected, ", but nothing came within ", within));
  }
  ProbedMessage next = std::move(messages.front());
  messages.pop_front();
  if (&next.message.type() == &type && (next.promise != nullptr) == asked) return next;
  throw Error(ErrorKind::check_failed,
              concat(expected, ", but got ", describe(next.message.type(), next.promise != nullptr)));
}

void ProbeQueue::expect_nothing(Duration span) {
  if (!run_until([this] { return !messages.empty(); }, span)) return;
  throw Error(ErrorKind::check_failed, concat("the probe ", name, " expected nothing, but got ",
                                              name_of(messages.front().message.type())));
}

}  // namespace detail

Simulation::Simulation(Options options)
    : parts_(std::make_unique<detail::SimulationParts>(std::move(options))) {}

Simulation::~Simulation() = default;

const SimulationOptions& Simulation::options() const noexcept { return parts_->cluster.options(); }

Trace Simulation::trace() const { return Trace(parts_->cluster.trace()); }

Duration Simulation::elapsed() const noexcept { return parts_->cluster.elapsed(); }

Random& Simulation::random() noexcept { return parts_->random; }

std::exception_ptr Simulation::job_error(std::exception_ptr thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const NodeCrashed&) {
    return std::make_exception_ptr(Error(ErrorKind::stopped, "the driver has crashed"));
  } catch (...) {
    return thrown;
  }
}

void Simulation::start_job(UniqueFunction<void(const DriverPtr&)> job) {
  parts_->application.start_job(std::move(job));
}

void Simulation::wait_for_executors() {
  parts_->application.driver();
  const int wanted = std::max(options().executors, 1);
  std::size_t from = 0;
  for (int ready = 0; ready < wanted; ++ready) {
    const auto index = parts_->await(message<LaunchedExecutor>(), from, default_wait);
    if (!index) parts_->fail(concat("only ", ready, " of ", wanted, " executors became ready"), true);
    from = *index + 1;
  }
}

void Simulation::program(std::string name, Program program) {
  parts_->cluster.programs().add(std::move(name), std::move(program));
}

void Simulation::stop() { parts_->application.stop_driver(); }

std::vector<std::string> Simulation::left_overs(Duration within) {
  for (Duration pause = std::chrono::milliseconds(1);; pause *= 2) {
    std::vector<std::string> lines = parts_->application.left_overs();
    if (lines.empty() || within <= Duration::zero()) return lines;
    run_for(std::min(pause, within));
    within -= pause;
  }
}

void Simulation::node(std::string name, Boot boot, NodeOptions options) {
  const bool is_reserved = name == "driver" || name == detail::test_node || name.starts_with("executor-");
  if (name.empty() || is_reserved || name.find_first_of("/<@: ") != std::string::npos) {
    throw Error(ErrorKind::invalid_argument,
                concat("a node cannot be named \"", name,
                       "\": a name has no /, <, @, : or space, and the simulation ",
                       "keeps driver, test and executor-* for itself"));
  }
  parts_->cluster.add_service(std::move(name), std::move(boot), std::move(options));
}

RpcAddress Simulation::address(std::string_view node) const {
  const detail::Member* member = parts_->cluster.find(node);
  return member ? member->address : RpcAddress{std::string(node), detail::first_service_port};
}

std::vector<std::string> Simulation::running_nodes() const {
  std::vector<std::string> names;
  for (const detail::Member& member : parts_->cluster.members()) {
    if (member.is_running() && member.name != detail::test_node) names.push_back(member.name);
  }
  return names;
}

bool Simulation::is_running(std::string_view node) const {
  const detail::Member* member = parts_->cluster.find(node);
  return member && member->is_running();
}

RpcEnv& Simulation::env() { return env(detail::test_node); }

RpcEnv& Simulation::env(std::string_view node) {
  if (RpcEnv* found = parts_->cluster.get(node).env) return *found;
  throw Error(ErrorKind::not_found, concat("the node ", node, " is not running"));
}

const RpcEnv* Simulation::find_env(std::string_view node) const {
  const detail::Member* member = parts_->cluster.find(node);
  return member ? member->env : nullptr;
}

std::shared_ptr<detail::ProbeQueue> Simulation::probe_queue(const std::string& name, std::string_view on) {
  if (on != detail::test_node && !parts_->cluster.find(on)) node(std::string(on), nullptr);
  auto queue = std::make_shared<detail::ProbeQueue>();
  queue->name = name;
  queue->run_until = [this](const Condition& condition, Duration within) {
    return parts_->cluster.loop().run_until(condition, within);
  };
  return queue;
}

FileSystem& Simulation::files(std::string_view node) { return parts_->cluster.backdoor(node); }

void Simulation::copy_in(const std::string& real_path, const std::string& path) {
  const auto real = local_file_system();
  const auto status = real->status(real_path);
  const bool is_directory = status && status->is_directory;
  files().create_directories(is_directory ? path : std::string(parent_path(path)));
  if (!is_directory) return files().write_file(path, real->read_file(real_path));
  for (const FileStatus& entry : real->list(real_path))
    copy_in(entry.path, join_path(path, file_name(entry.path)));
}

std::string Simulation::read_output(const std::string& directory) {
  std::string text;
  for (const FileStatus& part : files().list(directory)) {
    const std::string_view name = file_name(part.path);
    if (!part.is_directory && !name.starts_with('_') && !name.starts_with('.'))
      text += files().read_file(part.path);
  }
  return text;
}

void Simulation::inject(const Fault& fault) { parts_->faults.inject(fault); }

void Simulation::at(Duration time, Action action) { parts_->script.at(time, std::move(action)); }

void Simulation::after(int nth, MessagePattern pattern, Action action) {
  parts_->script.on_message(nth, std::move(pattern), false, std::move(action));
}

void Simulation::before(int nth, MessagePattern pattern, Action action) {
  parts_->script.on_message(nth, std::move(pattern), true, std::move(action));
}

void Simulation::add_random_faults(const FaultMix& mix) { parts_->script.add_random_faults(mix); }

const std::vector<DrawnFault>& Simulation::drawn_faults() const noexcept {
  return parts_->script.drawn_faults();
}

void Simulation::heal() {
  parts_->cluster.record(TraceEvent::Kind::note, {}, "everything heals");
  parts_->script.cancel_timers();
  parts_->gate.clear(TraceEvent::Fate::released);
  parts_->faults.heal();
  parts_->application.replace_all();
}

Hold Simulation::hold(MessagePattern pattern, std::size_t count) {
  return Hold(parts_->gate.intercept(std::move(pattern), count, MessageTap::Verdict::hold));
}

void Simulation::drop(MessagePattern pattern, std::size_t count) {
  parts_->gate.intercept(std::move(pattern), count, MessageTap::Verdict::drop);
}

TraceEvent Simulation::step_message(Duration within) {
  // If one step has handled several, each gets its turn. What ran in the meantime is passed over.
  if (parts_->cluster.loop().steps() != parts_->steps_at_last_expected)
    parts_->next_expected = trace().size();
  return parts_->expect(any_message(), within);
}

TraceEvent Simulation::expect(const MessagePattern& pattern, Duration within) {
  return parts_->expect(pattern, within);
}

TraceEvent Simulation::expect_next(const MessagePattern& pattern, Duration within) {
  if (!parts_->await(any_message(), parts_->next_expected, within)) {
    parts_->fail(concat("expected ", pattern.to_text(), " within ", within), true);
  }
  TraceEvent next = parts_->expect(any_message(), within);
  if (!next.matches(pattern))
    parts_->fail(concat("expected ", pattern.to_text(), " next, but got ", next.to_text()));
  return next;
}

void Simulation::expect_none(const MessagePattern& pattern, Duration span) {
  if (const auto index = parts_->await(pattern, trace().size(), span)) {
    parts_->fail(concat("did not expect ", pattern.to_text(), ", but got ", trace()[*index].to_text()));
  }
}

void Simulation::add_invariant(std::string name, Condition holds) {
  parts_->invariants.emplace_back(std::move(name), std::move(holds));
}

void Simulation::before_each_step(std::function<void(std::string_view)> observer) {
  // Shared, since an observer may have state.
  const auto shared = [observer = std::make_shared<const decltype(observer)>(std::move(observer))](
                          std::string_view node) { (*observer)(node); };
  parts_->gate.tell(shared);
  parts_->cluster.loop().before_each_step(shared);
}

void Simulation::run_for(Duration span) { parts_->cluster.loop().run_for(span); }

void Simulation::run_until(const Condition& condition, std::string_view what, Duration within) {
  if (!parts_->cluster.loop().run_until(condition, within))
    parts_->fail(concat("expected ", what, " within ", within), true);
}

void Simulation::expect_progress(const Condition& condition, std::string_view what, Duration within) {
  heal();
  run_until(condition, what, within);
}

void Simulation::check(bool holds, std::string_view what) const {
  if (!holds) parts_->fail(concat("failed check: ", what));
}

std::exception_ptr Simulation::failure() const noexcept {
  return parts_->cluster.failure() ? parts_->cluster.failure() : parts_->cluster.loop().first_stuck_wait();
}

std::vector<std::string> Simulation::waits() const { return parts_->cluster.loop().waits(); }

}  // namespace iskra
