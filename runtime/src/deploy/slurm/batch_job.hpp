#pragma once

#include <iskra/config/conf.hpp>

#include <optional>
#include <string>

#include "deploy/slurm/job_record.hpp"
#include "deploy/slurm/node_scripts.hpp"

namespace iskra::detail::slurm {

/// The job that iskra-submit has made for a driver. Slurm carries only a small script to a job's node, so the
/// application and its launch file follow once the job runs.
class BatchJob {
 public:
  /// Runs sbatch. `application` outlives this.
  BatchJob(Conf conf, Shipment& application);

  const std::string& id() const { return id_; }
  bool needs_submitter() const { return delivery_.has_value(); }

  /// Delivers the application if the job has started, and cancels a job that cannot work. It asks Slurm only
  /// now and then, however often it is called.
  ApplicationReport follow();

 private:
  void deliver(const JobRecord& job, const NamelessFile& delivery);
  ApplicationReport abandon(std::string cause) const;

  Shipment& application_;
  const NodeLayout layout_;
  std::optional<NamelessFile> delivery_;  ///< Until the job has it.
  std::size_t launch_file_bytes_ = 0;
  std::string id_;
  PollingPace pace_{std::chrono::milliseconds(50)};
  ApplicationReport last_;
};

ApplicationReport report_on(const JobRecord& job);

}  // namespace iskra::detail::slurm
