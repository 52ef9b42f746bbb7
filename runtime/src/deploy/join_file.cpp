#include "deploy/join_file.hpp"

#include <fcntl.h>
#include <unistd.h>
#include <iskra/base/log.hpp>
#include <iskra/io/file_system.hpp>

#include "config/values.hpp"
#include "deploy/role.hpp"
#include "deploy/shipment.hpp"

namespace iskra::detail {

JoinFile::JoinFile(const LauncherContext& driver)
    : path_(local_file_system()->absolute(driver.conf.get("spark.iskra.joinFile"))),
      text_(LocalShipment(driver.conf, {.arguments = own_role().arguments}).executor_launch_file(driver)) {
  const std::shared_ptr<FileSystem> files = local_file_system();
  const std::string partial = concat(path_, ".", getpid());
  try {
    if (const Descriptor earlier{open(path_.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)}) {
      read_launch_file(earlier.number(), "that is there already");
    }
    // Whoever waits for the name finds the whole file.
    const std::unique_ptr<WritableFile> file = files->create_private(partial);
    file->append(text_);
    file->close();
    files->rename(partial, path_);
  } catch (const Error& error) {
    unlink(partial.c_str());
    throw Error(error.kind(),
                concat("cannot write spark.iskra.joinFile, ", quote(path_), ": ", error.what()));
  }
  log_info("executors can join ", driver.driver.to_string(), " with ", launch_file_variable, "=", path_);
}

JoinFile::~JoinFile() {
  try {
    if (local_file_system()->read_file(path_) == text_) unlink(path_.c_str());
  } catch (const Error& error) {
    log_debug("the join file is gone already: ", error.what());
  }
}

}  // namespace iskra::detail
