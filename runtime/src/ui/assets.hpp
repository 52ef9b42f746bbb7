#pragma once

#include <string_view>

// The build generates these from runtime/ui. Each is the whole content of a comment, a <style> or a <script>.
namespace iskra::detail::ui {

std::string_view page_licences();
std::string_view page_style();
std::string_view page_libraries();
std::string_view page_script();

}  // namespace iskra::detail::ui
