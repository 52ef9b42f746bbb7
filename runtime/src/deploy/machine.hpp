#pragma once

#include <iskra/scheduler/ids.hpp>

#include <cstdint>
#include <optional>
#include <string>

namespace iskra::detail {

/// The cores that this process may use, given its affinity and its cgroups' quotas.
int usable_cores();

/// The machine's memory, or the lowest limit among this process's cgroups.
std::uint64_t usable_memory_bytes();

/// What the cluster has `given` as the log, else "HOST:PATH" for those of stdout and stderr that go to a
/// file.
Properties own_logs(const std::string& host, const std::optional<std::string>& given);

}  // namespace iskra::detail
