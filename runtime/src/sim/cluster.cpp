#include "sim/cluster.hpp"

#include <iskra/actors/this_thread.hpp>

#include <algorithm>

namespace iskra::detail {
namespace {

constexpr const char* simulated_key = "the key of a simulated cluster";
constexpr Duration reboot_delay = std::chrono::seconds(1);

SimulationOptions validated(SimulationOptions options) {
  const auto require = [](bool holds, const char* what) {
    if (!holds) throw Error(ErrorKind::invalid_argument, concat("a simulation's ", what));
  };
  require(options.executors >= 0, "executors cannot be negative");
  require(options.cores >= 1, "cores must be at least 1");
  require(options.hosts >= 0, "hosts cannot be negative");
  require(options.racks >= 1, "racks must be at least 1");
  require(options.task_time >= Duration::zero(), "task_time cannot be negative");
  require(options.patience > Duration::zero(), "patience must be positive");
  return options;
}

const char* working_directory(const Member& member) {
  return member.role == Member::Role::service && member.name != test_node ? "/local" : "/";
}

}  // namespace

void stay_alive() {
  Promise<void> never;
  never.future().wait(idle_wait);
}

Cluster::Cluster(SimulationOptions options, MessageTap& tap)
    : options_(validated(std::move(options))),
      tap_(tap),
      loop_({.seed = options_.seed,
             .task_time = options_.task_time,
             .patience = options_.patience,
             .step_limit = options_.step_limit}),
      network_(loop_, Random(options_.seed, 1)()) {
  loop_.capture_log(options_.log_level, [this](LogLevel, std::string_view line) {
    const SeededNode* node = loop_.current_node();
    // A real process that was killed says nothing more.
    if (node && node->has_crashed()) return;
    trace_->add_text(elapsed(), TraceEvent::Kind::log,
                     {node ? std::string_view(node->name()) : test_node, loop_.current_name()}, line);
  });
}

void Cluster::record(TraceEvent::Kind kind, std::string_view node, std::string_view text) {
  trace_->add_text(elapsed(), kind, {node, {}}, text);
}

void Cluster::fail(std::exception_ptr error) noexcept {
  if (!failure_) failure_ = std::move(error);
}

Member* Cluster::find(std::string_view name) noexcept {
  const auto found = std::ranges::find(members_, name, &Member::name);
  return found == members_.end() ? nullptr : &*found;
}

Member& Cluster::get(std::string_view name) {
  if (Member* member = find(name)) return *member;
  if (name == test_node) return add_service(test_node, nullptr, {});
  throw Error(ErrorKind::not_found, concat("the simulation has no node named ", name));
}

Member& Cluster::add(std::string name, Member::Role role, std::string host, std::string rack) {
  if (find(name))
    throw Error(ErrorKind::already_exists, concat("the simulation has a node named ", name, " already"));
  return members_.emplace_back(
      Member{.name = std::move(name), .role = role, .address = {std::move(host)}, .rack = std::move(rack)});
}

SimulatedFiles& Cluster::backdoor(std::string_view node) {
  Member& member = get(node);
  if (!member.backdoor) {
    member.backdoor = std::make_shared<SimulatedFiles>(
        shared_files_, member.disk,
        SimulatedFiles::Options{
            .directory = working_directory(member), .is_backdoor = true, .seed = Random(options_.seed, 2)()});
  }
  return *member.backdoor;
}

Platform Cluster::power_on(Member& member) {
  member.node = loop_.add_node(member.name);
  auto files =
      std::make_shared<SimulatedFiles>(shared_files_, member.disk,
                                       SimulatedFiles::Options{.directory = working_directory(member),
                                                               .torn_writes = options_.torn_writes,
                                                               .seed = member.node->random_seed()});
  member.node->on_crash([&member, files] {
    files->crash();
    member.env = nullptr;
    member.blocks = nullptr;
  });
  return {.node = member.node,
          .transport = network_.attach(*member.node, member.address.host),
          .files = std::move(files),
          .processes = &programs_,
          .key = simulated_key,
          .host = member.address.host,
          .rack = member.rack,
          .tap = &tap_};
}

Member& Cluster::add_service(std::string name, Simulation::Boot boot, NodeOptions options) {
  const std::string host = options.host.empty() ? name : options.host;
  const auto neighbours = std::ranges::count_if(members_, [&](const Member& other) {
    return other.role == Member::Role::service && other.address.host == host;
  });
  Member& member = add(std::move(name), Member::Role::service, host, std::move(options.rack));
  member.address.port = static_cast<std::uint16_t>(first_service_port + neighbours);
  member.boot = std::move(boot);
  member.settings = std::move(options.rpc);
  boot_service(member);
  return member;
}

void Cluster::boot_service(Member& member) {
  Platform platform = power_on(member);
  RpcSettings settings = member.settings;
  settings.listen = ListenSettings{.port = member.address.port, .port_retries = 0};
  settings.tap = platform.tap;
  settings.files = platform.files;
  if (settings.key.empty()) settings.key = platform.key;
  // The port opens now and the boot takes no virtual time, so nodes that start together find each other.
  auto env = std::make_unique<RpcEnv>(*member.node, std::move(platform.transport), std::move(settings));
  member.env = env.get();
  auto main = [this, &member, node = member.node, env = std::move(env)] {
    std::exception_ptr error;
    try {
      if (member.boot) member.boot(*env);
    } catch (...) {
      error = std::current_exception();
    }
    if (error && !node->has_crashed()) {
      const std::string text = concat(member.name, " cannot boot: ", error_text(error));
      record(TraceEvent::Kind::note, member.name, text);
      if (!member.disk->is_failing && !member.disk->is_full) {
        fail(std::make_exception_ptr(Error(ErrorKind::check_failed, text)));
      }
      node->crash();
      loop_.loop()
          .after(reboot_delay,
                 [this, &member] {
                   if (!member.is_running()) boot_service(member);
                 })
          .detach();
    }
    stay_alive();
  };
  static_cast<void>(member.node->start_thread("main", std::move(main)));
}

void Cluster::crash_all() {
  loop_.after_each_step(nullptr);
  loop_.capture_log(LogLevel::off, nullptr);
  for (std::size_t index = members_.size(); index > 0; --index) {
    if (const auto node = members_[index - 1].node) node->crash();
  }
}

}  // namespace iskra::detail
