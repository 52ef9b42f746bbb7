#include "deploy/slurm/staging.hpp"

#include <iskra/base/log.hpp>

#include <algorithm>

#include "deploy/slurm/options.hpp"

namespace iskra::detail::slurm {
namespace {

/// Reads an answer from each node, and returns whether any needs the bundle.
bool hear_from_all(Tool& keeper, std::size_t nodes, const Doorbell& interrupt) {
  const Clock::time_point deadline = Clock::now() + transfer_time;
  bool is_needed = false;
  while (nodes > 0) {
    const std::optional<std::string> line = keeper.read_line(deadline, &interrupt);
    if (!line || line->starts_with("iskra: failed") || line->starts_with("srun: error"))
      throw keeper.failure();
    if (line->starts_with("iskra: ")) --nodes;
    is_needed = is_needed || line == "iskra: need";
  }
  return is_needed;
}

}  // namespace

/// Jobs that share a node take turns, so that the second finds the bundle there.
class Staging::Turn {
 public:
  Turn(Staging& staging, const Words& nodes) : staging_(staging), nodes_(nodes) {
    std::unique_lock lock(staging_.mutex_);
    staging_.turn_ended_.wait(lock, [this] {
      return std::ranges::none_of(
          nodes_, [this](const std::string& node) { return staging_.busy_nodes_.contains(node); });
    });
    staging_.busy_nodes_.insert(nodes_.begin(), nodes_.end());
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

  ~Turn() {
    const std::lock_guard lock(staging_.mutex_);
    for (const std::string& node : nodes_) staging_.busy_nodes_.erase(node);
    staging_.turn_ended_.notify_all();
  }

 private:
  Staging& staging_;
  const Words& nodes_;
};

Staging::Staging(NodeLayout layout, Shipment& application, std::string launch_file,
                 std::chrono::seconds patience)
    : layout_(std::move(layout)),
      application_(application),
      launch_file_(std::move(launch_file)),
      patience_(patience) {}

std::unique_ptr<Tool> Staging::stage(const std::string& job, const Words& nodes, bool owns_job,
                                     const Doorbell& interrupt) {
  const Turn turn(*this, nodes);
  Words command = step_command(job, "iskra-files", nodes);
  command.insert(command.end(), {"--mem=0", "--no-kill", "--kill-on-bad-exit=0", "--wait=0"});
  run_tool(with_script(command, preparing_script(layout_, job)));

  // An epilog, since srun kills its tasks outright when the job around it is cancelled. It is named only now
  // that its directory is known to be ours.
  command.push_back(concat("--task-epilog=", layout_.job_directory(job), "/clean-up"));
  const KeeperPlan plan{launch_file_.size(), !application_.is_on_nodes(), patience_, owns_job};
  auto keeper = std::make_unique<Tool>(with_script(command, keeper_script(layout_, job, plan)),
                                       ToolOptions{.orphan_signal = 0});
  try {
    fill(*keeper, job, nodes.size(), interrupt);
  } catch (const Error&) {
    keeper->finish(std::chrono::seconds(10));
    throw;
  }
  return keeper;
}

void Staging::fill(Tool& keeper, const std::string& job, std::size_t nodes, const Doorbell& interrupt) {
  keeper.write(launch_file_);
  if (hear_from_all(keeper, nodes, interrupt)) {
    const int file = archive();
    log_info("sending the application to the nodes of Slurm job ", job);
    run_tool(
        {"sbcast", "--force", "--jobid=" + job, "/dev/stdin", layout_.job_directory(job) + "/bundle.tar"},
        file, transfer_time, &interrupt);
  }
  keeper.write("unpack\n");
  hear_from_all(keeper, nodes, interrupt);
  keeper.write("keep\n");
}

int Staging::archive() {
  const std::lock_guard lock(mutex_);
  if (!archive_) {
    NamelessFile file;
    if (const std::optional<std::string> bundle = application_.own_bundle()) {
      run_tool({"tar", "-cf", "/dev/stdin", "-C", *bundle, "."}, file.descriptor(), transfer_time);
    } else {
      application_.bundle().write_tar([&file](std::string_view piece) { file.append(piece); });
    }
    archive_ = std::move(file);
  }
  return archive_->descriptor();
}

}  // namespace iskra::detail::slurm
