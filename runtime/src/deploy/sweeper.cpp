#include "deploy/sweeper.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>
#include <iskra/actors/this_thread.hpp>
#include <iskra/base/error.hpp>
#include <iskra/base/log.hpp>
#include <iskra/io/file_system.hpp>

#include <cerrno>

#include "deploy/role.hpp"

namespace iskra::detail {
namespace {

constexpr const char* sweeping_script =
    R"(trap '' HUP INT TERM; cd /; read -r line; )"
    R"(command -p flock -n 3 && [ "$1" -ef /proc/self/fd/3 ] && command -p rm -rf "$1")";

Descriptor open_to_lock(const std::string& path) {
  return Descriptor(open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
}

}  // namespace

Sweeper::Sweeper(const std::string& path, int held) {
  if (this_thread::is_simulated() || own_role().owns_directory) return;
  const Descriptor opened = held < 0 ? open_to_lock(path) : Descriptor();
  if (opened) held = opened.number();
  if (held < 0) return;
  try {
    // Whoever reads this process's output must not wait for the shell.
    const Descriptor nowhere(open("/dev/null", O_WRONLY | O_CLOEXEC));
    PipeEnds pipe = make_pipe();
    shell_.emplace(
        ProcessOptions{.program = "/bin/sh",
                       .argv = {"sh", "-c", sweeping_script, "iskra-sweeper", path},
                       .descriptors = {pipe.reader.number(), nowhere.number(), nowhere.number(), held},
                       .orphan_signal = 0});
    lifeline_ = std::move(pipe.writer);
  } catch (const Error& error) {
    log_info(path, " will remain if this process is killed: ", error.what());
  }
}

void remove_left_over(const std::string& path) {
  const Descriptor turn = open_to_lock(path);
  if (turn) TEMP_FAILURE_RETRY(flock(turn.number(), LOCK_EX));
  local_file_system()->remove(path);
}

}  // namespace iskra::detail
