#include <iskra/base/log.hpp>
#include <iskra/io/output_committer.hpp>

#include <algorithm>
#include <map>
#include <utility>

#include "io/checks.hpp"

namespace iskra::test {
namespace {

using detail::OutputCommitter;
using detail::PartFile;

/// The local disk, on which a chosen change fails. With `stays_broken` so do all later ones, as after a
/// crash.
class BreakingDisk final : public FileSystem {
 public:
  int changes_left = -1;
  bool stays_broken = false;
  bool has_failed = false;
  Strings history;

  std::string absolute(const std::string& path) override { return disk_->absolute(path); }
  std::optional<FileStatus> status(const std::string& path) override { return disk_->status(path); }
  std::vector<FileStatus> list(const std::string& directory) override { return disk_->list(directory); }
  std::unique_ptr<ReadableFile> open(const std::string& path) override { return disk_->open(path); }
  std::unique_ptr<WritableFile> open_to_append(const std::string& path) override {
    return disk_->open_to_append(path);
  }
  bool create_directory(const std::string& path) override {
    return change("mkdir", path).create_directory(path);
  }
  void rename(const std::string& from, const std::string& to) override {
    change("move", to).rename(from, to);
  }
  bool remove(const std::string& path) override { return change("remove", path).remove(path); }
  void sync_directory(const std::string& directory) override { change("sync", directory); }
  std::unique_ptr<WritableFile> create(const std::string& path) override {
    return std::make_unique<File>(*this, path, change("create", path).create(path));
  }

 private:
  struct File final : WritableFile {
    File(BreakingDisk& owner, std::string name, std::unique_ptr<WritableFile> inner)
        : disk(owner), path(std::move(name)), file(std::move(inner)) {}
    void append(std::string_view bytes) override {
      disk.change("write", path);
      file->append(bytes);
    }
    void sync() override { disk.change("sync", path); }
    void close() override { file->close(); }

    BreakingDisk& disk;
    std::string path;
    std::unique_ptr<WritableFile> file;
  };

  FileSystem& change(std::string_view verb, const std::string& path) {
    if (changes_left-- == 0 || (has_failed && stays_broken)) {
      has_failed = true;
      throw Error(ErrorKind::io, "no space for " + path);
    }
    history.push_back(concat(verb, " ", file_name(path)));
    return *disk_;
  }

  std::shared_ptr<FileSystem> disk_ = local_file_system();
};

using Contents = std::map<std::string, std::string>;

struct Saving {
  TemporaryDirectory root;
  BreakingDisk disk;
  std::int64_t attempts = 0;
  int runs = 0;

  Saving() { set_log_level(LogLevel::error); }
  ~Saving() { set_log_level(LogLevel::warning); }

  detail::OutputPlan plan(SaveMode mode, int partitions, const std::string& identity = "job") {
    return {root / "out", {mode}, partitions, true, identity, concat(runs++)};
  }

  std::string attempt(const OutputCommitter& committer, int partition, const std::string& content) {
    PartFile part(disk, committer.staging(), partition, attempts++);
    part.append(content);
    part.finish();
    return part.commit();
  }

  /// Returns the partitions that it had to write.
  std::vector<int> save(SaveMode mode, int partitions, const std::string& content) {
    OutputCommitter committer(disk, plan(mode, partitions, content));
    auto missing = committer.missing_partitions();
    for (const int partition : missing)
      committer.accept(partition, attempt(committer, partition, concat(content, partition)));
    committer.publish();
    return missing;
  }

  /// False if the disk outlasted the save.
  bool save_breaking_at(int change, SaveMode mode, int partitions, const std::string& content,
                        bool& succeeded) {
    disk.changes_left = change;
    try {
      save(mode, partitions, content);
      succeeded = true;
    } catch (const Error&) {
      succeeded = false;
    }
    disk.changes_left = -1;
    return std::exchange(disk.has_failed, false);
  }

  /// All that the output holds, with no content for what is hidden.
  Contents output(bool with_temporary = true) const {
    Contents contents;
    for (const auto& name : root.entries("out")) {
      if (!with_temporary && name.starts_with("_temporary")) continue;
      contents[name] = name.starts_with("part") ? root.read("out/" + name) : "";
    }
    return contents;
  }

