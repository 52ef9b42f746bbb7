#include <iskra/base/text.hpp>

#include <fmt/core.h>

namespace iskra {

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
  std::string line;
  line.reserve(text.size());
  for (const char character : text) {
    const auto byte = static_cast<unsigned char>(character);
    if (character == '\n') {
      line += "\\n";
    } else if (character == '\t') {
      line += "\\t";
    } else if (byte < 0x20 || byte == 0x7f) {
      line += fmt::format("\\x{:02x}", byte);
    } else {
      line += character;
    }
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
