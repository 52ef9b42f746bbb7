#include "deploy/slurm/allocation.hpp"

#include <poll.h>
#include <iskra/base/log.hpp>

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

namespace iskra::detail::slurm {
namespace {

constexpr std::string_view granted = "iskra: granted ";
constexpr std::string_view queued = "salloc: Pending job allocation ";
constexpr std::string_view allocated = "salloc: Granted job allocation ";
constexpr std::chrono::seconds command_start_time{2};
constexpr std::chrono::seconds release_time{10};

}  // namespace

Allocation::Allocation(Source source, Staging& staging, std::function<void()> on_change)
    : staging_(staging),
      on_change_(std::move(on_change)),
      status_{.job = source.job, .reason = "Slurm has not answered yet"},
      thread_([this, source = std::move(source)] { run(source); }) {}

Allocation::~Allocation() {
  release();
  thread_.join();
}

Allocation::Status Allocation::status() const {
  const std::lock_guard lock(mutex_);
  return status_;
}

void Allocation::update(const std::function<void(Status&)>& change) {
  {
    const std::lock_guard lock(mutex_);
    change(status_);
  }
  on_change_();
}

void Allocation::run(const Source& source) {
  std::optional<Tool> holder;
  std::unique_ptr<Tool> keeper;
  try {
    if (source.job.empty()) {
      // salloc ends the job when its command does, and SIGHUP makes it withdraw one that still waits.
      Words command = source.request;
      command.emplace_back("--kill-command=TERM");
      holder.emplace(with_script(command, concat("echo \"", granted, "$SLURM_JOB_ID\"; exec cat")),
                     ToolOptions{.orphan_signal = SIGHUP});
      await_grant(*holder);
    }
    const JobRecord job = await_nodes();
    const NodeShares nodes = job.nodes();
    Words names;
    for (const auto& [name, share] : nodes) names.push_back(name);

    update([&](Status& now) {
      now.reason = "the application is on its way to the nodes of Slurm job " + job.id;
    });
    try {
      keeper = staging_.stage(job.id, names, holder.has_value(), released_);
    } catch (const Error& error) {
      throw Error(error.kind(), concat("the application did not reach the nodes of Slurm job ", job.id, ": ",
                                       error.what()));
    }
    update([&](Status& now) { now = {Phase::held, job.id, {}, nodes}; });
    hold(*keeper);
  } catch (const std::exception& error) {
    update([&](Status& now) { now = {Phase::refused, now.job, error.what(), {}}; });
  }
  if (keeper) keeper->finish(release_time);
  if (holder) give_back(*holder);
  is_over_ = true;
  on_change_();
}

void Allocation::await_grant(Tool& holder) {
  // Not to be interrupted: a job that salloc has submitted but not yet named could not be withdrawn.
  const Clock::time_point deadline = Clock::now() + answer_time;
  std::string job;
  for (PollingPace pace(std::chrono::milliseconds(500));;) {
    const std::optional<std::string> line =
        job.empty() ? holder.read_line(deadline) : holder.read_line(pace.next(), &released_);
    if (line) {
      for (const std::string_view start : {granted, queued, allocated}) {
        if (line->starts_with(start)) job = line->substr(start.size());
      }
      update([&](Status& now) { now.job = job; });
      if (line->starts_with(granted)) return;
      continue;
    }
    if (holder.has_ended() || job.empty()) {
      const Error failure = holder.failure();
      if (failure.kind() != ErrorKind::refused) throw Error(failure);
      throw Error(ErrorKind::refused, concat("Slurm did not grant the executors' job: ", failure.what()));
    }
    if (Clock::now() < pace.next()) throw Error(ErrorKind::cancelled, "the job is no longer needed");

    JobRecord record;
    std::string reason;
    try {
      record = read_job(job);
      reason = record.describe();
    } catch (const Error& error) {
      reason = error.what();
    }
    if (record.can_never_start()) throw Error(ErrorKind::refused, reason);
    update([&](Status& now) { now.reason = reason; });
    pace.asked();
  }
}

// Slurm grants a job before its nodes have booted, and ends it if they take too long.
JobRecord Allocation::await_nodes() {
  for (PollingPace pace(std::chrono::milliseconds(500));; pace.asked()) {
    JobRecord job = read_job(status().job);
    if (job.is_running()) return job;
    if (!job.is_booting()) throw Error(ErrorKind::refused, job.describe());
    update([&](Status& now) { now.reason = job.describe(); });
    const auto pause = std::chrono::ceil<std::chrono::milliseconds>(pace.next() - Clock::now()).count();
    pollfd released{released_.number(), POLLIN, 0};
    if (poll(&released, 1, static_cast<int>(std::max<std::int64_t>(pause, 0))) > 0) {
      throw Error(ErrorKind::cancelled, "the job is no longer needed");
    }
  }
}

void Allocation::hold(Tool& keeper) {
  while (true) {
    const Clock::time_point pulse = Clock::now() + staging_.pulse();
    // srun speaks up when a node fails, which no executor there may be left to tell.
    while (keeper.read_line(pulse, &released_)) refresh();
    if (keeper.has_ended()) break;
    if (Clock::now() < pulse) return;
    keeper.write("\n");
  }
  refresh();
  update([&](Status& now) {
    if (now.phase != Phase::held) return;
    now = {Phase::lost,
           now.job,
           concat("the step that kept the application's files in Slurm job ", now.job,
                  " has ended: ", keeper.failure().what()),
           {}};
  });
}

Allocation::Status Allocation::refresh() {
  const Clock::time_point asked = Clock::now();
  const std::lock_guard turn(refreshing_);
  if (refreshed_ > asked || status().phase != Phase::held) return status();
  refreshed_ = Clock::now();
  try {
    const JobRecord job = read_job(status().job);
    const NodeShares nodes = job.is_running() ? job.nodes() : NodeShares();
    update([&](Status& now) {
      now.nodes = nodes;
      if (job.is_running()) return;
      now.phase =
          job.likely_state() == "PREEMPTED" || job.likely_state() == "NODE_FAIL" ? Phase::lost : Phase::ended;
      now.reason = job.describe();
    });
  } catch (const Error& error) {
    log_warning("cannot tell how Slurm job ", status().job, " is doing: ", error.what());
  }
  return status();
}

void Allocation::give_back(Tool& holder) const {
  // A granted job ends as COMPLETED when salloc's command does. One that waits needs the signal, but a signal
  // that meets salloc as it forks its command can leave that child deadlocked.
  const Status last = status();
  const Clock::duration start_time =
      contains(holder.tail(), allocated) ? command_start_time : Clock::duration();
  holder.finish(last.phase == Phase::refused ? start_time : release_time);
  if (last.job.empty() || contains(holder.tail(), "Relinquishing job allocation")) return;
  try {
    run_tool({"scancel", "--quiet", last.job}, -1, release_time);
  } catch (const Error& error) {
    log_warning("Slurm job ", last.job, " may remain: ", error.what());
  }
}

}  // namespace iskra::detail::slurm
