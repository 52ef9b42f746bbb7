#include "deploy/slurm/job_record.hpp"

#include <iskra/base/text.hpp>

#include <algorithm>
#include <array>

#include "config/values.hpp"

namespace iskra::detail::slurm {
namespace {

/// The value of NAME=VALUE among the words of a line.
std::string field(std::string_view line, std::string_view name) {
  for (const std::string& word : split_list(line, ' ')) {
    if (!word.starts_with(concat(name, '='))) continue;
    const std::string value = word.substr(name.size() + 1);
    return value == "(null)" || value == "None" ? "" : value;
  }
  return {};
}

/// "0-3,8" is 5.
int count_cpus(std::string_view ids) {
  std::int64_t count = 0;
  for (const std::string& range : split_list(ids, ',')) {
    const Words ends = split_list(range, '-');
    if (!ends.empty()) count += parse_int(ends.back()).value_or(0) - parse_int(ends.front()).value_or(0) + 1;
  }
  return static_cast<int>(count);
}

/// Of "[DAYS-]HH:MM:SS". Nothing for a word such as UNLIMITED.
std::optional<std::int64_t> seconds_in(std::string_view time) {
  const std::size_t dash = time.find('-');
  const Words parts = split_list(time.substr(dash + 1), ':');
  if (parts.size() != 3) return std::nullopt;
  std::int64_t seconds = 0;
  for (const std::string& part : parts) seconds = seconds * 60 + parse_int(part).value_or(0);
  return seconds + (dash == time.npos ? 0 : parse_int(time.substr(0, dash)).value_or(0) * 86'400);
}

/// Slurm's reason does not tell: it may be that of just one of the partitions, and it is the same for too
/// many nodes as for nodes that are down for now.
bool misfits(std::string_view wanted_nodes, std::int64_t least_seconds, const std::string& partitions) {
  const Words range = split_list(wanted_nodes, '-');
  if (range.empty()) return false;
  return std::ranges::all_of(split_list(partitions, ','), [&](const std::string& partition) {
    const std::string line = run_tool({"scontrol", "--oneliner", "show", "partition", partition}).at(0);
    const auto limit = [&line](const char* name) { return parse_int(field(line, name)); };
    const std::int64_t least = parse_int(range.front()).value_or(1);
    return least > limit("MaxNodes").value_or(least) || least > limit("TotalNodes").value_or(least) ||
           (range.size() == 2 && parse_int(range.back()).value_or(least) < limit("MinNodes").value_or(0)) ||
           least_seconds > seconds_in(field(line, "MaxTime")).value_or(least_seconds);
  });
}

// A line is known by its first field, since others hold users' text, which may look like anything.
JobRecord parse_details(const std::string& id, const Words& lines) {
  JobRecord job{.id = id};
  bool is_this_job = false;
  std::int64_t least_seconds = 0;
  for (const std::string& padded : lines) {
    const std::string_view line = trim(padded);
    const std::string_view first = line.substr(0, line.find('='));
    // One task of an array has the array's id, and for that scontrol shows them all.
    if (first == "JobId") is_this_job = parse_int(field(line, first)) == parse_int(id);
    if (!is_this_job) continue;
    if (first == "JobState" && job.state.empty()) {
      job.state = field(line, first);
      job.reason = field(line, "Reason");
    }
    if (first == "Requeue") job.exit_code = field(line, "ExitCode");
    if (first == "RunTime") {
      job.time_limit = field(line, "TimeLimit");
      least_seconds = seconds_in(field(line, "TimeMin")).value_or(seconds_in(job.time_limit).value_or(0));
    }
    if (first == "PreemptEligibleTime") job.was_preempted = !field(line, "PreemptTime").empty();
    if (first == "Partition") job.partition = field(line, first);
    if (first == "NodeList") job.node_list = field(line, first);
    if (first == "NumNodes" && (job.reason == "PartitionNodeLimit" || job.reason == "PartitionTimeLimit"))
      job.misfits_partition = misfits(field(line, first), least_seconds, job.partition);
    if (first == "BatchHost") job.batch_host = field(line, first);
    if (first == "StdOut") job.output = line.substr(first.size() + 1);
    if (first == "Nodes") {
      job.shares[field(line, first)] = {count_cpus(field(line, "CPU_IDs")),
                                        parse_int(field(line, "Mem")).value_or(0)};
    }
  }
  if (job.state.empty()) throw Error(ErrorKind::corrupt, "scontrol gave no state for Slurm job " + id);
  return job;
}

JobRecord read_accounted_job(const std::string& id) {
  std::string trouble;
  try {
    for (const std::string& line : run_tool({"sacct", "--noheader", "--parsable2", "--allocations",
                                             "--jobs=" + id, "--format=JobIDRaw,State,ExitCode,Timelimit"})) {
      const Words columns = split_list(line, '|');
      if (columns.size() != 4 || columns[0] != id) continue;
      // A state may go on, as in "CANCELLED by 1000".
      return {.id = id,
              .state = columns[1].substr(0, columns[1].find(' ')),
              .exit_code = columns[2],
              .time_limit = columns[3]};
    }
  } catch (const Error& error) {
    trouble = concat(" (sacct: ", error.what(), ")");
  }
  throw Error(ErrorKind::not_found, concat("Slurm knows no job ", id, trouble));
}

Words expand_nodes(const std::string& list) {
  return contains(list, "[") ? run_tool({"scontrol", "show", "hostnames", list}) : split_list(list, ',');
}

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

}  // namespace

bool JobRecord::is_waiting() const {
  return is_one_of(state,
                   {"PENDING", "CONFIGURING", "REQUEUED", "REQUEUE_FED", "REQUEUE_HOLD", "RESV_DEL_HOLD"});
}

bool JobRecord::is_running() const {
  return is_one_of(state, {"RUNNING", "RESIZING", "SIGNALING", "STOPPED", "SUSPENDED"});
}

std::string JobRecord::likely_state() const {
  if (state != "COMPLETING") return state;
  if (reason == "TimeLimit") return "TIMEOUT";
  if (reason == "NodeDown") return "NODE_FAIL";
  return was_preempted ? "PREEMPTED" : "CANCELLED";
}

bool JobRecord::can_never_start() const {
  if (!is_waiting()) return false;
  if (misfits_partition || reason == "DependencyNeverSatisfied") return true;
  // Any other reason may hold for just one of several partitions.
  if (contains(partition, ",")) return false;
  // Limits on one job, unlike those on a user's or a group's jobs together.
  const bool is_policy = reason.starts_with("QOS") || reason.starts_with("Assoc");
  if (is_policy &&
      (contains(reason, "PerJob") || contains(reason, "PerNode") || reason.starts_with("QOSMin"))) {
    return true;
  }
  return is_one_of(reason,
                   {"BadConstraints", "InvalidAccount", "InvalidQOS", "MaxMemPerLimit", "PartitionConfig"});
}

std::string JobRecord::describe() const {
  const std::string job = "Slurm job " + id;
  if (can_never_start()) {
    return concat(job, " can never start in partition ", partition, ": ", reason,
                  reason == "PartitionConfig"
                      ? " (it asks for more CPUs, nodes or time than the partition allows)"
                      : "");
  }
  if (is_booting()) return job + " waits for its nodes to boot";
  if (is_waiting())
    return concat(job, " waits in partition ", partition, ": ",
                  reason.empty() ? "it has not been scheduled yet" : reason);
  const std::string end = likely_state();
  if (end == "TIMEOUT")
    return concat(job, " has reached its time limit of ", time_limit, " (spark.iskra.slurm.time)");
  if (end == "CANCELLED") return job + " was cancelled";
  if (end == "PREEMPTED") return job + " was preempted";
  if (end == "NODE_FAIL") return job + " has ended, since a node failed";
  if (end == "OUT_OF_MEMORY") return job + " ran out of memory";
  return concat(job, " is ", state, reason.empty() ? "" : ": ", reason);
}

NodeShares JobRecord::nodes() const {
  // The shares still name a node that has failed.
  Words current = expand_nodes(node_list);
  std::ranges::sort(current);
  NodeShares found;
  for (const auto& [list, share] : shares) {
    for (const std::string& node : list == node_list ? current : expand_nodes(list)) {
      if (std::ranges::binary_search(current, node)) found[node] = share;
    }
  }
  return found;
}

JobRecord read_job(const std::string& id) {
  if (id.empty() || id.find_first_not_of("0123456789") != id.npos) {
    throw Error(ErrorKind::invalid_argument, "the id of a Slurm job is a number, not " + quote(id));
  }
  try {
    return parse_details(id, run_tool({"scontrol", "--details", "show", "job", id}));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::not_found) throw;
  }
  return read_accounted_job(id);
}

int slots_in(const ProcessResources& share, const ProcessResources& process) {
  const std::int64_t by_cores = share.cores / process.cores;
  return static_cast<int>(share.memory_mib == 0 ? by_cores
                                                : std::min(by_cores, share.memory_mib / process.memory_mib));
}

void PollingPace::asked() {
  wait_ = std::min<Clock::duration>(wait_ * 5 / 4, std::chrono::seconds(15));
  next_ = Clock::now() + wait_;
}

}  // namespace iskra::detail::slurm
