#include "deploy/slurm/staging.hpp"

#include <iskra/base/log.hpp>
#include <iskra/base/text.hpp>

#include <algorithm>
#include <optional>

#include "deploy/slurm/options.hpp"

namespace iskra::detail::slurm {
namespace {

/// Reads an answer from each node. Of those that are "iskra: `word` TEXT", it returns the texts.
Words hear_from_all(Tool& step, std::size_t nodes, std::string_view word, const Doorbell& interrupt) {
  const Clock::time_point deadline = Clock::now() + transfer_time;
  const std::string start = concat("iskra: ", word, ' ');
  Words texts;
  while (nodes > 0) {
    const std::optional<std::string> line = step.read_line(deadline, &interrupt);
    if (!line || line->starts_with("iskra: failed") || line->starts_with("srun: error")) throw step.failure();
    if (line->starts_with("iskra: ")) --nodes;
    if (line->starts_with(start)) texts.push_back(line->substr(start.size()));
  }
  return texts;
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
      patience_(patience),
      archive_(layout_.roots.front()) {
  if (application_.is_on_nodes()) return;
  if (const std::optional<std::string> bundle = application_.own_bundle()) {
    // A node may lack libarchive.
    run_tool({"tar", "-cf", "/dev/stdin", "-C", *bundle, "."}, archive_.descriptor(), transfer_time);
  } else {
    application_.bundle().write_tar([this](std::string_view piece) { archive_.append(piece); });
  }
}

std::unique_ptr<Tool> Staging::stage(const std::string& job, const Words& nodes, bool owns_job,
                                     const Doorbell& interrupt) {
  const Turn turn(*this, nodes);
  Words command = step_command(job, "iskra-files", nodes);
  command.insert(command.end(), {"--mem=0", "--no-kill", "--kill-on-bad-exit=0", "--wait=0"});
  try {
    run_tool(with_script(command, preparing_script(layout_, job)));
  } catch (const Error&) {
    // The other nodes have made their directories.
    Tool(with_script(command, clean_up_script(layout_, job))).finish(std::chrono::seconds(10));
    throw;
  }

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
  const Words needy = hear_from_all(keeper, nodes, "need", interrupt);
  if (needy.size() == nodes) {
    broadcast(job, job, interrupt);
  } else if (!needy.empty()) {
    // sbcast reaches all nodes of a job or of a step, so those in need get a step.
    Words command = step_command(job, "iskra-receivers", needy);
    command.emplace_back("--mem=0");
    Tool step(with_script(command, R"(echo "iskra: step $SLURM_STEP_ID"; exec cat)"), {.orphan_signal = 0});
    const Words ids = hear_from_all(step, needy.size(), "step", interrupt);
    broadcast(job, concat(job, '.', ids.at(0)), interrupt);
    step.finish(std::chrono::seconds(10));
  }
  keeper.write("unpack\n");
  hear_from_all(keeper, nodes, "ready", interrupt);
  keeper.write("keep\n");
}

void Staging::broadcast(const std::string& job, const std::string& target, const Doorbell& interrupt) {
  log_info("sending the application to the nodes of Slurm job ", job);
  run_tool(
      {"sbcast", "--force", "--jobid=" + target, "/dev/stdin", layout_.job_directory(job) + "/bundle.tar"},
      archive_.descriptor(), transfer_time, &interrupt);
}

}  // namespace iskra::detail::slurm
