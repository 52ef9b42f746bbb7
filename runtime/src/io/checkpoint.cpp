#include "iskra/io/checkpoint.hpp"

#include <exception>
#include <utility>

#include "iskra/base/error.hpp"
#include "iskra/base/log.hpp"
#include "iskra/config/conf.hpp"
#include "iskra/io/file_system.hpp"

namespace iskra::detail {
namespace {

/// Removes a checkpoint once no RDD and no job can read it.
class CheckpointFiles {
 public:
  CheckpointFiles(std::shared_ptr<Driver> driver, std::string directory)
      : driver_(std::move(driver)), directory_(std::move(directory)) {}
  CheckpointFiles(const CheckpointFiles&) = delete;
  CheckpointFiles& operator=(const CheckpointFiles&) = delete;

  ~CheckpointFiles() {
    try {
      driver_->files().remove(directory_);
    } catch (const std::exception& error) {
      log_warning("a checkpoint stays behind: ", error.what());
    }
  }

 private:
  std::shared_ptr<Driver> driver_;
  std::string directory_;
};

void write_checkpoint(const NodePtr& rdd, const std::string& root, const CheckpointFormat& format,
                      CallSite call_site) {
  const auto& driver = rdd->driver();
  FileSystem& files = driver->files();
  // Applications may share the root, and even a seed.
  files.create_directories(root);
  auto directory = join_path(root, concat("rdd-", rdd->id(), "-", driver->random_seed()));
  for (int taken = 1; !files.create_directory(directory); ++taken) {
    directory = join_path(root, concat("rdd-", rdd->id(), "-", driver->random_seed(), "-", taken));
  }
  std::shared_ptr<const void> owner;
  if (driver->conf().get_bool("spark.cleaner.referenceTracking.cleanCheckpoints")) {
    owner = std::make_shared<const CheckpointFiles>(driver, directory);
  }
  format.save(rdd, directory, {SaveMode::replace}, "checkpoint", call_site);
  auto parts = list_object_files(files, directory, format.fingerprint);
  parts.resize(static_cast<std::size_t>(rdd->partitions()));
  rdd->replace_with(*format.read(driver, "checkpoint", std::move(parts), std::move(owner)));
}

}  // namespace

void mark_checkpoint(const NodePtr& rdd, CheckpointFormat format, CallSite call_site) {
  Driver& driver = *rdd->driver();
  auto root = driver.checkpoint_directory();
  if (!root) root = driver.conf().find("spark.checkpoint.dir");
  if (!root) {
    throw Error(ErrorKind::invalid_argument,
                "checkpoint() needs a directory: call set_checkpoint_dir on the context, or set "
                "spark.checkpoint.dir");
  }
  if (rdd->is_checkpointed()) return;
  rdd->checkpoint_after_action([root = driver.files().resolve(*root), format, call_site](const NodePtr& due) {
    write_checkpoint(due, root, format, call_site);
  });
}

}  // namespace iskra::detail
