#include <iskra/codec/text.hpp>

#include <fmt/compile.h>
#include <fmt/format.h>

#include <array>

namespace iskra::detail {
namespace {

constexpr std::size_t max_text_bytes = 200;
constexpr std::size_t max_elements = 16;

template <class Number>
void append_shortest(std::string& out, Number number) {
  std::array<char, 32> digits{};
  const char* end = fmt::format_to(digits.data(), FMT_COMPILE("{}"), number);
  out.append(digits.data(), static_cast<std::size_t>(end - digits.data()));
}

}  // namespace

void print_number(std::string& out, std::int64_t number) { append_shortest(out, number); }
void print_number(std::string& out, std::uint64_t number) { append_shortest(out, number); }
void print_number(std::string& out, float number) { append_shortest(out, number); }
void print_number(std::string& out, double number) { append_shortest(out, number); }
void print_size(std::string& out, std::size_t bytes) { out += fmt::format("<{} bytes>", bytes); }
void print_seconds(std::string& out, double seconds) { out += fmt::format("{}s", seconds); }

// fmt's "{:?}" misprints bytes that are not UTF-8, and strings here often hold those.
void print_quoted(std::string& out, std::string_view text) {
  out += '"';
  for (const char letter : text.substr(0, max_text_bytes)) {
    const auto byte = static_cast<unsigned char>(letter);
    if (letter == '"' || letter == '\\') out += '\\';
    if (byte >= 0x20 && byte < 0x7f) {
      out += letter;
    } else {
      out += letter == '\n' ? "\\n" : fmt::format("\\x{:02x}", byte);
    }
  }
  out += '"';
  if (text.size() > max_text_bytes) out += fmt::format("... {} more", text.size() - max_text_bytes);
}

bool print_separator(std::string& out, std::size_t index, std::size_t count) {
  if (index > 0) out += ", ";
  if (index < max_elements) return true;
  out += fmt::format("... {} more", count - index);
  return false;
}

}  // namespace iskra::detail
