#include "deploy/libraries.hpp"

#include <link.h>
#include <unistd.h>
#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>
#include <iskra/io/file_system.hpp>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "config/values.hpp"
#include "deploy/process.hpp"

namespace iskra::detail {
namespace {

template <class T>
bool read_struct(const ReadableFile& file, std::uint64_t offset, T& value) {
  return file.read_at(offset, {reinterpret_cast<char*>(&value), sizeof value}) == sizeof value;
}

std::string loader_of(const std::string& executable) {
  const std::unique_ptr<ReadableFile> file = local_file_system()->open(executable);
  ElfW(Ehdr) header{};
  if (!read_struct(*file, 0, header) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
      header.e_phentsize != sizeof(ElfW(Phdr))) {
    throw Error(
        ErrorKind::invalid_argument,
        concat(
            "cannot ship ", quote(executable),
            ": it is no executable of this machine. Name the program itself, not a script that starts it"));
  }
  ElfW(Phdr) segment{};
  for (std::size_t index = 0;
       index < header.e_phnum && read_struct(*file, header.e_phoff + index * sizeof segment, segment);
       ++index) {
    if (segment.p_type != PT_INTERP) continue;
    std::array<char, 4096> path{};
    file->read_at(segment.p_offset, {path.data(), std::min<std::size_t>(segment.p_filesz, path.size() - 1)});
    return path.data();
  }
  return {};
}

/// The loader lists what it would load, and runs none of it.
std::string list_libraries(const std::string& loader, const std::string& object) {
  PipeEnds output = make_pipe();
  Process process({.program = loader,
                   .argv = {loader, "--list", object},
                   .environment = {{"LD_PRELOAD", ""}},
                   .descriptors = {-1, output.writer.number(), output.writer.number()}});
  output.writer = {};
  std::string text;
  std::array<char, 4096> buffer{};
  for (ssize_t length = 0;
       (length = TEMP_FAILURE_RETRY(read(output.reader.number(), buffer.data(), buffer.size()))) > 0;) {
    text.append(buffer.data(), static_cast<std::size_t>(length));
  }
  if (text.find("error while loading") != text.npos || text.find("not found") != text.npos) {
    throw Error(ErrorKind::not_found, concat("cannot ship ", quote(object), ": ", one_line(trim(text))));
  }
  return text;
}

}  // namespace

NeededLibraries find_libraries(const std::string& executable, const std::vector<std::string>& further) {
  NeededLibraries needed{loader_of(executable), {}};
  if (needed.loader.empty()) return needed;
  std::vector<std::string> objects{executable};
  for (const std::string& library : further) {
    objects.push_back(local_file_system()->absolute(library));
    needed.paths.emplace(file_name(library), objects.back());
  }
  for (const std::string& object : objects) {
    // "libz.so.1 => /lib/libz.so.1 (0x00007f...)". The loader and the kernel's library have no arrow.
    for (const std::string& line : split_list(list_libraries(needed.loader, object), '\n')) {
      const std::size_t arrow = line.find(" => ");
      if (arrow == line.npos || line.starts_with('/')) continue;
      needed.paths.emplace(line.substr(0, arrow), line.substr(0, line.rfind(" (")).substr(arrow + 4));
    }
  }
  return needed;
}

bool is_part_of_libc(std::string_view name) {
  constexpr std::array<std::string_view, 11> parts{"libc.so",     "libm.so",    "libdl.so",  "libpthread.so",
                                                   "librt.so",    "libutil.so", "libanl.so", "libresolv.so",
                                                   "libnsl.so.1", "libmvec.so", "ld-linux"};
  return std::ranges::any_of(parts, [name](std::string_view part) { return name.starts_with(part); });
}

}  // namespace iskra::detail
