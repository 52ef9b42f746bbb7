#pragma once

#include <iskra/actors/seeded_loop.hpp>
#include <iskra/base/log.hpp>
#include <iskra/config/conf.hpp>
#include <iskra/io/file_system.hpp>
#include <iskra/rpc/rpc_env.hpp>
#include <iskra/sim/fault.hpp>
#include <iskra/sim/probe.hpp>
#include <iskra/sim/trace.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace iskra {

class Context;

namespace detail {
class Driver;
struct Interception;
struct SimulationParts;
}  // namespace detail

struct SimulationOptions {
  std::uint64_t seed = 0;
  int executors = 2;  ///< They are the nodes "executor-0" and so on. With none, tasks run on the "driver".
  int cores = 1;      ///< Of each executor.
  int hosts = 0;      ///< "host-0" and so on, over which executors spread. 0 means one for each.
  int racks = 1;      ///< "rack-0" and so on, over which hosts spread.
  bool replace_executors = true;  ///< Otherwise one that dies has no successor until a `fault::restart`.
  Conf conf;
  std::vector<std::string> arguments;  ///< What `Context::arguments` gives.

  /// A task takes a seeded time of up to this before its work, and again after it.
  Duration task_time = std::chrono::milliseconds(20);
  /// A wait that this much virtual time does not end is reported as stuck.
  Duration patience = std::chrono::hours(1);
  /// So is one that takes more steps than this.
  std::uint64_t step_limit = 50'000'000;
  /// The trace keeps this many events. Later ones only go into its hash.
  std::size_t trace_limit = 4'000'000;
  /// A crash keeps a seeded part of what was not synced, instead of none of it.
  bool torn_writes = false;
  /// Lines logged at this level and above go to the trace.
  LogLevel log_level = LogLevel::warning;
  /// If set, the random faults with other numbers are left out. Shrinking and replaying use this.
  std::optional<std::vector<int>> only_faults;
};

struct NodeOptions {
  std::string host;  ///< By default a host of its own, which has the node's name.
  std::string rack = "rack-0";
  RpcSettings rpc;  ///< The simulation fills in the port, the tap and the files, and the key if it is empty.
};

/// The messages that `Simulation::hold` keeps back. Dropping this handle changes nothing.
class Hold {
 public:
  explicit Hold(std::shared_ptr<detail::Interception> interception)
      : interception_(std::move(interception)) {}

  std::size_t size() const noexcept;

  /// Oldest first. These throw `invalid_argument` if there is no such message.
  TraceEvent operator[](std::size_t index) const;
  void release_one(std::size_t index = 0);
  void drop_one(std::size_t index = 0);

  /// These act on all that are held, in order, and end the hold.
  void release();
  void drop();

 private:
  std::shared_ptr<detail::Interception> interception_;
};

/// A cluster on the calling thread, in virtual time, running the production code. The seed decides every
/// order and delay. Only the creating thread may use it; while it exists, that thread's waits, such as
/// `Future::get`, are what runs it. Destroying it crashes whatever still runs.
///
/// Whatever runs the simulation throws `check_failed` when an invariant breaks or an expectation is not met,
/// and `timeout`, with who waits for what, when a wait cannot end. A broken invariant ends every later wait
/// too.
class Simulation {
 public:
  using Options = SimulationOptions;
  using Boot = std::function<void(RpcEnv& env)>;
  using Program = std::function<std::string(const std::vector<std::string>& argv, std::string input)>;
  using Condition = std::function<bool()>;

  static constexpr std::size_t all = std::numeric_limits<std::size_t>::max();
  static constexpr Duration default_wait = std::chrono::minutes(10);

  /// What a script does: a Fault, or any function that does not wait.
  struct Action {
    Action(Fault what) : fault(std::move(what)) {}
    template <std::invocable F>
    Action(F what) : function(std::move(what)) {}

    std::optional<Fault> fault;
    std::function<void()> function;
  };

