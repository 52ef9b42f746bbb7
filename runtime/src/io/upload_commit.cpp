#include <algorithm>
#include <set>
#include <utility>

#include "io/commit_protocol.hpp"
#include "io/object_store.hpp"
#include "io/overlap_requests.hpp"
#include "iskra/base/error.hpp"
#include "iskra/base/log.hpp"

// Each attempt uploads to its part's final name, and the driver publishes the uploads that were reported.
namespace iskra::detail {
namespace {

constexpr std::string_view open_name = "open";  // In a run's directory, while its tasks may write.
constexpr std::string_view manifest_name =
    "publishing";  // A line for each part: its name, a tab, its ticket.

/// Lets a writer that owns its file pass the bytes on to one that stays with the draft.
class BorrowedFile final : public WritableFile {
 public:
  explicit BorrowedFile(WritableFile& file) : file_(file) {}

  void append(std::string_view bytes) override { file_.append(bytes); }
  void sync() override { file_.sync(); }
  void close() override { file_.close(); }

 private:
  WritableFile& file_;
};

class UploadDraft final : public PartDraft {
 public:
  UploadDraft(FileSystem& files, ObjectStore& store, const OutputStaging& staging, const std::string& name,
              int partition)
      : files_(files),
        store_(store),
        run_(staging.directory),
        receipt_(join_path(run_, name)),
        upload_(store.begin_upload(
            join_path(parent_path(parent_path(run_)),
                      final_part_name(partition, staging.extension, staging.compression)))) {}

  std::unique_ptr<WritableFile> open() override {
    // If the run is open now, the driver will find this upload when it closes it.
    if (!is_run_open()) refuse_closed_run();
    return std::make_unique<BorrowedFile>(*upload_);
  }

  /// The receipt is for a save that resumes.
  std::string commit() override {
    if (!is_run_open()) refuse_closed_run();
    files_.write_file(receipt_, upload_->ticket());
    // The run may have closed meanwhile, and the receipt would bring _temporary back.
    if (!is_run_open()) {
      store_.remove_files({receipt_});
      refuse_closed_run();
    }
    upload_->keep();
    return upload_->ticket();
  }

 private:
  bool is_run_open() { return files_.status(join_path(run_, open_name)).has_value(); }
  [[noreturn]] void refuse_closed_run() const { refuse_unshared(concat("cannot write to ", run_)); }

  FileSystem& files_;
  ObjectStore& store_;
  std::string run_;
  std::string receipt_;
  std::unique_ptr<UploadFile> upload_;
};

struct ManifestLine {
  std::string name;
  std::string ticket;
};

class UploadCommit final : public CommitProtocol {
 public:
  UploadCommit(FileSystem& files, ObjectStore& store, const OutputPlan& plan)
      : CommitProtocol(files, plan), store_(store) {}

  /// An object that was replaced cannot be brought back, so publishing is finished instead of undone.
  void recover() override {
    if (!files_.status(in_temporary(manifest_name))) return;
    const auto manifest = read_manifest();
    if (files_.status(in_output(success_name)) && !can_carry_out(manifest)) {
      // Publishing had not begun, so the earlier output is whole, and must outlast the lost uploads.
      return store_.remove_files({in_temporary(manifest_name)});
    }
    try {
      carry_out(manifest);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::not_found) throw;
      log_warning("the half-published output in ", plan_.directory, " is removed: ", error.what());
      remove_output_but({});
    }
    remove_temporary();
  }

  void adopt(std::vector<std::string>& parts) override { parts = close_runs(); }

  std::string open_run() override {
    // Better to learn before the job than after it that uploads may not be listed.
    own_uploads();
    auto run = in_temporary(concat(run_prefix, plan_.unique_id));
    while (files_.status(run)) run += '+';
    marker_ = join_path(run, open_name);
    files_.write_file(marker_, "open\n");
    return run;
  }

  std::string part_of(const std::string&, const std::string& report) const override { return report; }

  void publish(const std::string&, const std::vector<std::string>& parts) override {
    const auto pending = pending_ids();
    std::vector<ManifestLine> manifest;
    std::string text;
    for (const auto& ticket : parts) {
      const auto name = final_name(static_cast<int>(manifest.size()));
      if (!pending.contains(upload_id_of(ticket))) {
        throw Error(ErrorKind::not_found,
                    concat("the upload of ", in_output(name), " was aborted by someone else"));
      }
      manifest.push_back({name, ticket});
      text += concat(name, "\t", ticket, "\n");
    }
    const bool replaces = !output_entries().empty();
    may_have_manifest_ = true;
    files_.write_file(in_temporary(manifest_name), text);
    progress_ =
        replaces || plan_.options.mode == SaveMode::resume ? Progress::past_return : Progress::adding_parts;
    carry_out(manifest);
  }

  bool withdraw() override {
    if (progress_ == Progress::past_return) {
      log_warning("the output in ", plan_.directory, " is half published. The next save there with ",
                  "SaveMode::resume finishes that");
      return false;
    }
    if (progress_ == Progress::adding_parts) {
      store_.discard(own_uploads());
      remove_output_but({});
    }
    if (may_have_manifest_) store_.remove_files({in_temporary(manifest_name)});
    if (plan_.options.mode != SaveMode::resume || !files_.status(temporary())) return true;
    if (const auto kept =
            std::ranges::count_if(close_runs(), [](const auto& part) { return !part.empty(); })) {
      log_warning(kept, " finished parts of ", plan_.directory, " stay as pending uploads, which take room ",
                  "until the next save there or context.remove");
    }
    return true;
  }

