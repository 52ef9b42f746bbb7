#include <iskra/rdd/function.hpp>

#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>
#include <iskra/rdd/function_table.hpp>

#include <sys/mman.h>
#include <unistd.h>

#include <vector>

namespace iskra::detail {
namespace {

struct TableEntry {
  AnyFunction function;
  const char* signature;
};

/// Written only before main. Entry 0 stays empty, for an id that is read before it is assigned.
std::vector<TableEntry>& table() {
  static auto* entries = new std::vector<TableEntry>(1);
  return *entries;
}

bool is_mapped(std::uintptr_t address) {
  // Below this lie everyday numbers, and the address sanitizer's shadow, but no stack and no usual heap.
  constexpr std::uintptr_t lowest = std::uintptr_t{1} << 45;
  constexpr std::uintptr_t highest = std::uintptr_t{1} << 48;
  if (address < lowest || address >= highest) return false;
  const auto page = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
  unsigned char is_resident = 0;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return mincore(reinterpret_cast<void*>(address / page * page), 1, &is_resident) == 0;
}

}  // namespace

FunctionId register_function(AnyFunction function, const char* signature) {
  table().push_back({function, signature});
  return static_cast<FunctionId>(table().size() - 1);
}

AnyFunction find_function(FunctionId id, const char* signature) {
  if (id >= table().size() || table()[id].signature != signature) {
    throw Error(ErrorKind::corrupt, concat("this program has no function ", id, " of the kind asked for"));
  }
  return table()[id].function;
}

void refuse_addresses(const unsigned char* closure, std::size_t size) {
  for (std::size_t offset = 0; offset + sizeof(std::uintptr_t) <= size; offset += sizeof(std::uintptr_t)) {
    std::uintptr_t word = 0;
    std::memcpy(&word, closure + offset, sizeof word);
    if (is_mapped(word)) {
      throw Error(ErrorKind::invalid_argument,
                  "a function captures an address, which means nothing to an executor: capture only numbers "
                  "and plain structs, and pass the rest as extra arguments");
    }
  }
}

}  // namespace iskra::detail
