#include "status/ui_announcement.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <iskra/base/text.hpp>
#include <iskra/io/file_system.hpp>

#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <optional>

namespace iskra::detail::status {
namespace {

/// The path of stderr, if that is a file that any user can reach and read.
std::optional<std::string> public_stderr() {
  struct stat facts {};
  if (::fstat(STDERR_FILENO, &facts) != 0 || !S_ISREG(facts.st_mode) || (facts.st_mode & S_IROTH) == 0)
    return std::nullopt;
  std::array<char, PATH_MAX> path{};
  if (::realpath("/proc/self/fd/2", path.data()) == nullptr) return std::nullopt;
  for (std::string above = path.data(); above != "/";) {
    above = std::string(parent_path(above));
    if (::stat(above.c_str(), &facts) == 0 && (facts.st_mode & S_IXOTH) == 0) return std::nullopt;
  }
  return path.data();
}

}  // namespace

UiAnnouncement::UiAnnouncement(const std::string& address, const std::string& public_address) {
  std::string text = address;
  if (const std::optional<std::string> log = public_stderr()) {
    std::string path = *log + ".ui-XXXXXX";
    text = public_address + " ; since every user can read this file, its token ";
    if (const int file = ::mkostemp(path.data(), O_CLOEXEC); file >= 0) {
      private_file_ = path;
      ::dprintf(file, "%s\n", address.c_str());
      ::close(file);
      text += "is in " + path;
    } else {
      text += "is not shown: choose one with spark.iskra.ui.token";
    }
  }
  std::fputs(concat("The UI is at ", one_line(text), '\n').c_str(), stderr);
}

UiAnnouncement::~UiAnnouncement() {
  if (!private_file_.empty()) ::unlink(private_file_.c_str());
}

}  // namespace iskra::detail::status