  void remove_temporary() override {
    // Without these two, what a crash leaves of it is neither published nor resumed.
    std::vector<std::string> first{in_temporary(manifest_name), in_temporary(identity_name)};
    // A receipt that comes too late for the listing below must find the run closed.
    if (!marker_.empty()) first.push_back(marker_);
    store_.remove_files(first);
    files_.remove(temporary());
    store_.discard(own_uploads());
  }

 private:
  enum class Progress : std::uint8_t { untouched, adding_parts, past_return };

  /// Not those of other saves further down.
  std::vector<Upload> own_uploads() {
    if (!store_.lists_uploads_by_directory(in_output(success_name))) return uploads_name_by_name();
    auto uploads = store_.uploads(plan_.directory);
    std::erase_if(uploads, [this](const Upload& upload) {
      return upload.path != in_output(file_name(upload.path)) || !is_output_name(file_name(upload.path));
    });
    return uploads;
  }

  std::vector<Upload> uploads_name_by_name() {
    std::vector<std::vector<Upload>> of_parts(static_cast<std::size_t>(plan_.partitions));
    overlap_requests(of_parts.size(), [&](std::size_t partition) {
      of_parts[partition] = store_.uploads_to(in_output(final_name(static_cast<int>(partition))));
    });
    auto uploads = store_.uploads_to(in_output(success_name));
    for (const auto& found : of_parts) uploads.insert(uploads.end(), found.begin(), found.end());
    return uploads;
  }

  std::set<std::string, std::less<>> pending_ids() {
    std::set<std::string, std::less<>> ids;
    for (auto& upload : own_uploads()) ids.insert(std::move(upload.id));
    return ids;
  }

  /// Shuts out the tasks, and discards all uploads but one committed for each partition. Returns their
  /// tickets.
  std::vector<std::string> close_runs() {
    std::vector<FileStatus> receipts;
    for (const auto& run : runs()) {
      for (auto& file : files_.list(run.path)) {
        if (part_number(file.path).value_or(plan_.partitions) < plan_.partitions)
          receipts.push_back(std::move(file));
      }
      // An object takes the marker's place, so that no later run has this name, and so lets its tasks in.
      files_.write_file(join_path(run.path, "closed"), "closed\n");
      store_.remove_files({join_path(run.path, open_name)});
    }
    std::vector<std::string> tickets(receipts.size());
    overlap_requests(receipts.size(), [&](std::size_t index) {
      try {
        tickets[index] = files_.read_file(receipts[index].path);
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::not_found) throw;  // Its task found the run closed.
      }
    });

    const auto pending = pending_ids();
    std::vector<std::string> parts(static_cast<std::size_t>(plan_.partitions));
    for (std::size_t index = 0; index < receipts.size(); ++index) {
      if (!pending.contains(upload_id_of(tickets[index]))) continue;
      parts[static_cast<std::size_t>(part_number(receipts[index].path).value_or(0))] =
          std::move(tickets[index]);
    }
    std::set<std::string_view> kept;
    for (const auto& ticket : parts) kept.insert(upload_id_of(ticket));
    auto others = own_uploads();
    std::erase_if(others, [&](const Upload& upload) { return kept.contains(upload.id); });
    store_.discard(others);
    return parts;
  }

  std::vector<ManifestLine> read_manifest() {
    const auto path = in_temporary(manifest_name);
    const auto text = files_.read_file(path);
    std::vector<ManifestLine> manifest;
    for (std::size_t start = 0; start < text.size();) {
      const auto tab = text.find('\t', start);
      const auto end = text.find('\n', start);
      auto name = text.substr(start, tab - start);
      if (end == std::string::npos || tab > end || file_name(name) != name || !is_output_name(name)) {
        throw Error(ErrorKind::corrupt, concat(path, " is damaged"));
      }
      manifest.push_back({std::move(name), text.substr(tab + 1, end - tab - 1)});
      start = end + 1;
    }
    return manifest;
  }

  /// Whether each upload is pending or published. It changes nothing.
  bool can_carry_out(const std::vector<ManifestLine>& manifest) {
    try {
      overlap_requests(manifest.size(), [&](std::size_t index) {
        const auto path = in_output(manifest[index].name);
        const std::string& ticket = manifest[index].ticket;
        if (std::ranges::count(store_.uploads_to(path), upload_id_of(ticket), &Upload::id) == 0)
          store_.publish(path, ticket);
      });
      return true;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::not_found) throw;
      return false;
    }
  }

  /// It can be stopped and repeated.
  void carry_out(const std::vector<ManifestLine>& manifest) {
    // _SUCCESS leaves first, so that it never stands beside only some of the parts.
    store_.remove_files({in_output(success_name)});
    overlap_requests(manifest.size(), [&](std::size_t index) {
      store_.publish(in_output(manifest[index].name), manifest[index].ticket);
    });
    std::set<std::string_view> names;
    for (const auto& line : manifest) names.insert(line.name);
    remove_output_but(names);
    files_.write_file(in_output(success_name), "");
  }

  void remove_output_but(const std::set<std::string_view>& kept) {
    std::vector<std::string> paths;
    for (auto& entry : output_entries()) {
      if (!kept.contains(file_name(entry.path))) paths.push_back(std::move(entry.path));
    }
    store_.remove_files(paths);
  }

  ObjectStore& store_;
  std::string marker_;
  Progress progress_ = Progress::untouched;
  bool may_have_manifest_ = false;
};

}  // namespace

std::unique_ptr<CommitProtocol> commit_by_upload(FileSystem& files, ObjectStore& store,
                                                 const OutputPlan& plan) {
  return std::make_unique<UploadCommit>(files, store, plan);
}

std::unique_ptr<PartDraft> draft_to_upload(FileSystem& files, ObjectStore& store,
                                           const OutputStaging& staging, const std::string& name,
                                           int partition) {
  return std::make_unique<UploadDraft>(files, store, staging, name, partition);
}

}  // namespace iskra::detail
