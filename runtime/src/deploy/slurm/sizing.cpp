#include "deploy/slurm/sizing.hpp"

#include <iskra/base/log.hpp>

#include <algorithm>
#include <limits>

#include "config/values.hpp"
#include "deploy/environment.hpp"
#include "deploy/slurm/job_record.hpp"

namespace iskra::detail::slurm {
namespace {

void choose_cores(const NodeShares& nodes, Conf& conf) {
  int fewest = std::numeric_limits<int>::max();
  for (const auto& [node, share] : nodes) fewest = std::min(fewest, share.cores);
  const std::int64_t cores = parse_int(job_variable("SLURM_CPUS_PER_TASK")).value_or(fewest);
  conf.set("spark.executor.cores", std::to_string(std::clamp<std::int64_t>(cores, 1, std::max(1, fewest))));
}

void choose_memory(const NodeShares& nodes, Conf& conf) {
  const int cores = executor_resources(conf).cores;
  std::int64_t room = 0;
  for (const auto& [node, share] : nodes) {
    if (share.memory_mib == 0 || share.cores < cores) continue;
    const bool has_driver = node == job_variable("SLURMD_NODENAME");
    const std::int64_t for_driver =
        has_driver ? std::min(driver_resources(conf).memory_mib, share.memory_mib / 4) : 0;
    const std::int64_t each = (share.memory_mib - for_driver) / (share.cores / cores);
    room = room == 0 ? each : std::min(room, each);
  }
  // The largest budget that fits with its overhead, to within a few percent.
  for (std::int64_t budget = room; budget > 0; budget -= 1 + budget / 50) {
    conf.set("spark.executor.memory", concat(budget, "m"));
    if (executor_resources(conf).memory_mib <= room) return;
  }
}

}  // namespace

std::string job_variable(const char* name) { return find_variable(name).value_or(""); }

void fit_executors_into(const std::string& job, Conf& conf) {
  const JobRecord record = read_job(job);
  const NodeShares nodes = record.is_running() || record.is_booting() ? record.nodes() : NodeShares();
  if (nodes.empty()) {
    throw Error(ErrorKind::invalid_argument,
                concat("SLURM_JOB_ID names a job without nodes: ", record.describe()));
  }
  if (!conf.contains("spark.executor.cores")) choose_cores(nodes, conf);
  if (!conf.contains("spark.executor.memory")) choose_memory(nodes, conf);

  const ProcessResources executor = executor_resources(conf);
  int slots = 0;
  for (const auto& [node, share] : nodes) slots += slots_in(share, executor);
  const bool is_dynamic = conf.get_bool("spark.dynamicAllocation.enabled");
  if (slots > 0 && is_dynamic) {
    conf.fill_from({{"spark.dynamicAllocation.maxExecutors", std::to_string(slots)}});
  } else if (slots > 0 && !conf.contains("spark.cores.max")) {
    conf.fill_from({{"spark.executor.instances", std::to_string(slots)}});
  }
  const int wanted = std::max(1, initial_executors(conf));
  if (wanted <= slots) {
    return log_info("Slurm job ", job, " has room for ", slots, " executors of ", executor.cores,
                    " CPUs and ", executor.memory_mib, " MiB");
  }
  const auto& [node, share] = *nodes.begin();
  throw Error(ErrorKind::invalid_argument,
              concat("Slurm job ", job, " has room for ", slots, " of the ", wanted,
                     " executors, which take ", executor.cores, " CPUs and ", executor.memory_mib,
                     " MiB each with spark.executor.memoryOverhead; on ", node, " it has ", share.cores,
                     " CPUs", share.memory_mib > 0 ? concat(" and ", share.memory_mib, " MiB") : ""));
}

}  // namespace iskra::detail::slurm
