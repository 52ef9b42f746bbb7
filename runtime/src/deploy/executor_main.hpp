#pragma once

namespace iskra::detail {

/// Whether serve_if_executor() has been called, so that a copy of this program would become an executor
/// rather than another driver.
bool program_serves_as_executor() noexcept;

}  // namespace iskra::detail
