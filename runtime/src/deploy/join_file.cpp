#include "deploy/join_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>
#include <iskra/base/log.hpp>
#include <iskra/io/file_system.hpp>

#include <cerrno>
#include <thread>

#include "config/values.hpp"
#include "deploy/role.hpp"
#include "deploy/shipment.hpp"

namespace iskra::detail {
namespace {

// NFS locks only what is open for writing.
Descriptor open_join_file(const std::string& path) {
  return Descriptor(open(path.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC));
}

void check_replaceable(const std::string& path) {
  const Descriptor earlier = open_join_file(path);
  if (!earlier && errno == ENOENT) return;
  if (!earlier) throw_system_error("cannot open what is there already");
  read_launch_file(earlier.number(), "that is there already");
  // The sweeper of a driver that was just killed needs a moment.
  for (int tries = 0; flock(earlier.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; ++tries) {
    if (tries == 100) throw Error(ErrorKind::already_exists, "it is that of a driver that still runs");
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

}  // namespace

JoinFile::JoinFile(const LauncherContext& driver)
    : path_(local_file_system()->absolute(driver.conf.get("spark.iskra.joinFile"))),
      text_(LocalShipment(driver.conf, {.arguments = own_role().arguments}).executor_launch_file(driver)) {
  const std::shared_ptr<FileSystem> files = local_file_system();
  const std::string partial = concat(path_, ".", getpid());
  try {
    check_replaceable(path_);
    // Whoever waits for the name finds the whole file.
    const std::unique_ptr<WritableFile> file = files->create_private(partial);
    file->append(text_);
    file->close();
    hold_ = open_join_file(partial);
    flock(hold_.number(), LOCK_SH | LOCK_NB);
    sweeper_.emplace(path_, hold_.number());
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
