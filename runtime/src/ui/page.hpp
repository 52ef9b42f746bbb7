#pragma once

#include <string>
#include <string_view>

// The one HTML document of the UI. It loads its data from the driver, unless a report has put them inside it.
namespace iskra::detail::ui {

/// Lets a page run its own script and style and nothing else. `may_fetch` opens its own origin to it.
std::string content_security_policy(bool may_fetch);

/// A document is this, any number of `embedded_resource`, and `page_end`.
std::string page_start(bool is_report);
std::string embedded_resource(std::string_view name, std::string_view json);
std::string page_end();

/// Asks for the token, with no script.
std::string token_page();

}  // namespace iskra::detail::ui