  static Contents finished(int partitions, const std::string& content) {
    Contents contents{{"_SUCCESS", ""}};
    for (int partition = 0; partition < partitions; ++partition) {
      contents[concat("part-0000", partition)] = concat(content, partition);
      contents[concat(".part-0000", partition, ".crc")];
    }
    return contents;
  }
};

TEST_CASE_FIXTURE(Saving, "a part is synced before it counts, and all are before _SUCCESS") {
  save(SaveMode::create, 1, "new");
  CHECK(output() == finished(1, "new"));
  auto at = disk.history.begin();
  for (const char* step : {"sync _part-00000.0", "sync .part-00000.0.crc", "move part-00000.0", "sync run-0",
                           "move part-00000", "sync out", "move _SUCCESS", "sync out", "remove _temporary"}) {
    at = std::find(at, disk.history.end(), step);
    REQUIRE_MESSAGE(at != disk.history.end(), std::string(step));
  }
}

TEST_CASE_FIXTURE(Saving, "only the reported attempt is published, whatever the others do and when") {
  OutputCommitter committer(disk, plan(SaveMode::create, 1));
  PartFile cut_off(disk, committer.staging(), 0, 100);
  PartFile very_late(disk, committer.staging(), 0, 101);
  cut_off.append("cut off");
  attempt(committer, 0, "committed, then died");
  committer.accept(0, attempt(committer, 0, "reported0"));
  cut_off.finish();
  cut_off.commit();
  committer.publish();
  very_late.finish();
  CHECK_THROWS_AS(very_late.commit(), Error);
  check_fails(ErrorKind::not_found, {"does not share"}, [&] { attempt(committer, 0, "later still"); });
  CHECK(output() == finished(1, "reported"));
}

TEST_CASE_FIXTURE(Saving, "a save that fails at any step leaves no directory") {
  bool succeeded = false;
  for (int change = 0; save_breaking_at(change, SaveMode::create, 2, "new", succeeded); ++change) {
    INFO("change ", change);
    if (succeeded) REQUIRE(output() == finished(2, "new"));
    REQUIRE(disk.remove(root / "out") == succeeded);
  }
  CHECK(runs > 20);
}

TEST_CASE_FIXTURE(Saving, "a replacement that fails at any step leaves the earlier output as it was") {
  bool succeeded = false;
  save(SaveMode::create, 3, "old");
  for (int change = 0; save_breaking_at(change, SaveMode::replace, 2, "new", succeeded); ++change) {
    INFO("change ", change);
    REQUIRE(output() == (succeeded ? finished(2, "new") : finished(3, "old")));
    if (succeeded) save(SaveMode::replace, 3, "old");
  }
  CHECK(output() == finished(2, "new"));
}

TEST_CASE_FIXTURE(
    Saving, "after a crash at any step of a replacement, one output is whole or the next save restores it") {
  disk.stays_broken = true;
  bool succeeded = false;
  int torn = 0;
  save(SaveMode::create, 3, "old");
  for (int change = 0; save_breaking_at(change, SaveMode::replace, 2, "new", succeeded); ++change) {
    INFO("change ", change);
    const auto left = output(false);
    const bool is_new = left == finished(2, "new");
    if (!left.contains("_SUCCESS")) {
      ++torn;
      REQUIRE(output().contains("_temporary"));
    } else {
      REQUIRE((is_new || left == finished(3, "old")));
    }
    { const OutputCommitter abandoned(disk, plan(SaveMode::replace, 1)); }
    REQUIRE(output() == (is_new ? finished(2, "new") : finished(3, "old")));
    save(SaveMode::replace, 3, "old");
  }
  CHECK(torn > 0);
}

TEST_CASE_FIXTURE(Saving, "after a crash at any step, resuming finishes the save") {
  disk.stays_broken = true;
  bool succeeded = false;
  std::map<std::size_t, int> written;
  for (int change = 0; save_breaking_at(change, SaveMode::create, 3, "new", succeeded); ++change) {
    INFO("change ", change);
    ++written[save(SaveMode::resume, 3, "new").size()];
    REQUIRE(output() == finished(3, "new"));
    disk.remove(root / "out");
  }
  CHECK(written.size() == 4);
}

TEST_CASE_FIXTURE(Saving, "resuming keeps the partitions of the same save only") {
  const auto commit_first = [&](const std::string& identity) {
    const OutputCommitter committer(disk, plan(SaveMode::resume, 2, identity));
    attempt(committer, 0, identity + "0");
  };
  commit_first("same");
  CHECK(save(SaveMode::resume, 2, "same") == std::vector{1});
  CHECK(save(SaveMode::resume, 2, "same").empty());
  CHECK(output() == finished(2, "same"));
  check_fails(ErrorKind::already_exists, {"finished output"}, [&] { save(SaveMode::resume, 3, "same"); });

  for (const std::string later : {"other", ""}) {
    disk.remove(root / "out");
    commit_first(later.empty() ? "" : "first");
    CHECK(save(SaveMode::resume, 2, later) == std::vector{0, 1});
  }
}

TEST_CASE_FIXTURE(Saving, "a file that is named almost like a part is not replaced") {
  for (const char* name : {"part-1", "part-1.csv", "part-2-outline.md", "part-00000.bak", "part-00000 (copy)",
                           "part-00000.csv.orig", "part-000001"}) {
    root.write(concat("out/", name), "mine");
    check_fails(ErrorKind::already_exists, {name}, [&] { save(SaveMode::replace, 1, "new"); });
    CHECK(output() == Contents{{name, "mine"}});
    disk.remove(root / "out");
  }
}

TEST_CASE_FIXTURE(Saving, "the parts of every format and compression are replaced") {
  for (const char* name : {"part-00001.gz", "part-00002.csv", "part-00003.jsonl.zst", "part-123456.csv.bz2"})
    root.write(concat("out/", name), "old");
  save(SaveMode::replace, 1, "new");
  CHECK(output() == finished(1, "new"));
}

TEST_CASE_FIXTURE(Saving, "what no save wrote is never replaced") {
  root.write("out/thesis.tex", "mine");
  root.write("out/part-00000", "old");
  const auto before = output();
  check_fails(ErrorKind::already_exists, {root / "out", "already exists"},
              [&] { save(SaveMode::create, 1, "new"); });
  check_fails(ErrorKind::already_exists, {"thesis.tex"}, [&] { save(SaveMode::replace, 1, "new"); });
  CHECK(output() == before);

  disk.remove(root / "out");
  root.write("out", "a file");
  check_fails(ErrorKind::already_exists, {"as a file"}, [&] { save(SaveMode::replace, 1, "new"); });
  CHECK(root.read("out") == "a file");
}

}  // namespace
}  // namespace iskra::test
