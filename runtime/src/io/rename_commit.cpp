#include <algorithm>
#include <exception>
#include <utility>

#include "io/checksums.hpp"
#include "io/commit_protocol.hpp"
#include "io/overlap_requests.hpp"
#include "iskra/base/error.hpp"
#include "iskra/base/log.hpp"

// Each attempt writes a file of its own under _temporary, and the driver moves up those that were reported.
namespace iskra::detail {
namespace {

// These directories in _temporary say how far publishing came.
constexpr std::string_view leaving_name = "leaving";          // Earlier output is being moved in here.
constexpr std::string_view replaced_name = "replaced";        // All of it is here; what is outside is new.
constexpr std::string_view withdrawn_name = "run-withdrawn";  // New parts taken back from the output.

constexpr int max_removal_attempts = 8;

class RenameDraft final : public PartDraft {
 public:
  RenameDraft(FileSystem& files, const OutputStaging& staging, const std::string& name)
      : files_(files),
        path_(join_path(staging.directory, name)),
        unfinished_path_(join_path(staging.directory, "_" + name)),
        has_checksums_(staging.has_checksums) {}
  RenameDraft(const RenameDraft&) = delete;
  RenameDraft& operator=(const RenameDraft&) = delete;

  ~RenameDraft() override {
    if (is_committed_) return;
    // This frees the space for a retry. What cannot be removed now goes when the job ends.
    try {
      files_.remove(unfinished_path_);
      if (has_checksums_ && !files_.status(path_)) files_.remove(checksum_path(path_));
    } catch (const std::exception& error) {
      log_debug(error.what());
    }
  }

  std::unique_ptr<WritableFile> open() override {
    // Tasks make no directories. One that outlives its job, or sees another disk, thus leaves nothing.
    std::unique_ptr<WritableFile> file;
    try {
      file = files_.create(unfinished_path_);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::not_found) refuse_unshared(error.what());
      throw;
    }
    if (!has_checksums_) return file;
    return with_checksums(std::move(file), files_.create(checksum_path(path_)));
  }

  std::string commit() override {
    files_.rename(unfinished_path_, path_);
    files_.sync_directory(std::string(parent_path(path_)));
    is_committed_ = true;
    return std::string(file_name(path_));
  }

 private:
  FileSystem& files_;
  std::string path_;
  std::string unfinished_path_;  ///< No reader and no resuming save takes this name for a part.
  bool has_checksums_;
  bool is_committed_ = false;
};

class RenameCommit final : public CommitProtocol {
 public:
  using CommitProtocol::CommitProtocol;

  void recover() override {
    if (files_.status(in_output(success_name)) && files_.status(in_temporary(replaced_name))) {
      remove_temporary();
    } else {
      withdraw();
    }
  }

  void adopt(std::vector<std::string>& parts) override {
    for (const auto& run : runs()) {
      for (auto& file : files_.list(run.path)) {
        const auto partition = part_number(file.path);
        if (!partition || *partition >= plan_.partitions) continue;
        if (plan_.has_checksums && !files_.status(checksum_path(file.path))) continue;
        parts[static_cast<std::size_t>(*partition)] = std::move(file.path);
      }
    }
  }

  std::string open_run() override {
    auto run = in_temporary(concat(run_prefix, plan_.unique_id));
    // Another run may have had the same id, as one with a fixed seed does.
    while (!files_.create_directory(run)) run += '+';
    return run;
  }

  std::string part_of(const std::string& run, const std::string& report) const override {
    return join_path(run, report);
  }

  void publish(const std::string& run, const std::vector<std::string>& parts) override {
    // From here on nothing but a directory needs room on the disk.
    const auto success = join_path(run, success_name);
    const auto marker = files_.create(success);
    marker->sync();
    marker->close();

    move_earlier_output_aside();
    const auto move_up = [&](std::size_t partition) {
      const auto target = in_output(final_name(static_cast<int>(partition)));
      // The checksums go first, so that a part is never without them.
      if (plan_.has_checksums) files_.rename(checksum_path(parts[partition]), checksum_path(target));
      files_.rename(parts[partition], target);
    };
    overlap_requests(parts.size(), move_up, files_.is_remote(run));
    files_.sync_directory(plan_.directory);
    files_.rename(success, in_output(success_name));
    files_.sync_directory(plan_.directory);
  }

  /// Retraces `publish` from wherever it stopped. It can be stopped and repeated itself.
  bool withdraw() override {
    const auto leaving = in_temporary(leaving_name);
    if (files_.status(in_temporary(replaced_name))) {
      files_.remove(in_output(success_name));
      const auto withdrawn = in_temporary(withdrawn_name);
      files_.create_directory(withdrawn);
      for (const auto& entry : output_entries())
        files_.rename(entry.path, join_path(withdrawn, file_name(entry.path)));
      files_.sync_directory(plan_.directory);
      files_.rename(in_temporary(replaced_name), leaving);
      files_.sync_directory(temporary());
    }
    if (!files_.status(leaving)) return true;
    auto earlier = files_.list(leaving);
    std::partition(earlier.begin(), earlier.end(),
                   [](const FileStatus& entry) { return file_name(entry.path) != success_name; });
    for (const auto& entry : earlier) files_.rename(entry.path, in_output(file_name(entry.path)));
    files_.sync_directory(plan_.directory);
    files_.remove(leaving);
    return true;
  }

  void remove_temporary() override {
    // Attempts that are still running may add or rename a file under our hands, until their directory is
    // gone.
    for (int attempt = 1;; ++attempt) {
      try {
        // Without its identity, what a crash leaves of it can no longer be resumed.
        files_.remove(in_temporary(identity_name));
        files_.remove(temporary());
        if (!files_.status(temporary())) return;
      } catch (const Error&) {
        if (attempt >= max_removal_attempts) throw;
      }
      if (attempt >= max_removal_attempts) throw Error(ErrorKind::io, concat("cannot remove ", temporary()));
    }
  }

 private:
  void move_earlier_output_aside() {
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
    files_.sync_directory(temporary());
  }
};

}  // namespace

std::unique_ptr<CommitProtocol> commit_by_rename(FileSystem& files, const OutputPlan& plan) {
  return std::make_unique<RenameCommit>(files, plan);
}

std::unique_ptr<PartDraft> draft_to_rename(FileSystem& files, const OutputStaging& staging,
                                           const std::string& name) {
  return std::make_unique<RenameDraft>(files, staging, name);
}

}  // namespace iskra::detail
