#pragma once

#include <cstdint>
#include <string_view>

// The line on stderr that the progress bar draws over and over, and that log lines must not run into. Any
// thread may call these.
namespace iskra::detail {

/// Whether stderr is a terminal that can erase a line.
bool stderr_is_terminal() noexcept;

/// Take one before finding out what to draw.
std::uint64_t status_line_ticket() noexcept;

/// Does nothing if the line has been cleared since `ticket` was taken, for then `text` may be out of date.
void draw_status_line(std::string_view text, std::uint64_t ticket);

/// Writes nothing unless the line is showing.
void clear_status_line();

}  // namespace iskra::detail
