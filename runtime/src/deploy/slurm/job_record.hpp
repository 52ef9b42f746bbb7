#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "deploy/cluster_manager.hpp"
#include "deploy/slurm/tool.hpp"

namespace iskra::detail::slurm {

/// What a job has of one node. No memory means that the cluster does not allocate it.
using NodeShares = std::map<std::string, ProcessResources>;

/// What Slurm says of a job, in its words. A field that it leaves out is empty.
struct JobRecord {
  std::string id;
  std::string state;
  std::string reason;
  std::string exit_code;  ///< "STATUS:SIGNAL".
  std::string partition;
  std::string time_limit;
  std::string node_list;  ///< As in "n[1-3]".
  std::string batch_host;
  std::string output;
  bool was_preempted = false;
  bool misfits_partition = false;  ///< None of its partitions can give it its nodes or its time.
  std::map<std::string, ProcessResources> shares;  ///< By list of nodes.

  bool is_waiting() const;
  /// It waits, but only for nodes that it has been given, as on a cluster that turns idle ones off.
  bool is_booting() const { return state == "CONFIGURING"; }
  /// It has its nodes, though it may be suspended.
  bool is_running() const;

  /// The state, but for COMPLETING, which hides how a job ended until its last process has gone. A job that
  /// was running and did not end by itself is then judged by the other fields.
  std::string likely_state() const;

  /// It waits for something that will not change by itself.
  bool can_never_start() const;

  /// As in "Slurm job 7 has reached its time limit of 00:10:00".
  std::string describe() const;

  /// The nodes that the job still has. It may run scontrol.
  NodeShares nodes() const;
};

/// Asks the controller, or the accounts for a job that it has forgotten. Throws ErrorKind::not_found if
/// neither knows it.
JobRecord read_job(const std::string& id);

/// How many processes of one size fit into a share.
int slots_in(const ProcessResources& share, const ProcessResources& process);

/// Slurm asks that programs spare its controller, so each wait between two questions is longer than the last.
class PollingPace {
 public:
  explicit PollingPace(Clock::duration first) : wait_(first), next_(Clock::now() + first) {}

  Clock::time_point next() const { return next_; }
  void asked();

 private:
  Clock::duration wait_;
  Clock::time_point next_;
};

}  // namespace iskra::detail::slurm
