#include "deploy/submission.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>
#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>
#include <iskra/config/properties.hpp>
#include <iskra/config/settings.hpp>
#include <iskra/io/file_system.hpp>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>

#include "config/module_settings.hpp"
#include "config/redaction.hpp"
#include "config/values.hpp"
#include "deploy/application_files.hpp"
#include "deploy/environment.hpp"
#include "deploy/shipment.hpp"
#include "deploy/stop_signals.hpp"

namespace iskra::detail {
namespace {

using SubmitClock = std::chrono::steady_clock;
using ReportState = ApplicationReport::State;

constexpr std::size_t most_variable_bytes = 64 << 10;
constexpr auto longest_outage = std::chrono::minutes(2);

/// To spark-submit the application is a file, so one in this directory goes before PATH.
std::string find_application(const std::string& name) {
  const std::shared_ptr<FileSystem> files = local_file_system();
  if (const std::string_view scheme = scheme_of(name); !scheme.empty() && scheme != "file") {
    throw Error(ErrorKind::invalid_argument,
                concat("the application ", quote(name),
                       " must be a file of this machine, or local:///PATH on the nodes"));
  }
  std::vector<std::string> candidates{files->absolute(name)};
  if (name.find('/') == name.npos) {
    for (const std::string& directory : split_list(find_variable("PATH").value_or(""), ':', false)) {
      candidates.push_back(files->absolute(join_path(directory, name)));
    }
  }
  for (const std::string& path : candidates) {
    if (access(path.c_str(), X_OK) == 0 && !files->status(path).value_or(FileStatus{}).is_directory)
      return path;
  }
  if (access(candidates.front().c_str(), X_OK) == 0) errno = EISDIR;
  throw_system_error("cannot start the application " + quote(name));
}

std::unique_ptr<ClusterManager> manager_for(const Conf& conf, std::string_view option) {
  std::unique_ptr<ClusterManager> manager = make_cluster_manager(conf);
  if (manager) return manager;
  throw Error(
      ErrorKind::invalid_argument,
      concat(option, " needs the master yarn, k8s://SERVER or slurm, not ", quote(conf.get("spark.master"))));
}

std::string_view state_name(ReportState state) {
  constexpr std::array<std::string_view, 5> names{"WAITING", "RUNNING", "SUCCEEDED", "FAILED", "KILLED"};
  return names[static_cast<std::size_t>(state)];
}

/// Follows an application to its end, and says what changes.
class SubmissionWatch {
 public:
  SubmissionWatch(ClusterManager& manager, const Conf& conf, std::string id, const SayToUser& say)
      : manager_(manager), conf_(conf), id_(std::move(id)), say_(say) {}

  int wait(const StopSignals& signals) {
    while (signals.received() == 0) {
      if (!manager_.waits_for_completion()) return 0;
      if (poll_once()) return finish();
      // Short jobs should not wait for the poll, and long ones should not load the cluster.
      const auto pause = std::clamp<Duration>((SubmitClock::now() - start_) / 40,
                                              std::chrono::milliseconds(100), std::chrono::seconds(5));
      pollfd doorbell{StopSignals::doorbell().number(), POLLIN, 0};
      poll(&doorbell, 1, static_cast<int>(pause / std::chrono::milliseconds(1)));
    }
    if (!has_shown_ || manager_.needs_submitter()) {
      withdraw();
      say_(concat(id_, " was killed, since ", describe_signal(signals.received()),
                  " came before it was on its way"));
      return 128 + signals.received();
    }
    say_(concat("stopped waiting after ", describe_signal(signals.received()), ". ", id_,
                " goes on; to end it: iskra-submit --master ", shell_quote(conf_.get("spark.master")),
                " --kill ", id_));
    return 128 + signals.received();
  }

 private:
  void withdraw() {
    manager_.kill(id_);
    manager_.submission_ended(id_);
  }

  bool poll_once() {
    try {
      show(manager_.status(id_));
      last_answer_ = SubmitClock::now();
      is_cut_off_ = false;
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::cancelled) return false;
      const bool may_pass = error.kind() == ErrorKind::unreachable || error.kind() == ErrorKind::timeout;
      if (!may_pass || SubmitClock::now() - last_answer_ > longest_outage) {
        throw Error(error.kind(),
                    concat("the state of ", id_, " is unknown, and it may still run: ", error.what()));
      }
      if (!std::exchange(is_cut_off_, true))
        say_(concat("trying again for ", longest_outage, ": ", error.what()));
      return false;
    }
    if (report_.state != ReportState::waiting) waiting_since_ = SubmitClock::now();
    const Duration patience = conf_.get_duration("spark.iskra.executor.allocationTimeout");
    if (patience > Duration{} && SubmitClock::now() - waiting_since_ >= patience) {
      withdraw();
      throw Error(ErrorKind::timeout,
                  concat("the driver of ", id_, " was not started within ", patience,
                         " (spark.iskra.executor.allocationTimeout), so it was killed: ",
                         report_.diagnostics.empty() ? "the cluster has not said why" : report_.diagnostics));
    }
    return report_.state != ReportState::waiting && report_.state != ReportState::running;
  }

