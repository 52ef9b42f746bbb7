#include <iskra/base/text.hpp>
#include <iskra/codec/codec.hpp>
#include <iskra/scheduler/call_site.hpp>
#include <iskra/scheduler/listener.hpp>
#include <iskra/scheduler/task.hpp>

#include <array>
#include <cstddef>
#include <tuple>

namespace iskra {
namespace {

struct Describe {
  std::string operator()(const TaskSuccess&) const { return "success"; }
  std::string operator()(const ExceptionFailure& failure) const { return failure.description; }
  std::string operator()(const TaskKilled& killed) const { return "killed: " + killed.reason; }
  std::string operator()(const TaskCommitDenied&) const { return "it was denied the right to commit"; }
  std::string operator()(const TaskResultLost& lost) const { return "its result was lost: " + lost.message; }
  std::string operator()(const Resubmitted&) const { return "its output was lost with its executor"; }

  std::string operator()(const FetchFailure& failure) const {
    return concat("cannot fetch partition ", failure.reduce_partition, " of shuffle ", failure.shuffle,
                  failure.executor.empty() ? "" : " from executor ", failure.executor, ": ", failure.message);
  }

  std::string operator()(const ExecutorLostFailure& lost) const {
    return concat("executor ", lost.executor, " was lost: ", lost.message);
  }
};

}  // namespace

std::string TaskSetDescription::to_text() const {
  Properties shown = properties;
  for (auto& [key, value] : shown) {
    if (!is_job_label(key)) value = redacted_value;
  }
  return iskra::to_text(std::tie(job, stage, stage_attempt, kind, lineage, shown));
}

std::string CallSite::short_form() const {
  const std::string_view path = file;
  return concat(path.substr(path.rfind('/') + 1), ':', line);
}

std::string describe(const TaskEndReason& reason) { return std::visit(Describe{}, reason); }

std::string_view name_of(TaskLocality locality) {
  static constexpr std::array names{"PROCESS_LOCAL", "NODE_LOCAL", "NO_PREF", "RACK_LOCAL", "ANY"};
  return names.at(static_cast<std::size_t>(locality));
}

std::string_view name_of(RecoveryPath path) {
  static constexpr std::array names{
      "task retry",     "task resubmitted",  "fetch failure",    "stale fetch failure", "stage resubmission",
      "stage aborted",  "rollback",          "rollback refused", "cache invalidated",   "executor lost",
      "executor crash", "heartbeat timeout", "stuck task",       "speculation",         "exclusion",
      "commit denied",  "stale success",     "zombie success",   "result lost"};
  static_assert(names.size() == recovery_path_count);
  return names.at(static_cast<std::size_t>(path));
}

}  // namespace iskra
