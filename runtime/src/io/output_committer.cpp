#include "iskra/io/output_committer.hpp"

#include <algorithm>
#include <exception>
#include <utility>

#include "io/compression.hpp"
#include "io/names.hpp"
#include "iskra/base/error.hpp"
#include "iskra/base/log.hpp"

namespace iskra::detail {
namespace {

// What _temporary holds besides each run's staging directory. The directories say how far publishing came.
constexpr std::string_view identity_name = "identity";
constexpr std::string_view leaving_name = "leaving";    // Earlier output is being moved in here.
constexpr std::string_view replaced_name = "replaced";  // All of it is here; what is outside is new.
constexpr std::string_view run_prefix = "run-";
constexpr std::string_view withdrawn_name = "run-withdrawn";  // New parts taken back from the output.

constexpr int max_removal_attempts = 8;

/// Exactly the names that a save gives, since a replacement deletes them. "part-1.pdf" is someone's file.
bool is_part_name(std::string_view name) {
  const auto number = part_number(name);
  if (!number || !name.starts_with(part_name(*number))) return false;
  name.remove_suffix(suffix_of(compression_of(name)).size());
  name.remove_prefix(part_name(*number).size());
  return name.empty() || name == ".csv" || name == ".jsonl";
}

bool is_output_name(std::string_view name) {
  if (name.starts_with('.') && name.ends_with(".crc")) name = name.substr(1, name.size() - 5);
  return name == success_name || is_part_name(name);
}

/// The checksums go first, so that a part is never without them.
void move_part(FileSystem& files, const std::string& from, const std::string& to) {
  if (files.status(checksum_path(from))) files.rename(checksum_path(from), checksum_path(to));
  files.rename(from, to);
}

}  // namespace

OutputCommitter::OutputCommitter(FileSystem& files, OutputPlan plan)
    : files_(files),
      plan_(std::move(plan)),
      temporary_(in_output(temporary_name)),
      staging_{in_temporary(concat(run_prefix, plan_.unique_id)), plan_.options.compression,
               plan_.has_checksums},
      parts_(static_cast<std::size_t>(plan_.partitions)) {
  invariant(is_part_name(final_name(0)), "a save can tell its own parts from other files");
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

std::string OutputCommitter::final_name(int partition) const {
  return concat(part_name(partition), plan_.extension, suffix_of(plan_.options.compression));
}

std::vector<FileStatus> OutputCommitter::output_entries() const {
  auto entries = files_.list(plan_.directory);
  std::erase_if(entries, [](const FileStatus& entry) { return !is_output_name(file_name(entry.path)); });
  return entries;
}

void OutputCommitter::claim() {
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

  // An earlier driver may have died while it published.
  const bool has_success = files_.status(in_output(success_name)).has_value();
  if (has_success && files_.status(in_temporary(replaced_name))) {
    remove_temporary();
  } else {
    undo_publishing();
  }
  if (plan_.options.mode == SaveMode::resume && has_success && !files_.status(temporary_)) {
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
  for (const auto& entry : output_entries()) {
    if (!is_hidden(entry.path)) found.emplace_back(file_name(entry.path));
  }
  std::vector<std::string> expected;
  expected.reserve(parts_.size());
  for (int partition = 0; partition < plan_.partitions; ++partition)
    expected.push_back(final_name(partition));
  std::ranges::sort(expected);
  if (found == expected) return;
  throw Error(
      ErrorKind::already_exists,
      concat("cannot resume the save to ", plan_.directory, ": it holds finished output that is not the ",
             plan_.partitions, " parts of this save. Use SaveMode::replace"));
}

void OutputCommitter::prepare() {
  if (!made_directory_ && files_.status(temporary_)) {
    const auto identity = in_temporary(identity_name);
    const bool resumes = plan_.options.mode == SaveMode::resume;
    if (resumes && !plan_.identity.empty() && files_.status(identity) &&
        files_.read_file(identity) == plan_.identity) {
      adopt_committed_parts();
    } else {
      if (resumes) {
        log_warning("the save to ", plan_.directory, " starts over: ",
                    plan_.identity.empty() ? "its RDD gives other records each time"
                                           : "the unfinished one had other input, functions or options");
      }
      remove_temporary();
    }
  }
  if (files_.create_directory(temporary_)) {
    const auto identity = files_.create(in_temporary(identity_name));
    identity->append(plan_.identity);
    identity->sync();
    identity->close();
  }
  // Another run may have had the same id, as one with a fixed seed does.
  while (!files_.create_directory(staging_.directory)) staging_.directory += '+';
  files_.sync_directory(temporary_);
  files_.sync_directory(plan_.directory);
  if (made_directory_) files_.sync_directory(std::string(parent_path(plan_.directory)));
}

void OutputCommitter::adopt_committed_parts() {
  for (const auto& run : files_.list(temporary_)) {
    if (!run.is_directory || !file_name(run.path).starts_with(run_prefix)) continue;
    for (auto& file : files_.list(run.path)) {
      const auto partition = part_number(file.path);
      if (!partition || *partition >= plan_.partitions) continue;
      if (plan_.has_checksums && !files_.status(checksum_path(file.path))) continue;
      parts_[static_cast<std::size_t>(*partition)] = std::move(file.path);
    }
  }
}

std::vector<int> OutputCommitter::missing_partitions() const {
  std::vector<int> missing;
  for (int partition = 0; partition < plan_.partitions && !is_finished_; ++partition) {
    if (parts_[static_cast<std::size_t>(partition)].empty()) missing.push_back(partition);
  }
  return missing;
}

void OutputCommitter::accept(int partition, const std::string& name) {
  parts_.at(static_cast<std::size_t>(partition)) = join_path(staging_.directory, name);
}

void OutputCommitter::publish() {
  if (is_finished_) return;
  invariant(missing_partitions().empty(), "a save is published only with every partition");
  // From here on nothing but a directory needs room on the disk.
  const auto success = join_path(staging_.directory, success_name);
  const auto marker = files_.create(success);
  marker->sync();
  marker->close();

  move_earlier_output_aside();
  for (int partition = 0; partition < plan_.partitions; ++partition) {
    move_part(files_, parts_[static_cast<std::size_t>(partition)], in_output(final_name(partition)));
  }
  files_.sync_directory(plan_.directory);
  files_.rename(success, in_output(success_name));
  files_.sync_directory(plan_.directory);
  is_finished_ = true;

  try {
    remove_temporary();
  } catch (const Error& error) {
    log_warning("the save to ", plan_.directory, " is complete, but: ", error.what());
  }
}

void OutputCommitter::move_earlier_output_aside() {
  const auto leaving = in_temporary(leaving_name);
  files_.create_directory(leaving);
  auto earlier = output_entries();
  // _SUCCESS leaves first, so that it never stands beside only some of the parts.
  std::partition(earlier.begin(), earlier.end(),
                 [](const FileStatus& entry) { return file_name(entry.path) == success_name; });
  for (const auto& entry : earlier) files_.rename(entry.path, join_path(leaving, file_name(entry.path)));
  if (!earlier.empty()) {
    files_.sync_directory(leaving);
    files_.sync_directory(plan_.directory);
  }
  files_.rename(leaving, in_temporary(replaced_name));
  files_.sync_directory(temporary_);
}

/// Retraces `publish` from wherever it stopped. It can be stopped and repeated itself.
void OutputCommitter::undo_publishing() {
  const auto leaving = in_temporary(leaving_name);
  if (files_.status(in_temporary(replaced_name))) {
    files_.remove(in_output(success_name));
    const auto withdrawn = in_temporary(withdrawn_name);
    files_.create_directory(withdrawn);
    for (const auto& entry : output_entries())
      files_.rename(entry.path, join_path(withdrawn, file_name(entry.path)));
    files_.sync_directory(plan_.directory);
    files_.rename(in_temporary(replaced_name), leaving);
    files_.sync_directory(temporary_);
  }
  if (!files_.status(leaving)) return;
  auto earlier = files_.list(leaving);
  std::partition(earlier.begin(), earlier.end(),
                 [](const FileStatus& entry) { return file_name(entry.path) != success_name; });
  for (const auto& entry : earlier) files_.rename(entry.path, in_output(file_name(entry.path)));
  files_.sync_directory(plan_.directory);
  files_.remove(leaving);
}

void OutputCommitter::remove_temporary() {
  // Attempts that are still running may add or rename a file under our hands, until their directory is gone.
  for (int attempt = 1;; ++attempt) {
    try {
      // Without its identity, what a crash leaves of it can no longer be resumed.
      files_.remove(in_temporary(identity_name));
      files_.remove(temporary_);
      if (!files_.status(temporary_)) return;
    } catch (const Error&) {
      if (attempt >= max_removal_attempts) throw;
    }
    if (attempt >= max_removal_attempts) throw Error(ErrorKind::io, concat("cannot remove ", temporary_));
  }
}

void OutputCommitter::abandon() noexcept {
  try {
    undo_publishing();
    if (plan_.options.mode == SaveMode::resume) return;
    remove_temporary();
    if (made_directory_ && files_.list(plan_.directory).empty()) files_.remove(plan_.directory);
  } catch (const std::exception& error) {
    log_warning("cannot tidy ", plan_.directory, " after a failed save: ", error.what());
  }
}

}  // namespace iskra::detail
