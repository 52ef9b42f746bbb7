#include "deploy/slurm/step.hpp"

#include <iskra/base/log.hpp>

#include <cstdio>
#include <utility>

#include "config/values.hpp"

namespace iskra::detail::slurm {
namespace {

/// srun's exit code when a control group ran out of memory.
constexpr int out_of_memory_code = 253;
constexpr std::size_t most_bytes_from_slurm = 2048;

}  // namespace

Step::Step(Words command, std::string node, Allocation& allocation, const Conf& conf,
           std::function<void()> on_change)
    : node_(std::move(node)),
      allocation_(allocation),
      conf_(conf),
      thread_([this, command = std::move(command), on_change = std::move(on_change)] {
        Ending ending;
        try {
          ending = run(command);
        } catch (const std::exception& error) {
          ending.reason = {.message = error.what(), .caused_by_application = false};
        }
        {
          const std::lock_guard lock(mutex_);
          ending_ = std::move(ending);
        }
        on_change();
      }) {}

Step::~Step() {
  kill();
  thread_.join();
}

std::optional<Step::Ending> Step::ending() const {
  const std::lock_guard lock(mutex_);
  return ending_;
}

Step::Ending Step::run(const Words& command) {
  // Without a signal when orphaned: srun would kill the script, which on a closed input tidies up first.
  Tool srun(command, {.keeps_stdout = true, .orphan_signal = 0});
  std::string from_slurm;
  while (const std::optional<std::string> line = srun.read_line(Clock::time_point::max(), &killed_)) {
    if (!line->starts_with("srun: ") && !line->starts_with("slurmstepd")) {
      (void)std::fputs((*line + '\n').c_str(), stderr);
    } else if (from_slurm.size() < most_bytes_from_slurm) {
      from_slurm += concat(from_slurm.empty() ? "" : "; ", one_line(*line));
    }
  }
  const bool was_killed = !srun.has_ended();
  const int exit_code = srun.finish(std::chrono::seconds(10));
  if (was_killed || is_expected_to_end_) return {executor_loss(exit_code, srun.tail())};
  return explain(exit_code, srun.tail(), from_slurm);
}

Step::Ending Step::explain(int exit_code, const std::string& output, const std::string& from_slurm) {
  const std::string words = lower_case(from_slurm);
  if (exit_code == out_of_memory_code || contains(words, "out of memory") || contains(words, "oom-kill") ||
      contains(words, "oom_kill") || contains(words, "memory limit")) {
    return {executor_out_of_memory(conf_, from_slurm)};
  }
  const Allocation::Status job = allocation_.refresh();
  if (job.phase != Allocation::Phase::held) {
    return {{.message = job.reason, .caused_by_application = false}, true};
  }
  if (!job.nodes.contains(node_)) {
    return {{.message = concat("its node ", node_, " has failed, and Slurm took it from job ", job.job),
             .caused_by_application = false,
             .host_lost = true}};
  }
  return {executor_loss(exit_code, output)};
}

}  // namespace iskra::detail::slurm
