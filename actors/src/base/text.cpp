#include <iskra/base/text.hpp>

#include <fmt/core.h>

#include <boost/nowide/utf/utf.hpp>
#include <cstdint>

namespace iskra {
namespace {

/// The C1 controls, the line and paragraph separators, and what overrides the direction of writing.
bool steers_display(std::uint32_t code) {
  return (code >= 0x80 && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

}  // namespace

void detail::append_part(std::string& text, double number) { text += fmt::format("{}", number); }

void detail::append_part(std::string& text, Duration duration) {
  const auto nanoseconds = static_cast<double>(duration.count());
  const Duration size = std::chrono::abs(duration);
  if (size >= std::chrono::seconds(1) || size == Duration::zero()) {
    text += fmt::format("{:.9g} s", nanoseconds / 1e9);
  } else if (size >= std::chrono::milliseconds(1)) {
    text += fmt::format("{:.6g} ms", nanoseconds / 1e6);
  } else {
    text += fmt::format("{:.6g} us", nanoseconds / 1e3);
  }
}

std::string one_line(std::string_view text) {
  namespace utf = boost::nowide::utf;
  std::string line;
  line.reserve(text.size());
  while (!text.empty()) {
    const char* next = text.data();
    const utf::code_point code = utf::utf_traits<char>::decode(next, text.data() + text.size());
    const bool is_valid = code != utf::illegal && code != utf::incomplete;
    const std::size_t size = is_valid ? static_cast<std::size_t>(next - text.data()) : 1;
    if (code == '\n') {
      line += "\\n";
    } else if (code == '\t') {
      line += "\\t";
    } else if (!is_valid || code < 0x20 || code == 0x7f) {
      line += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    } else if (steers_display(code)) {
      line += fmt::format("\\u{:04x}", code);
    } else {
      line += text.substr(0, size);
    }
    text.remove_prefix(size);
  }
  return line;
}

std::string error_text(const std::exception_ptr& error) {
  if (!error) return "no error";
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& exception) {
    return exception.what();
  } catch (const std::string& text) {
    return text;
  } catch (const char* text) {
    return text;
  } catch (...) {
    return "an exception that is not a std::exception";
  }
}

}  // namespace iskra
