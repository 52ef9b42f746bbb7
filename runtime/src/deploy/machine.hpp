#pragma once

#include <cstdint>

namespace iskra::detail {

/// The cores that this process may use, given its affinity and its cgroups' quotas.
int usable_cores();

/// The machine's memory, or the lowest limit among this process's cgroups.
std::uint64_t usable_memory_bytes();

}  // namespace iskra::detail