  /// Throws `invalid_argument` for options that cannot be right.
  explicit Simulation(Options options = {});
  Simulation(const Simulation&) = delete;
  Simulation& operator=(const Simulation&) = delete;
  ~Simulation();

  const Options& options() const noexcept;
  Trace trace() const;
  /// The virtual time that has passed.
  Duration elapsed() const noexcept;
  /// For the test's own choices. Drawing from it does not disturb the run.
  Random& random() noexcept;

  // Jobs. The first starts the driver and its executors; all belong to one application.

  /// Runs `job(context)` on a thread of the driver, and returns or throws what it does.
  template <std::invocable<Context&> Job>
  auto run(Job job) {
    return start(std::move(job)).get("the job");
  }

  /// As `run`, but returns at once, so that the test can step the job or start others.
  template <std::invocable<Context&> Job, class JobContext = Context>
  auto start(Job job) {
    Promise<std::invoke_result_t<Job&, Context&>> promise;
    auto result = promise.future();
    start_job([job = std::move(job), promise = std::move(promise)](const DriverPtr& driver) mutable {
      try {
        JobContext context(driver);
        if constexpr (std::is_void_v<std::invoke_result_t<Job&, Context&>>) {
          job(context);
          promise.set_value();
        } else {
          promise.set_value(job(context));
        }
      } catch (...) {
        promise.set_error(job_error(std::current_exception()));
      }
    });
    return result;
  }

  /// Starts the application if need be, and runs until its executors are ready for tasks.
  void wait_for_executors();

  /// Tasks that start the program `name`, as `pipe` does, call `program` instead. It returns the standard
  /// output, or throws to fail. Other programs really run, in no virtual time.
  void program(std::string name, Program program);

  /// Ends the application in an orderly way.
  void stop();

  /// What should be gone once all jobs have ended and their RDDs are destroyed: scheduler state and blocks,
  /// and after `stop` also processes and scratch files. It first gives clean-up up to `within` to finish.
  std::vector<std::string> left_overs(Duration within = default_wait);

  // Named nodes, for services.

  /// Adds a node that listens at `address(name)`. `boot` runs on its main thread, now and after each restart.
  /// What it throws fails the run, unless a disk fault is at work: then the node boots again a second later.
  void node(std::string name, Boot boot, NodeOptions options = {});

  /// Also for a node with default options that is yet to be added.
  RpcAddress address(std::string_view node) const;

  /// Of the nodes that have not crashed or exited, oldest first.
  std::vector<std::string> running_nodes() const;
  bool is_running(std::string_view node) const;

  /// The environment of the node "test", from which the test sends. Random faults spare it.
  RpcEnv& env();

  /// The environment of a running node, until it ends. Throws `not_found` otherwise.
  RpcEnv& env(std::string_view node);

  /// A reference through which the test reaches an endpoint, over the simulated network.
  template <Protocol P>
  RpcEndpointRef<P> endpoint_ref(std::string_view node, std::string_view endpoint, Lane lane = Lane::user) {
    return env().endpoint_ref<P>(endpoint, address(node), lane);
  }

  /// An endpoint on `node` whose messages the test takes one by one. A node that does not exist is added.
  template <class... Ms>
  Probe<Ms...> probe(std::string name, std::string_view node = "test") {
    auto queue = probe_queue(name, node);
    return {env(node).setup_endpoint<detail::ProbeEndpoint<Ms...>>({.name = std::move(name)}, queue), queue};
  }

  // Files. Those under /tmp and /local belong to a node, and all others are shared. Relative paths start at
  // /local on a named node, and at / elsewhere.

  /// The files as `node` sees them, but untouched by its faults. What is written here counts as synced.
  FileSystem& files(std::string_view node = "test");

  /// Copies a real file, or a real directory with all it holds, to a shared path.
  void copy_in(const std::string& real_path, const std::string& path);

