#include <iskra/rdd/job.hpp>

#include <iskra/base/log.hpp>
#include <iskra/base/status_line.hpp>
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
    job_.results().wait(concat("job ", job_.id()));
    // The caller may print next.
    clear_status_line();
    std::vector<Bytes> results = job_.results().get();
    RddNode::write_checkpoints(*lineage);
    return results;
  }

 private:
  JobHandle job_;
  std::shared_ptr<const RddNode::Snapshot> lineage_;
};

/// The jobs of a take, which run one after another and are cancelled as one.
class TakeRounds {
 public:
  /// Submits the first job, so that the caller's next cancellation of its group finds it.
  TakeRounds(NodePtr rdd, std::uint64_t count, PlanCollect plan)
      : rdd_(std::move(rdd)), count_(count), plan_(std::move(plan)), job_(submit_next()) {}

  std::vector<Bytes> finish() {
    std::vector<Bytes> results;
    while (job_) {
      const std::vector<Bytes> taken = std::exchange(job_, nullptr)->take();
      found_ += count_collected(taken);
      results.insert(results.end(), taken.begin(), taken.end());
      job_ = submit_next();
    }
    return results;
  }

  /// Any thread may call it.
  void cancel(std::string reason) {
    std::unique_lock lock(mutex_);
    cancelled_ = reason;
    const std::shared_ptr<PendingResults> job = current_.lock();
    lock.unlock();
    if (job) job->cancel(std::move(reason));
  }

 private:
  /// As in Spark: half as many again as the yield so far suggests, but at most four times those scanned.
  int partitions_to_try() const {
    const double suggested =
        found_ == 0 ? 4.0 * scanned_
                    : 1.5 * static_cast<double>(count_ - found_) * scanned_ / static_cast<double>(found_);
    const double more = std::clamp(std::ceil(suggested), 1.0, std::max(4.0 * scanned_, 1.0));
    return std::min(static_cast<int>(more), rdd_->partitions() - scanned_);
  }

  /// Null if no more jobs are needed.
  std::shared_ptr<PendingResults> submit_next() {
    if (found_ >= count_ || scanned_ == rdd_->partitions()) return nullptr;
    JobPlan round = plan_(count_ - found_);
    round.basis_job = first_job_;
    auto& partitions = round.partitions.emplace(partitions_to_try());
    std::iota(partitions.begin(), partitions.end(), scanned_);
    scanned_ += static_cast<int>(partitions.size());
    std::shared_ptr<PendingResults> job = submit_job(rdd_, std::move(round));
    if (first_job_ < 0) first_job_ = job->id();

    std::unique_lock lock(mutex_);
    current_ = job;
    const std::optional<std::string> reason = cancelled_;
    lock.unlock();
    if (reason) job->cancel(*reason);
    return job;
  }

  NodePtr rdd_;
  std::uint64_t count_;
  PlanCollect plan_;
  std::uint64_t found_ = 0;
  int scanned_ = 0;
  int first_job_ = -1;
  std::mutex mutex_;
  std::weak_ptr<PendingResults> current_;
  std::optional<std::string> cancelled_;
  std::shared_ptr<PendingResults> job_;
};

class BackgroundTake final : public PendingResults {
 public:
  BackgroundTake(const NodePtr& rdd, std::uint64_t count, PlanCollect plan) {
    const auto rounds = std::make_shared<TakeRounds>(rdd, count, std::move(plan));
    const auto promise = std::make_shared<Promise<std::vector<Bytes>>>();
    rounds_ = rounds;
    results_ = promise->future();
    try {
      rdd->driver()->start_thread([promise, rounds] { promise->set_from([&] { return rounds->finish(); }); });
    } catch (const Error& error) {
      rounds->cancel(error.what());
      throw;
    }
  }

  int id() const override { return -1; }
  bool wait_for(Duration timeout) override { return is_ready() || results_.wait_for(timeout, "take_async"); }
  bool is_ready() override { return !results_.is_valid() || results_.is_ready(); }
  void cancel(std::string reason) override {
    if (const auto rounds = rounds_.lock()) rounds->cancel(std::move(reason));
  }
  std::vector<Bytes> take() override { return results_.get("take_async"); }

 private:
  std::weak_ptr<TakeRounds> rounds_;  // Weak, so that the RDD may go once the take has ended.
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
                             .keep_alive = std::make_shared<Kept>(snapshot, std::move(plan.keep_alive)),
                             .on_result = std::move(plan.on_result)});
  return std::make_unique<SubmittedJob>(std::move(job), std::move(snapshot));
}

std::vector<Bytes> take_records(const NodePtr& rdd, std::uint64_t count, const PlanCollect& plan) {
  return TakeRounds(rdd, count, plan).finish();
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

void throw_sum_overflow() {
  throw Error(ErrorKind::limit, "the sum does not fit in 64 bits: map the numbers to double first");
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
