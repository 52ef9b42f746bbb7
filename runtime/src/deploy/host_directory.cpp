#include "deploy/host_directory.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <iskra/actors/this_thread.hpp>
#include <iskra/base/error.hpp>
#include <iskra/base/log.hpp>

#include <cerrno>

#include "config/values.hpp"
#include "deploy/addresses.hpp"

// Each user holds a shared lock on the directory, and whoever writes holds a sole one on its entries. The
// kernel frees the locks of a process that dies.
namespace iskra::detail {
namespace {

Descriptor open_locked(const std::string& directory, int kind) {
  Descriptor opened(open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (!opened && errno == ENOENT) return opened;
  struct stat facts {};
  if (!opened || fstat(opened.number(), &facts) != 0) throw_system_error("cannot open " + quote(directory));
  if (facts.st_uid != geteuid())
    throw Error(ErrorKind::refused, quote(directory) + " belongs to another user");
  if (TEMP_FAILURE_RETRY(flock(opened.number(), kind)) != 0) {
    throw_system_error(
        concat("cannot lock ", quote(directory), ", so spark.local.dir must name a local disk"));
  }
  return opened;
}

}  // namespace

// Hosts may share a disk, but not their locks on it, so the name has the host's.
HostDirectory::HostDirectory(std::shared_ptr<FileSystem> files, const std::string& stem)
    : files_(std::move(files)),
      path_(this_thread::is_simulated() ? stem : concat(stem, "-", own_host_name())) {
  for (int attempt = 0; !try_to_hold(); ++attempt) {
    if (attempt == 100) throw Error(ErrorKind::io, quote(path_) + " keeps being removed");
  }
  sweeper_.emplace(path_, hold_.number());
  files_->create_directory(entries());
}

/// False if its last user removed it just then.
bool HostDirectory::try_to_hold() {
  files_->create_private_directory(path_);
  if (this_thread::is_simulated()) return true;
  hold_ = open_locked(path_, LOCK_SH);
  struct stat held {};
  struct stat named {};
  return hold_ && fstat(hold_.number(), &held) == 0 && stat(path_.c_str(), &named) == 0 &&
         held.st_ino == named.st_ino;
}

HostDirectory::~HostDirectory() {
  // A failed attempt gives up the shared lock too, so of several that end at once, one succeeds.
  if (hold_ && flock(hold_.number(), LOCK_EX | LOCK_NB) != 0) return;
  try {
    files_->remove(path_);
  } catch (...) {
    log_warning("the application's files remain: ", error_text(std::current_exception()));
  }
}

std::string HostDirectory::entries() const { return join_path(path_, "files"); }

std::string HostDirectory::provide(const std::string& name,
                                   const std::function<void(const std::string&)>& make) {
  const Descriptor turn = hold_ ? open_locked(entries(), LOCK_EX) : Descriptor();
  std::string path = join_path(entries(), name);
  if (files_->status(path)) return path;
  const std::string partial = join_path(path_, "partial");
  files_->remove(partial);
  make(partial);
  files_->rename(partial, path);
  return path;
}

}  // namespace iskra::detail
