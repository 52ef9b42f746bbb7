#include <iskra/rdd/job.hpp>

#include <iskra/base/log.hpp>
#include <iskra/config/conf.hpp>
#include <iskra/rdd/actions.hpp>

#include <algorithm>
#include <cmath>
#include <mutex>
#include <numeric>

#include "rdd/recipes.hpp"

namespace iskra::detail {
namespace {

class SubmittedJob final : public PendingResults {
 public:
  SubmittedJob(JobHandle job, std::shared_ptr<const RddNode::Snapshot> lineage)
      : job_(std::move(job)), lineage_(std::move(lineage)) {}

  int id() const override { return job_.id(); }
  bool wait_for(Duration timeout) override { return is_ready() || job_.results().wait_for(timeout, "a job"); }
  bool is_ready() override { return !job_.results().is_valid() || job_.results().is_ready(); }
  void cancel(std::string reason) override { job_.cancel(std::move(reason)); }

  std::vector<Bytes> take() override {
    const auto lineage = std::move(lineage_);
    std::vector<Bytes> results = job_.results().get(concat("job ", job_.id()));
    RddNode::write_checkpoints(*lineage);
    return results;
  }

 private:
  JobHandle job_;
  std::shared_ptr<const RddNode::Snapshot> lineage_;
};

/// Jobs that run one after another, and are cancelled as one.
class JobSeries {
 public:
  std::vector<Bytes> run(const NodePtr& rdd, JobPlan plan) {
    plan.basis_job = first_job_;
    const std::shared_ptr<PendingResults> job = submit_job(rdd, std::move(plan));
    if (first_job_ < 0) first_job_ = job->id();
    std::unique_lock lock(mutex_);
    current_ = job;
    const std::optional<std::string> reason = cancelled_;
    lock.unlock();
    if (reason) job->cancel(*reason);
    return job->take();
  }

  void cancel(std::string reason) {
    std::unique_lock lock(mutex_);
    cancelled_ = reason;
    const std::shared_ptr<PendingResults> job = current_.lock();
    lock.unlock();
    if (job) job->cancel(std::move(reason));
  }

 private:
  int first_job_ = -1;
  std::mutex mutex_;
  std::weak_ptr<PendingResults> current_;
  std::optional<std::string> cancelled_;
};

std::vector<Bytes> take_in_series(JobSeries& series, const NodePtr& rdd, std::uint64_t count,
                                  const PlanCollect& plan) {
  std::vector<Bytes> results;
  std::uint64_t found = 0;
  for (int scanned = 0; found < count && scanned < rdd->partitions();) {
    // As in Spark: half as many again as the yield so far suggests, but at most four times those scanned.
    const double suggested =
        found == 0 ? 4.0 * scanned
                   : 1.5 * static_cast<double>(count - found) * scanned / static_cast<double>(found);
    const double more = std::clamp(std::ceil(suggested), 1.0, std::max(4.0 * scanned, 1.0));
    JobPlan round = plan(count - found);
    auto& partitions =
        round.partitions.emplace(std::min(static_cast<int>(more), rdd->partitions() - scanned));
    std::iota(partitions.begin(), partitions.end(), scanned);
    scanned += static_cast<int>(partitions.size());
    const std::vector<Bytes> taken = series.run(rdd, std::move(round));
    found += count_collected(taken);
    results.insert(results.end(), taken.begin(), taken.end());
  }
  return results;
}

class BackgroundTake final : public PendingResults {
 public:
  BackgroundTake(const NodePtr& rdd, std::uint64_t count, PlanCollect plan) {
    const auto promise = std::make_shared<Promise<std::vector<Bytes>>>();
    results_ = promise->future();
    rdd->driver()->start_thread([promise, series = series_, rdd, count, plan = std::move(plan)] {
      promise->set_from([&] { return take_in_series(*series, rdd, count, plan); });
    });
  }

  int id() const override { return -1; }
  bool wait_for(Duration timeout) override { return is_ready() || results_.wait_for(timeout, "take_async"); }
  bool is_ready() override { return !results_.is_valid() || results_.is_ready(); }
  void cancel(std::string reason) override { series_->cancel(std::move(reason)); }
  std::vector<Bytes> take() override { return results_.get("take_async"); }

 private:
  std::shared_ptr<JobSeries> series_ = std::make_shared<JobSeries>();
  Future<std::vector<Bytes>> results_;
};

}  // namespace

std::unique_ptr<PendingResults> submit_job(const NodePtr& rdd, JobPlan plan) {
  if (rdd->driver()->conf().get_bool("spark.logLineage")) {
    const std::string text = rdd->to_debug_string();
    for (std::size_t start = 0; start < text.size(); start = text.find('\n', start) + 1) {
      log_warning("lineage of ", plan.name, ": ", text.substr(start, text.find('\n', start) - start));
    }
  }
  if (!plan.partitions) {
    plan.partitions.emplace(rdd->partitions());
    std::iota(plan.partitions->begin(), plan.partitions->end(), 0);
  }
  auto [lineage, snapshot] = rdd->describe();
  // The RDD's own basis, if it has one, is the earlier of the two.
  if (lineage.back().basis_job < 0) lineage.back().basis_job = plan.basis_job;
  using Kept = std::pair<std::shared_ptr<const void>, std::shared_ptr<const void>>;
  JobHandle job =
      rdd->driver()->submit({.lineage = std::move(lineage),
                             .partitions = *std::move(plan.partitions),
                             .action = encode(WorkRecipe{std::nullopt, std::move(plan.action)}),
                             .name = std::move(plan.name),
                             .call_site = plan.call_site,
                             .keep_alive = std::make_shared<Kept>(snapshot, std::move(plan.keep_alive))});
  return std::make_unique<SubmittedJob>(std::move(job), std::move(snapshot));
}

std::vector<Bytes> take_records(const NodePtr& rdd, std::uint64_t count, const PlanCollect& plan) {
  JobSeries series;
  return take_in_series(series, rdd, count, plan);
}

std::unique_ptr<PendingResults> submit_take(const NodePtr& rdd, std::uint64_t count, PlanCollect plan) {
  return std::make_unique<BackgroundTake>(rdd, count, std::move(plan));
}

std::uint64_t max_result_bytes(const Driver& driver) {
  const std::uint64_t bytes = driver.conf().get_bytes("spark.driver.maxResultSize");
  return bytes == 0 ? unlimited : bytes;
}

std::uint64_t count_collected(const std::vector<Bytes>& results) {
  std::uint64_t total = 0;
  for (const Bytes& result : results) {
    Reader reader(result);
    const auto count = decode<std::uint64_t>(reader);
    if (count > reader.remaining()) throw_undecodable("a result has fewer records than it says");
    total += count;
  }
  return total;
}

void throw_empty(const char* action) {
  throw Error(ErrorKind::invalid_argument, concat(action, " needs an RDD that is not empty"));
}

std::uint64_t checked_count(std::int64_t count, const char* action) {
  if (count < 0) throw Error(ErrorKind::invalid_argument, concat(action, " cannot give ", count, " records"));
  return static_cast<std::uint64_t>(count);
}

int tree_fan_in(int partitions, int depth) {
  if (depth < 1)
    throw Error(ErrorKind::invalid_argument, concat("the depth of a tree must be at least 1, not ", depth));
  return std::max(static_cast<int>(std::ceil(std::pow(partitions, 1.0 / depth))), 2);
}

}  // namespace iskra::detail
