#include "deploy/cluster_manager.hpp"

#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>

#include <algorithm>
#include <csignal>

#include "config/master.hpp"
#include "config/values.hpp"
#include "deploy/crash_report.hpp"
#include "deploy/process.hpp"

namespace iskra::detail {
namespace {

constexpr std::int64_t least_overhead_mib = 384;

std::int64_t mebibytes_of(const Conf& conf, const std::string& key) {
  return static_cast<std::int64_t>((conf.get_bytes(key) + (1 << 20) - 1) >> 20);
}

ProcessResources resources_of(const Conf& conf, const std::string& prefix) {
  const std::int64_t budget = conf.contains(prefix + "memory") ? mebibytes_of(conf, prefix + "memory") : 1024;
  const double share =
      std::min(conf.get_double(prefix + "memoryOverheadFactor") * static_cast<double>(budget), 1e15);
  const std::int64_t overhead = conf.contains(prefix + "memoryOverhead")
                                    ? mebibytes_of(conf, prefix + "memoryOverhead")
                                    : std::max(static_cast<std::int64_t>(share), least_overhead_mib);
  return {conf.contains(prefix + "cores") ? static_cast<int>(conf.get_int(prefix + "cores")) : 1,
          budget + overhead};
}

}  // namespace

ProcessResources executor_resources(const Conf& conf) { return resources_of(conf, "spark.executor."); }
ProcessResources driver_resources(const Conf& conf) { return resources_of(conf, "spark.driver."); }

ExecutorLossReason executor_loss(int exit_code, std::string_view output) {
  constexpr std::size_t most_quoted = 1000;
  const CrashReport report = parse_crash_report(output);
  if (exit_code == 0 && !report.has_crashed && !report.exit_reason) return loss_of({.exit_reason = ""}, {});
  const bool was_signalled = exit_code > 128 && exit_code < 128 + NSIG;
  ExecutorLossReason reason =
      loss_of(report, was_signalled ? "its process was killed by " + describe_signal(exit_code - 128)
                                    : concat("its process exited with status ", exit_code));
  if (const std::string_view words = trim(output);
      !report.exit_reason && !report.has_crashed && !words.empty()) {
    reason.message +=
        concat(": ", one_line(words.substr(words.size() - std::min(words.size(), most_quoted))));
  }
  return reason;
}

ExecutorLossReason executor_out_of_memory(const Conf& conf, std::string_view words) {
  return {.message = concat("it was killed for using more than its ", executor_resources(conf).memory_mib,
                            " MiB of memory; raise spark.executor.memoryOverhead, which is for all that "
                            "spark.executor.memory does not count, such as the program's own data",
                            words.empty() ? "" : ". The cluster said: ", one_line(trim(words)))};
}

std::string shell_quote(std::string_view word) {
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return quoted + "'";
}

std::unique_ptr<ClusterManager> make_cluster_manager(const Conf& conf) {
  const std::optional<ClusterKind> kind = cluster_kind(conf);
  if (!kind || kind == ClusterKind::manual) return nullptr;
  if (kind == ClusterKind::slurm) return make_slurm_manager(conf);
#if ISKRA_WITH_YARN
  if (kind == ClusterKind::yarn) return make_yarn_manager(conf);
#endif
#if ISKRA_WITH_HTTP
  if (kind == ClusterKind::kubernetes) return make_kubernetes_manager(conf);
#endif
  throw Error(ErrorKind::invalid_argument,
              concat("the master ", quote(conf.get("spark.master")), " needs a build of Iskra with ",
                     kind == ClusterKind::yarn ? "ISKRA_WITH_YARN" : "ISKRA_WITH_HTTP"));
}

}  // namespace iskra::detail
