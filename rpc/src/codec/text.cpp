#include <iskra/codec/text.hpp>

#include <fmt/core.h>

namespace iskra::detail {
namespace {

constexpr std::size_t max_text_bytes = 200;
constexpr std::size_t max_elements = 16;

}  // namespace

void print_number(std::string& out, std::int64_t number) { out += std::to_string(number); }
void print_number(std::string& out, std::uint64_t number) { out += std::to_string(number); }
void print_number(std::string& out, float number) { out += fmt::format("{}", number); }
void print_number(std::string& out, double number) { out += fmt::format("{}", number); }
void print_size(std::string& out, std::size_t bytes) { out += fmt::format("<{} bytes>", bytes); }
void print_seconds(std::string& out, double seconds) { out += fmt::format("{}s", seconds); }

void print_quoted(std::string& out, std::string_view text) {
  out += fmt::format("{:?}", text.substr(0, max_text_bytes));
  if (text.size() > max_text_bytes) out += fmt::format("... {} more", text.size() - max_text_bytes);
}

bool print_separator(std::string& out, std::size_t index, std::size_t count) {
  if (index > 0) out += ", ";
  if (index < max_elements) return true;
  out += fmt::format("... {} more", count - index);
  return false;
}

}  // namespace iskra::detail
