#include "iskra/io/part_writer.hpp"

#include <xxhash.h>

#include <algorithm>
#include <utility>
#include <variant>

#include "iskra/base/text.hpp"
#include "iskra/config/conf.hpp"
#include "iskra/io/output_committer.hpp"
#include "iskra/scheduler/task.hpp"
#include "shared/accumulator_registry.hpp"

namespace iskra::detail {
namespace {

/// Stands for all that decides what each part holds: the splits, functions, arguments, partitioners and
/// format. Ids are left out, since they depend on what else the program did.
std::string identity_of(const Lineage& lineage, const Bytes& action, std::int64_t first_accumulator) {
  if (lineage.back().determinism == Determinism::indeterminate) return {};
  XXH64_hash_t hash = 0;
  // Each application draws its own range of accumulator ids, which is in their upper bytes.
  const std::string range(encode(first_accumulator).view().substr(3));
  const auto add = [&](std::string_view bytes) {
    for (std::size_t end = 0; end != std::string_view::npos;
         bytes.remove_prefix(std::min(bytes.size(), end + range.size()))) {
      end = bytes.find(range);
      hash = XXH3_64bits_withSeed(bytes.data(), std::min(end, bytes.size()), hash);
    }
  };
  add(action.view());
  for (const auto& rdd : lineage) {
    add(std::to_string(rdd.partitions));
    add(rdd.computation.view());
    for (const auto& dependency : rdd.dependencies) {
      if (const auto* shuffle = std::get_if<ShuffleEdge>(&dependency.edge)) add(shuffle->writer.view());
      if (const auto* narrow = std::get_if<NarrowEdge>(&dependency.edge)) add(encode(narrow->parents).view());
    }
  }
  return concat(hash, "\n");
}

OutputPlan plan_output(const NodePtr& rdd, const SaveRequest& request) {
  Driver& driver = *rdd->driver();
  OutputPlan plan{driver.files().resolve(request.directory), request.options, rdd->partitions()};
  if (plan.options.mode == SaveMode::create && !driver.conf().get_bool("spark.hadoop.validateOutputSpecs")) {
    plan.options.mode = SaveMode::replace;
  }
  if (plan.partitions == 0 && !request.lone_part.empty()) plan.partitions = 1;
  plan.has_checksums = !request.checks_itself && !driver.files().is_remote(plan.directory) &&
                       driver.conf().get_bool("spark.iskra.files.writeChecksums");
  plan.identity =
      identity_of(rdd->describe().lineage,
                  request.plan({"", plan.options.compression, plan.has_checksums, request.extension}).action,
                  driver.accumulators().first_id());
  plan.unique_id = concat(driver.random_seed(), "-", rdd->id());
  plan.extension = request.extension;
  return plan;
}

}  // namespace

PartWriter::PartWriter(TaskContext& task, const OutputStaging& staging)
    : task_(task),
      file_(std::make_unique<PartFile>(task.files(), staging, task.partition(), task.task_id())) {}

PartWriter::~PartWriter() = default;

void PartWriter::append(std::string_view bytes) {
  file_->append(bytes);
  task_.metrics().output_bytes += bytes.size();
}

void PartWriter::count_batch(std::size_t records) {
  task_.check_cancelled();
  task_.metrics().output_records += records;
}

std::string PartWriter::commit() {
  file_->finish();
  task_.require_commit();
  return file_->commit();
}

void run_save(const NodePtr& rdd, const SaveRequest& request) {
  FileSystem& files = rdd->driver()->files();
  OutputCommitter committer(files, plan_output(rdd, request));
  const auto partitions = committer.missing_partitions();
  if (!partitions.empty() && rdd->partitions() == 0) {
    PartFile part(files, committer.staging(), 0, 0);
    part.append(request.lone_part);
    part.finish();
    committer.accept(0, part.commit());
  } else if (!partitions.empty()) {
    JobPlan job = request.plan(committer.staging());
    job.partitions = partitions;
    const auto names = run_job(rdd, std::move(job));
    for (std::size_t index = 0; index < partitions.size(); ++index) {
      committer.accept(partitions[index], decode<std::string>(names[index]));
    }
  }
  committer.publish();
}

}  // namespace iskra::detail
