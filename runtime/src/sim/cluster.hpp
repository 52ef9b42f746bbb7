#pragma once

#include <iskra/actors/seeded_loop.hpp>
#include <iskra/deploy/startup.hpp>
#include <iskra/rpc/simulated_network.hpp>
#include <iskra/sim/simulation.hpp>

#include <deque>
#include <exception>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "sim/files.hpp"
#include "sim/programs.hpp"
#include "sim/trace_log.hpp"

namespace iskra::detail {

inline constexpr const char* test_node = "test";

/// What a main thread waits for while its process serves.
inline constexpr const char* idle_wait = "its process to end";

/// A named process of the simulation, through all its lives.
struct Member {
  enum class Role : std::uint8_t { driver, executor, service };

  bool is_running() const noexcept { return node && !node->has_crashed(); }

  std::string name;
  Role role = Role::service;
  RpcAddress address;
  std::string rack;
  std::shared_ptr<Disk> disk = std::make_shared<Disk>();
  std::shared_ptr<SimulatedFiles> backdoor;

  /// What a driver or an executor had left on its disk when it ended in an orderly way.
  std::vector<FileStatus> files_at_exit;

  bool died_with_host = false;

  // Of a service.
  Simulation::Boot boot;
  RpcSettings settings;

  // Of the current life.
  std::shared_ptr<SeededNode> node;
  RpcEnv* env = nullptr;
  BlockManager* blocks = nullptr;
};

/// The simulated machines: the loop, the network, the files, and the processes that live on them.
class Cluster {
 public:
  Cluster(SimulationOptions options, MessageTap& tap);

  const SimulationOptions& options() const noexcept { return options_; }
  SeededLoop& loop() noexcept { return loop_; }
  SimulatedNetwork& network() noexcept { return network_; }
  const std::shared_ptr<TraceLog>& trace() const noexcept { return trace_; }
  SimulatedPrograms& programs() noexcept { return programs_; }
  Duration elapsed() const noexcept { return loop_.now().time_since_epoch(); }

  void record(TraceEvent::Kind kind, std::string_view node, std::string_view text);

  /// Makes this step and every later one end in `error`.
  void fail(std::exception_ptr error) noexcept;
  const std::exception_ptr& failure() const noexcept { return failure_; }

  std::deque<Member>& members() noexcept { return members_; }
  Member* find(std::string_view name) noexcept;
  /// Throws `not_found`.
  Member& get(std::string_view name);
  /// Throws `already_exists`.
  Member& add(std::string name, Member::Role role, std::string host, std::string rack);

  /// Starts a life of `member`, and returns its seams.
  Platform power_on(Member& member);

  Member& add_service(std::string name, Simulation::Boot boot, NodeOptions options);
  void boot_service(Member& member);
  /// The files as a node sees them, for the test.
  SimulatedFiles& backdoor(std::string_view node);

  void crash_all();

 private:
  SimulationOptions options_;
  MessageTap& tap_;
  std::shared_ptr<TraceLog> trace_ = std::make_shared<TraceLog>(options_.trace_limit);
  std::shared_ptr<Inode> shared_files_ = SimulatedFiles::new_directory();
  SimulatedPrograms programs_;
  std::exception_ptr failure_;
  std::deque<Member> members_;
  SeededLoop loop_;
  SimulatedNetwork network_;
};

/// The port of the first service on a host.
inline constexpr std::uint16_t first_service_port = 7000;

/// Suspends the calling thread until its node crashes.
void stay_alive();

}  // namespace iskra::detail