  /// The parts that a job saved in `directory`, joined in name order.
  std::string read_output(const std::string& directory);

  // Faults.

  /// Throws `invalid_argument` if the fault names no node, host or rack.
  void inject(const Fault& fault);

  /// Acts when `elapsed()` is `time`, or at once if that has passed.
  void at(Duration time, Action action);

  /// Acts once, when the `nth` matching message from now (counting from 1) has been handled.
  void after(int nth, MessagePattern pattern, Action action);

  /// The same, just before it is handled. It is lost if the action crashes its receiver.
  void before(int nth, MessagePattern pattern, Action action);

  template <class M>
  void after(int nth, Action action) {
    after(nth, message<M>(), std::move(action));
  }

  template <class M>
  void before(int nth, Action action) {
    before(nth, message<M>(), std::move(action));
  }

  /// Draws faults from the seed, to strike from now on.
  void add_random_faults(const FaultMix& mix);
  const std::vector<DrawnFault>& drawn_faults() const noexcept;

  /// Ends every fault and hold, releases held messages, restarts crashed nodes, and cancels the faults and
  /// actions that have yet to strike.
  void heal();

  // The flow of messages.

  /// Keeps the next `count` matching messages from their receivers. Others overtake them.
  Hold hold(MessagePattern pattern, std::size_t count = all);

  /// Loses the next `count` matching messages.
  void drop(MessagePattern pattern, std::size_t count = 1);

  /// Runs until one more message has been handled, and returns it.
  TraceEvent step_message(Duration within = default_wait);

  /// Returns the first match after the message last stepped or expected, running until there is one.
  TraceEvent expect(const MessagePattern& pattern, Duration within = default_wait);

  /// As `expect`, but no other message may come first.
  TraceEvent expect_next(const MessagePattern& pattern, Duration within = default_wait);

  /// Runs for `span`, in which no such message may be handled.
  void expect_none(const MessagePattern& pattern, Duration span);

  // State.

  /// The endpoint, or null if its node is down or has none of that name and class. Valid until the next step.
  template <Endpoint E>
  const E* inspect(std::string_view node, std::string_view endpoint) const {
    const RpcEnv* found = find_env(node);
    return found ? found->inspect<E>(endpoint) : nullptr;
  }

  /// `holds` is called after every step, and must not wait.
  void add_invariant(std::string name, Condition holds);

  /// Gives `observer` a node's name before each of its steps, and no name when the step has ended.
  /// The tracing of a message is likewise set apart from the step in which it falls.
  /// A profile can so charge real time and memory to each node. It must not touch the simulation.
  void before_each_step(std::function<void(std::string_view node)> observer);

  void run_for(Duration span);

  /// `what` names the condition, if it still does not hold after `within`.
  void run_until(const Condition& condition, std::string_view what = "a condition",
                 Duration within = default_wait);

  /// `heal`, and then `run_until`.
  void expect_progress(const Condition& condition, std::string_view what = "progress",
                       Duration within = default_wait);

  /// Throws `check_failed` with `what` unless `holds`. Explored tests fail by throwing.
  void check(bool holds, std::string_view what) const;

  /// The broken invariant, failed script or stuck wait of this run, or null. A test that catches the errors
  /// of its asks and jobs may catch one of those too, so it should look here at its end. `explore` does.
  std::exception_ptr failure() const noexcept;

  /// Who waits for what: threads, paused nodes, held messages and the faults in force, one a line.
  std::vector<std::string> waits() const;

 private:
  using DriverPtr = std::shared_ptr<detail::Driver>;

  static std::exception_ptr job_error(std::exception_ptr thrown);
  void start_job(UniqueFunction<void(const DriverPtr&)> job);
  const RpcEnv* find_env(std::string_view node) const;
  std::shared_ptr<detail::ProbeQueue> probe_queue(const std::string& name, std::string_view node);

  std::unique_ptr<detail::SimulationParts> parts_;
};

}  // namespace iskra
