#include <iskra/base/error.hpp>
#include <iskra/rpc/settings.hpp>

#include <fmt/format.h>
#include <link.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <span>

namespace iskra {
namespace {

std::string to_hex(std::span<const unsigned char> bytes) {
  return fmt::format("{:02x}", fmt::join(bytes.begin(), bytes.end(), ""));
}

std::string find_build_id(std::span<const unsigned char> notes, std::size_t alignment) {
  const auto aligned = [&](std::size_t offset) { return (offset + alignment - 1) / alignment * alignment; };
  for (std::size_t at = 0; at + sizeof(ElfW(Nhdr)) <= notes.size();) {
    ElfW(Nhdr) note;
    std::memcpy(&note, &notes[at], sizeof note);
    const std::size_t name = at + sizeof note;
    const std::size_t content = aligned(name + note.n_namesz);
    if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
        std::memcmp(&notes[name], ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0) {
      return to_hex(notes.subspan(content, note.n_descsz));
    }
    at = aligned(content + note.n_descsz);
  }
  return {};
}

std::string read_build_id() {
  std::string id;
  const auto visit = [](dl_phdr_info* object, std::size_t /*size*/, void* result) {
    auto& found = *static_cast<std::string*>(result);
    for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
      if (segment.p_type != PT_NOTE || !found.empty()) continue;
      // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers.
      const auto* notes = reinterpret_cast<const unsigned char*>(object->dlpi_addr + segment.p_vaddr);
      found = find_build_id({notes, segment.p_memsz}, segment.p_align == 8 ? 8 : 4);
    }
    return 1;  // The first object is the executable.
  };
  dl_iterate_phdr(visit, &id);
  if (id.empty()) {
    throw Error(ErrorKind::invalid_argument, "this executable has no build id: link it with -Wl,--build-id");
  }
  return id;
}

}  // namespace

std::string generate_key() {
  std::array<unsigned char, 32> bytes{};
  if (getentropy(bytes.data(), bytes.size()) != 0) {
    throw Error(ErrorKind::io, "the system gave no random bytes for a key");
  }
  return to_hex(bytes);
}

const std::string& this_build_id() {
  static const std::string id = read_build_id();
  return id;
}

}  // namespace iskra
