#include "deploy/local_cluster.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>
#include <iskra/base/log.hpp>
#include <iskra/io/file_system.hpp>

#include <array>
#include <cerrno>
#include <fstream>
#include <list>
#include <mutex>
#include <thread>

#include "deploy/crash_report.hpp"
#include "deploy/environment.hpp"
#include "deploy/process.hpp"

namespace iskra::detail {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int report_descriptor = 3;
constexpr std::size_t most_report_bytes = 256 << 10;
constexpr auto stop_time = std::chrono::seconds(3);

std::vector<std::string> own_command_line() {
  std::vector<std::string> words;
  std::ifstream file("/proc/self/cmdline");
  for (std::string word; std::getline(file, word, '\0');) words.push_back(word);
  if (words.empty()) throw Error(ErrorKind::io, "local-cluster needs /proc, to start this program again");
  return words;
}

ProcessOptions executor_command(const ExecutorLaunch& launch, const std::string& key) {
  constexpr std::string_view prefix = "spark.executorEnv.";
  // This name holds even if the file has been replaced since. SIGCONT lets a stopped executor see that its
  // driver has died.
  ProcessOptions options{.program = "/proc/self/exe", .argv = own_command_line(), .orphan_signal = SIGCONT};
  for (const auto& [name, value] : launch.conf.entries()) {
    if (name.starts_with(prefix)) options.environment.emplace_back(name.substr(prefix.size()), value);
  }
  options.environment.insert(options.environment.end(),
                             {{executor_id_variable, launch.id},
                              {driver_address_variable, launch.driver.to_string()},
                              {key_variable, key},
                              {conf_variable, conf_to_variable(launch.conf)},
                              {report_descriptor_variable, std::to_string(report_descriptor)}});
  return options;
}

/// One executor process, with the socket that carries its last words and tells it when the driver is gone.
class Child {
 public:
  Child(const ExecutorLaunch& launch, ProcessOptions options, ExecutorLauncher::OnExit on_exit)
      : id_(launch.id), scratch_(scratch_directories(launch.conf, launch.id)), on_exit_(std::move(on_exit)) {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
      throw_system_error("cannot make a socket");
    socket_ = Descriptor(ends[0]);
    const Descriptor theirs(ends[1]);
    const Descriptor no_input(open("/dev/null", O_RDONLY | O_CLOEXEC));
    options.descriptors = {no_input.number(), -1, -1, theirs.number()};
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
        local_file_system()->remove(directory);
      } catch (const Error& error) {
        log_warning("the scratch files of executor ", id_, " remain: ", error.what());
      }
    }
    on_exit_(loss_reason(status));
  }

 private:
  ExecutorLossReason loss_reason(int status) const {
    const CrashReport report = parse_crash_report(report_);
    if (report.exit_reason) {
      return {.message = report.exit_reason->empty() ? "it was told to stop" : *report.exit_reason,
              .caused_by_application = false};
    }
    std::string message = concat("its process ", process_->pid(), " ", describe_exit(status));
    if (report.task) message += concat(" while running task ", *report.task);
    return {.message = message + report.details, .culprit = report.task};
  }

  const std::string id_;
  const std::vector<std::string> scratch_;
  const ExecutorLauncher::OnExit on_exit_;
  Descriptor socket_;
  std::optional<Process> process_;
  std::string report_;
};

/// One thread starts, watches and reaps all executors. Other threads post to it.
class LocalCluster final : public ExecutorLauncher {
 public:
  explicit LocalCluster(std::string key) : key_(std::move(key)), thread_([this] { supervise(); }) {}
  ~LocalCluster() override { LocalCluster::stop(); }

  void launch(ExecutorLaunch launch, OnExit on_exit) override {
    ProcessOptions options = executor_command(launch, key_);
    post([this, launch = std::move(launch), options = std::move(options), on_exit = std::move(on_exit)] {
      try {
        children_.emplace_back(launch, options, on_exit);
      } catch (const Error& error) {
        on_exit({.message = error.what(), .caused_by_application = false});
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

  const std::string key_;
  Doorbell doorbell_;
  std::mutex mutex_;
  std::vector<std::function<void()>> orders_;
  std::list<Child> children_;
  std::optional<Clock::time_point> deadline_;  ///< Set once it is stopping.
  std::thread thread_;
};

}  // namespace

std::shared_ptr<ExecutorLauncher> make_local_cluster(std::string key) {
  return std::make_shared<LocalCluster>(std::move(key));
}

}  // namespace iskra::detail
