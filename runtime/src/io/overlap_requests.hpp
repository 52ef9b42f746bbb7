#pragma once

#include <cstddef>
#include <functional>

namespace iskra::detail {

/// Calls `request` with each number below `count`, on several threads, so that their round trips to a remote
/// store overlap. After a failure it starts no more, waits for those under way, and throws the first error.
/// Unless `is_remote`, all calls are made on this thread, in order.
void overlap_requests(std::size_t count, const std::function<void(std::size_t)>& request,
                      bool is_remote = true);

}  // namespace iskra::detail
