#include "deploy/local_cluster.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>
#include <iskra/base/log.hpp>

#include <array>
#include <cerrno>
#include <list>
#include <mutex>
#include <thread>

#include "deploy/cluster_manager.hpp"
#include "deploy/crash_report.hpp"
#include "deploy/environment.hpp"
#include "deploy/process.hpp"
#include "deploy/role.hpp"
#include "deploy/shipment.hpp"
#include "deploy/sweeper.hpp"

namespace iskra::detail {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int most_children = 256;
constexpr int launcher_descriptor = 3;
constexpr int launch_descriptor = 4;
constexpr const char* local_host = "localhost";
constexpr std::size_t most_report_bytes = 256 << 10;
constexpr auto stop_time = std::chrono::seconds(3);

/// What all executors are started with.
struct ChildRecipe {
  Conf conf;
  ProcessOptions options;
  std::string launch_file;
  std::shared_ptr<LauncherEvents> events;
};

ChildRecipe child_recipe(const LauncherContext& context) {
  const ProcessRole& role = own_role();
  // SIGCONT lets a stopped executor see that its driver has died.
  ProcessOptions options{
      .program = role.executable, .argv = {program_invocation_name}, .orphan_signal = SIGCONT};
  if (role.bundle) {
    options.argv = bundle_command(*role.bundle);
    options.program = options.argv.front();
  }
  options.argv.insert(options.argv.end(), role.arguments.begin(), role.arguments.end());
  Conf::Entries variables = variables_under(context.conf, "spark.executorEnv.");
  if (const auto libraries = context.conf.find("spark.executor.extraLibraryPath")) {
    std::string& path =
        variables.try_emplace("LD_LIBRARY_PATH", find_variable("LD_LIBRARY_PATH").value_or("")).first->second;
    path = path.empty() ? *libraries : concat(*libraries, ':', path);
  }
  variables[host_variable] = local_host;
  variables[launch_descriptor_variable] = std::to_string(launch_descriptor);
  variables[report_descriptor_variable] = std::to_string(launcher_descriptor);
  options.environment.assign(variables.begin(), variables.end());
  return {context.conf, std::move(options),
          format_launch_file({.driver = context.driver.to_string(),
                              .key = context.env.settings().key,
                              .settings = context.conf.entries()}),
          context.events};
}

/// One executor process, with the socket that carries its last words and tells it when the driver is gone.
class Child {
 public:
  Child(const std::string& id, const ChildRecipe& recipe)
      : id_(id), scratch_(scratch_directories(recipe.conf, id)), events_(*recipe.events) {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
      throw_system_error("cannot make a socket");
    socket_ = Descriptor(ends[0]);
    const Descriptor theirs(ends[1]);
    const Descriptor no_input(open("/dev/null", O_RDONLY | O_CLOEXEC));
    const Descriptor launch_file = memory_file(recipe.launch_file);
    ProcessOptions options = recipe.options;
    options.environment.emplace_back(executor_id_variable, id);
    options.descriptors = {no_input.number(), -1, -1, theirs.number(), launch_file.number()};
    process_.emplace(options);
  }

  const std::string& id() const noexcept { return id_; }
  int socket() const noexcept { return socket_.number(); }
  void kill() const { process_->kill(); }

  void ask_to_stop() const {
    // One that has said nothing is still before iskra::run. It is not listening, and has nothing to tidy up.
    if (report_.empty()) return kill();
    shutdown(socket_.number(), SHUT_WR);
    ::kill(process_->pid(), SIGCONT);
  }

  /// Reads what it has written, and returns whether it has ended.
  bool has_ended() {
    // Something that it forked may hold the socket open.
    const bool is_dead = process_->has_ended();
    std::array<char, 4096> buffer{};
    while (true) {
      const ssize_t length = recv(socket_.number(), buffer.data(), buffer.size(), MSG_DONTWAIT);
      if (length <= 0) return is_dead || length == 0;
      if (report_.size() < most_report_bytes) report_.append(buffer.data(), static_cast<std::size_t>(length));
    }
  }

  void bury() {
    const int status = process_->reap();
    for (const std::string& directory : scratch_) {
      try {
        remove_left_over(directory);
      } catch (const Error& error) {
        log_warning("the scratch files of executor ", id_, " remain: ", error.what());
      }
    }
    events_.exited(id_, loss_of(parse_crash_report(report_),
                                concat("its process ", process_->pid(), " ", describe_exit(status))));
  }

 private:
  const std::string id_;
  const std::vector<std::string> scratch_;
  LauncherEvents& events_;
  Descriptor socket_;
  std::optional<Process> process_;
  std::string report_;
};

/// One thread starts, watches and reaps all executors. Other threads post to it.
class LocalCluster final : public ExecutorLauncher {
 public:
  ~LocalCluster() override { LocalCluster::stop(); }

  void start(const LauncherContext& context) override {
    if (most_executors(context.conf) > most_children) {
      throw Error(ErrorKind::invalid_argument,
                  concat("the master ", context.conf.get("spark.master"),
                         " has too many executors: one machine runs at most ", most_children));
    }
    recipe_ = child_recipe(context);
    thread_ = std::thread([this] { supervise(); });
  }

  void launch(const std::string& id) override {
    recipe_.events->started(id, {.host = local_host});
    post([this, id] {
      try {
        children_.emplace_back(id, recipe_);
      } catch (const Error& error) {
        recipe_.events->exited(id, {.message = error.what(), .caused_by_application = false});
      }
    });
  }

  void kill(const std::string& id) override {
    post([this, id] {
      for (const Child& child : children_) {
        if (child.id() == id) child.kill();
      }
    });
  }

  void stop() override {
    if (!thread_.joinable()) return;
    post([this] {
      deadline_ = Clock::now() + stop_time;
      for (const Child& child : children_) child.ask_to_stop();
    });
    thread_.join();
  }

 private:
  void post(std::function<void()> order) {
    const std::lock_guard lock(mutex_);
    orders_.push_back(std::move(order));
    doorbell_.ring();
  }

  std::vector<std::function<void()>> take_orders() {
    const std::lock_guard lock(mutex_);
    doorbell_.clear();
    return std::exchange(orders_, {});
  }

  void supervise() {
    while (!deadline_ || !children_.empty()) {
      std::vector<pollfd> waits{{doorbell_.number(), POLLIN, 0}};
      for (const Child& child : children_) waits.push_back({child.socket(), POLLIN, 0});
      poll(waits.data(), waits.size(), deadline_ ? 50 : 1000);
      // Deaths first, so that an order to kill cannot hide how an executor really ended.
      for (auto child = children_.begin(); child != children_.end();) {
        if (child->has_ended() || (deadline_ && Clock::now() > *deadline_)) {
          child->bury();
          child = children_.erase(child);
        } else {
          ++child;
        }
      }
      for (const auto& order : take_orders()) order();
    }
  }

  ChildRecipe recipe_;
  Doorbell doorbell_;
  std::mutex mutex_;
  std::vector<std::function<void()>> orders_;
  std::list<Child> children_;
  std::optional<Clock::time_point> deadline_;  ///< Set once it is stopping.
  std::thread thread_;
};

}  // namespace

std::shared_ptr<ExecutorLauncher> make_local_cluster() { return std::make_shared<LocalCluster>(); }

}  // namespace iskra::detail
