#include <optional>
#include <utility>

#include "deploy/cluster_manager.hpp"
#include "deploy/slurm/batch_job.hpp"
#include "deploy/slurm/launcher.hpp"
#include "deploy/slurm/options.hpp"
#include "deploy/slurm/sizing.hpp"

namespace iskra::detail {
namespace slurm {
namespace {

class SlurmManager final : public ClusterManager {
 public:
  explicit SlurmManager(Conf conf) : conf_(std::move(conf)) {}

  std::string submit(Shipment& application) override {
    // This refuses a bad option now, which the driver would find only after its wait in the queue.
    step_options(conf_);
    return submitted_.emplace(conf_, application).id();
  }

  ApplicationReport status(const std::string& id) override {
    return submitted_ && submitted_->id() == id ? submitted_->follow() : report_on(read_job(id));
  }

  void kill(const std::string& id) override {
    // scancel is content with a job that does not exist.
    const JobRecord job = read_job(id);
    if (job.is_waiting() || job.is_running()) run_tool({"scancel", id});
  }

  bool waits_for_completion() const override {
    return conf_.get_bool("spark.iskra.slurm.waitAppCompletion") || needs_submitter();
  }

  bool needs_submitter() const override { return submitted_ && submitted_->needs_submitter(); }

  void configure(Conf& conf) override {
    const std::string job = job_variable("SLURM_JOB_ID");
    if (conf.contains(holds_executors_key)) {
      if (conf.get_bool(holds_executors_key)) surrounding_ = {job, job_variable("SLURMD_NODENAME")};
    } else if (!job.empty()) {
      fit_executors_into(job, conf);
      surrounding_ = {.id = job, .is_all = true};
    }
  }

  std::shared_ptr<ExecutorLauncher> make_launcher(Shipment& application) override {
    return make_step_launcher(application, NodeLayout(conf_), surrounding_);
  }

 private:
  const Conf conf_;
  std::optional<BatchJob> submitted_;
  SurroundingJob surrounding_;
};

}  // namespace
}  // namespace slurm

std::unique_ptr<ClusterManager> make_slurm_manager(const Conf& conf) {
  return std::make_unique<slurm::SlurmManager>(conf);
}

}  // namespace iskra::detail