  void show(ApplicationReport report) {
    const bool is_new_state = !std::exchange(has_shown_, true) || report.state != report_.state;
    if (is_new_state) say_(concat(id_, " is ", state_name(report.state)));
    for (const auto& detail : report.details) {
      if (std::ranges::count(report_.details, detail) == 0 && !detail.second.empty()) {
        say_(concat("  ", detail.first, ": ", one_line(detail.second)));
      }
    }
    // Reasons for waiting may change at each poll, and most waits are over before they matter.
    if (report.state == ReportState::waiting && report.diagnostics != shown_reason_ &&
        !report.diagnostics.empty() && SubmitClock::now() >= next_reason_) {
      shown_reason_ = report.diagnostics;
      next_reason_ = SubmitClock::now() + std::chrono::seconds(30);
      say_(concat("  it waits: ", one_line(shown_reason_)));
    }
    report_ = std::move(report);
  }

  int finish() {
    try {
      manager_.submission_ended(id_);
    } catch (const Error& error) {
      say_(concat("what ", id_, " has left could not be cleared away: ", error.what()));
    }
    if (report_.state == ReportState::succeeded) return 0;
    if (const std::string_view why = trim(report_.diagnostics); !why.empty()) say_(why);
    const int code = report_.exit_code.value_or(1);
    return code > 0 && code < 256 ? code : 1;
  }

  ClusterManager& manager_;
  const Conf& conf_;
  const std::string id_;
  const SayToUser& say_;
  const SubmitClock::time_point start_ = SubmitClock::now();
  SubmitClock::time_point last_answer_ = start_;
  SubmitClock::time_point waiting_since_ = start_;
  SubmitClock::time_point next_reason_ = start_ + std::chrono::seconds(3);
  ApplicationReport report_;
  std::string shown_reason_;
  bool has_shown_ = false;
  bool is_cut_off_ = false;
};

}  // namespace

void become_driver(std::vector<std::string> command, Conf conf) {
  check_deployment(conf);
  if (const std::optional<std::string> path = path_on_nodes(command.front())) {
    conf.fill_from({{"spark.iskra.executable", *path}});
    command.front() = *path;
  }
  const std::string program = find_application(command.front());
  if (command.front().starts_with("file:")) command.front() = program;
  if (const auto libraries = conf.find("spark.driver.extraLibraryPath")) prepend_library_path(*libraries);

  // `ps e` shows the environment, which is also small.
  const std::string properties = format_properties(conf.entries());
  Descriptor file;
  if (properties.size() <= most_variable_bytes && redacted_entries(conf) == conf.entries()) {
    setenv(conf_variable, properties.c_str(), 1);
  } else {
    file = memory_file(
        format_launch_file({.role = LaunchFile::Role::client_driver, .settings = conf.entries()}));
    fcntl(file.number(), F_SETFD, 0);
    unsetenv(conf_variable);
    setenv(launch_descriptor_variable, std::to_string(file.number()).c_str(), 1);
  }
  replace_process(program, command);
  throw_system_error("cannot start the application " + quote(command.front()));
}

int submit_to_cluster(const std::vector<std::string>& command, Conf conf, const SayToUser& say) {
  check_deployment(conf);
  apply_log_level(conf);
  for (const std::string& warning : unknown_key_warnings(conf)) say(warning);
  const std::optional<std::string> on_nodes = path_on_nodes(command.front());
  if (on_nodes) conf.fill_from({{"spark.iskra.executable", *on_nodes}});
  conf.fill_from({{"spark.app.name", std::string(file_name(command.front()))}});
  const std::string executable =
      conf.contains("spark.iskra.executable") ? "" : find_application(command.front());
  if (const auto libraries = conf.find("spark.driver.extraLibraryPath")) prepend_library_path(*libraries);

  const std::shared_ptr<FileSystem> files = process_file_system(conf);
  expand_file_patterns(conf, *files);
  // What the driver would refuse is better refused here.
  const Conf resolved = resolve_for_submission(conf, *files);
  const StopSignals signals;
  const std::unique_ptr<ClusterManager> manager = manager_for(conf, "cluster mode");
  // A manager may send the bundle only once the cluster has room.
  const ApplicationFiles staged(resolved, files,
                                {.directory = shared_files_directory(resolved), .is_for_shipping = true});
  LocalShipment shipment(conf, {executable, {command.begin() + 1, command.end()}, staged.directory()});
  const std::string id = manager->submit(shipment);
  say("submitted " + id);
  return SubmissionWatch(*manager, resolved, id, say).wait(signals);
}

void write_bundle(const std::string& application, const Conf& conf, const std::string& directory) {
  const std::shared_ptr<FileSystem> files = local_file_system();
  const std::string path = files->absolute(directory);
  if (files->status(path) && !files->list(path).empty()) {
    throw Error(ErrorKind::already_exists,
                concat("cannot write the bundle: ", quote(directory), " is not empty"));
  }
  if (const auto libraries = conf.find("spark.driver.extraLibraryPath")) prepend_library_path(*libraries);
  Bundle(conf, find_application(application), {}).write_directory(path);
}

std::string application_status(const Conf& conf, const std::string& id) {
  const ApplicationReport report = manager_for(conf, "--status")->status(id);
  std::string text = concat("application: ", id, "\nstate: ", state_name(report.state), '\n');
  if (report.exit_code) text += concat("exit code: ", *report.exit_code, '\n');
  for (const auto& [name, value] : report.details) text += concat(name, ": ", one_line(value), '\n');
  if (const std::string_view why = trim(report.diagnostics); !why.empty()) {
    text += concat("diagnostics: ", one_line(why), '\n');
  }
  return text;
}

void kill_application(const Conf& conf, const std::string& id) { manager_for(conf, "--kill")->kill(id); }

}  // namespace iskra::detail
