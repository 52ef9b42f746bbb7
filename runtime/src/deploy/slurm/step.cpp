#include "deploy/slurm/step.hpp"

#include <iskra/base/text.hpp>

#include <cstdio>
#include <utility>

#include "config/values.hpp"
#include "deploy/crash_report.hpp"

namespace iskra::detail::slurm {
namespace {

/// srun's exit code when a control group ran out of memory.
constexpr int out_of_memory_code = 253;
constexpr std::size_t most_bytes_from_slurm = 512;
constexpr std::chrono::seconds kill_time{10};

bool is_slurms(std::string_view line) {
  // Later versions of slurmstepd start with the time instead of their name.
  return line.starts_with("srun: ") || line.starts_with("slurmstepd") ||
         (line.starts_with("[20") && contains(line, "] error: "));
}

/// Unlike notes, and the line in which srun repeats the exit status.
bool tells_a_cause(std::string_view line) {
  return !line.starts_with("srun: ") || contains(line, "Out Of Memory") || contains(line, "fatal: ") ||
         contains(line, "option") || (contains(line, "error: ") && !contains(line, ": task 0: "));
}

void pass_on_output(Tool& srun, Clock::time_point deadline, const Doorbell* interrupt) {
  while (const std::optional<std::string> line = srun.read_line(deadline, interrupt)) {
    // Why the executor exits or crashes is for the allocator to tell.
    const std::string text = *line + '\n';
    const CrashReport report = parse_crash_report(text);
    if (is_slurms(text) || report.exit_reason || report.has_crashed || !report.details.empty()) continue;
    (void)std::fputs(text.c_str(), stderr);
  }
}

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
  pass_on_output(srun, Clock::time_point::max(), &killed_);
  srun.close_input();
  const Clock::time_point deadline = Clock::now() + kill_time;
  pass_on_output(srun, deadline, nullptr);
  const int exit_code = srun.finish(deadline - Clock::now());

  std::string output;
  std::string from_slurm;
  for (const std::string& line : split_list(srun.tail(), '\n', false)) {
    if (!is_slurms(line)) {
      output += line + '\n';
    } else if (tells_a_cause(line) && !contains(from_slurm, line) &&
               from_slurm.size() < most_bytes_from_slurm) {
      from_slurm += concat(from_slurm.empty() ? "" : "; ", line);
    }
  }
  // An order to kill may only be the driver's answer to a death that it saw first, so that is explained too.
  if (is_expected_to_end_ || (exit_code == 0 && from_slurm.empty()))
    return {executor_loss(exit_code, output)};
  return explain(exit_code, output, from_slurm);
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
  return {executor_loss(exit_code, output + from_slurm)};
}

}  // namespace iskra::detail::slurm
