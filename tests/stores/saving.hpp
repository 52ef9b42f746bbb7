#pragma once

#include <iskra/base/text.hpp>
#include <iskra/io/output_committer.hpp>

#include <cstdint>
#include <memory>

#include "stores/stores.hpp"

namespace iskra::test {

/// Plays the driver and the tasks of saves to the store's "out".
class ManualSave {
 public:
  explicit ManualSave(Store& store) : store_(store) { set_log_level(LogLevel::error); }
  ManualSave(const ManualSave&) = delete;
  ManualSave& operator=(const ManualSave&) = delete;
  ~ManualSave() { set_log_level(LogLevel::warning); }

  detail::OutputPlan plan(SaveMode mode, int partitions, const std::string& identity = "job") const {
    return {store_ / "out", {mode}, partitions, false, identity, "same-id"};
  }

  /// An attempt that has written all, and not committed.
  std::unique_ptr<detail::PartFile> attempt(const detail::OutputStaging& staging, int partition,
                                            const std::string& content) {
    auto part = std::make_unique<detail::PartFile>(*store_.files, staging, partition, attempts_++);
    part->append(content);
    part->finish();
    return part;
  }

  /// Each part holds `content` and its number. Returns the partitions that it had to write.
  std::vector<int> save(SaveMode mode, int partitions, const std::string& content) {
    detail::OutputCommitter committer(*store_.files, plan(mode, partitions, content));
    auto missing = committer.missing_partitions();
    for (const int partition : missing) {
      committer.accept(partition,
                       attempt(committer.staging(), partition, concat(content, partition))->commit());
    }
    committer.publish();
    return missing;
  }

  /// The content of each part, and the name of all else.
  Strings output() const {
    Strings found = store_.names("out");
    for (auto& name : found) {
      if (name.starts_with("part-")) name = store_.files->read_file(store_ / join_path("out", name));
    }
    return found;
  }

 private:
  Store& store_;
  std::int64_t attempts_ = 0;
};

}  // namespace iskra::test
