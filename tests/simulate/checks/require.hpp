#pragma once

#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>

namespace simulate {

/// `check` names the property, and the details follow it on a line of their own. Shrinking keeps to failures
/// with the same first line.
template <class... Details>
void require(bool holds, const char* check, const Details&... details) {
  if (!holds) throw iskra::Error(iskra::ErrorKind::check_failed, iskra::concat(check, "\n  ", details...));
}

}  // namespace simulate
