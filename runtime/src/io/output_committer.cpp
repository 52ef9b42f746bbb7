#include "iskra/io/output_committer.hpp"

#include <algorithm>
#include <exception>
#include <utility>

#include "io/commit_protocol.hpp"
#include "iskra/base/error.hpp"
#include "iskra/base/log.hpp"

namespace iskra::detail {

OutputCommitter::OutputCommitter(FileSystem& files, OutputPlan plan)
    : files_(files),
      plan_(std::move(plan)),
      staging_{{}, plan_.options.compression, plan_.has_checksums, plan_.extension},
      parts_(static_cast<std::size_t>(plan_.partitions)) {
  ObjectStore* const store = files_.object_store(plan_.directory);
  protocol_ = store != nullptr ? commit_by_upload(files_, *store, plan_) : commit_by_rename(files_, plan_);
  invariant(is_output_name(protocol_->final_name(0)), "a save can tell its own parts from other files");
  claim();
  if (is_finished_) return;
  try {
    prepare();
  } catch (...) {
    abandon();
    throw;
  }
}

OutputCommitter::~OutputCommitter() {
  if (!is_finished_) abandon();
}

void OutputCommitter::claim() {
  // An object needs no directories, and the right to write may end at the output.
  if (files_.object_store(plan_.directory) == nullptr)
    files_.create_directories(std::string(parent_path(plan_.directory)));
  made_directory_ = files_.create_directory(plan_.directory);
  if (made_directory_) return;
  const auto found = files_.status(plan_.directory);
  if (!found || !found->is_directory) {
    throw Error(ErrorKind::already_exists,
                concat("the output ", plan_.directory, " already exists, as a file"));
  }
  if (plan_.options.mode == SaveMode::create) {
    throw Error(ErrorKind::already_exists,
                concat("the output directory ", plan_.directory, " already exists"));
  }
  check_holds_only_output();

  protocol_->recover();
  if (plan_.options.mode == SaveMode::resume && files_.status(protocol_->in_output(success_name)) &&
      !files_.status(protocol_->temporary())) {
    check_finished_output();
    is_finished_ = true;
  }
}

void OutputCommitter::check_holds_only_output() const {
  for (const auto& entry : files_.list(plan_.directory)) {
    if (is_hidden(entry.path) || (is_output_name(file_name(entry.path)) && !entry.is_directory)) continue;
    throw Error(ErrorKind::already_exists,
                concat("the output directory ", plan_.directory, " holds ", file_name(entry.path),
                       ", which no save wrote; it is left as it is"));
  }
}

void OutputCommitter::check_finished_output() const {
  std::vector<std::string> found;
  for (const auto& entry : protocol_->output_entries()) {
    if (!is_hidden(entry.path)) found.emplace_back(file_name(entry.path));
  }
  std::vector<std::string> expected;
  expected.reserve(parts_.size());
  for (int partition = 0; partition < plan_.partitions; ++partition)
    expected.push_back(protocol_->final_name(partition));
  std::ranges::sort(expected);
  if (found == expected) return;
  throw Error(
      ErrorKind::already_exists,
      concat("cannot resume the save to ", plan_.directory, ": it holds finished output that is not the ",
             plan_.partitions, " parts of this save. Use SaveMode::replace"));
}

void OutputCommitter::prepare() {
  if (!made_directory_ && files_.status(protocol_->temporary())) {
    const auto identity = protocol_->in_temporary(identity_name);
    const bool resumes = plan_.options.mode == SaveMode::resume;
    if (resumes && !plan_.identity.empty() && files_.status(identity) &&
        files_.read_file(identity) == plan_.identity) {
      protocol_->adopt(parts_);
    } else {
      if (resumes) {
        log_warning("the save to ", plan_.directory, " starts over: ",
                    plan_.identity.empty() ? "its RDD gives other records each time"
                                           : "the unfinished one had other input, functions or options");
      }
      protocol_->remove_temporary();
    }
  }
  if (files_.create_directory(protocol_->temporary())) {
    const auto identity = files_.create(protocol_->in_temporary(identity_name));
    identity->append(plan_.identity);
    identity->sync();
    identity->close();
  }
  staging_.directory = protocol_->open_run();
  files_.sync_directory(protocol_->temporary());
  files_.sync_directory(plan_.directory);
  if (made_directory_) files_.sync_directory(std::string(parent_path(plan_.directory)));
}

std::vector<int> OutputCommitter::missing_partitions() const {
  std::vector<int> missing;
  for (int partition = 0; partition < plan_.partitions && !is_finished_; ++partition) {
    if (parts_[static_cast<std::size_t>(partition)].empty()) missing.push_back(partition);
  }
  return missing;
}

void OutputCommitter::accept(int partition, const std::string& report) {
  parts_.at(static_cast<std::size_t>(partition)) = protocol_->part_of(staging_.directory, report);
}

void OutputCommitter::publish() {
  if (is_finished_) return;
  invariant(missing_partitions().empty(), "a save is published only with every partition");
  protocol_->publish(staging_.directory, parts_);
  is_finished_ = true;

  try {
    protocol_->remove_temporary();
  } catch (const Error& error) {
    log_warning("the save to ", plan_.directory, " is complete, but: ", error.what());
  }
}

void OutputCommitter::abandon() noexcept {
  try {
    if (!protocol_->withdraw() || plan_.options.mode == SaveMode::resume) return;
    protocol_->remove_temporary();
    if (made_directory_ && files_.list(plan_.directory).empty()) files_.remove(plan_.directory);
  } catch (const std::exception& error) {
    log_warning("cannot tidy ", plan_.directory, " after a failed save: ", error.what());
  }
}

}  // namespace iskra::detail
