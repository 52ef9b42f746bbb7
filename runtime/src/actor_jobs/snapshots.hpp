#pragma once

#include <iskra/actor_jobs/actor_system.hpp>
#include <iskra/actors/loop.hpp>
#include <iskra/io/file_system.hpp>

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace iskra::actor_jobs {

/// Renames a unit's directory of snapshots to a name that no earlier owner knows, so that none of them can
/// save again, and returns it. On an object store it replaces a marker file instead. It blocks, and only the
/// driver may call it.
std::string claim_state(FileSystem& files, const std::string& checkpoints, const detail::ActorUnitId& unit,
                        int shards);

/// The snapshots in one claimed directory. Any thread may call it; the files are touched on `loop`, in the
/// order of the calls.
class SnapshotStore : public std::enable_shared_from_this<SnapshotStore> {
 public:
  SnapshotStore(std::shared_ptr<FileSystem> files, std::shared_ptr<Loop> loop, std::string directory)
      : files_(std::move(files)), loop_(std::move(loop)), directory_(std::move(directory)) {}

  Future<std::optional<detail::StateSnapshot>> load(std::string_view key);
  /// A snapshot that is still waiting is replaced, so a fast saver cannot build a queue.
  Future<void> save(std::string_view key, detail::StateSnapshot snapshot);
  /// Ready when all earlier saves have ended.
  Future<void> flush();

 private:
  struct Waiting {
    detail::StateSnapshot snapshot;
    std::vector<Promise<void>> savers;
    std::exception_ptr error;
  };

  std::optional<detail::StateSnapshot> read(const std::string& name);
  void write(const std::string& name, const detail::StateSnapshot& snapshot);
  void write_waiting();
  void require_ownership();
  std::string path_of(const std::string& name) const;

  const std::shared_ptr<FileSystem> files_;
  const std::shared_ptr<Loop> loop_;
  const std::string directory_;
  std::mutex mutex_;
  std::map<std::string, Waiting> waiting_;
  std::atomic<bool> has_unsynced_names_ = false;
};

}  // namespace iskra::actor_jobs
