#include "status/json_writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/nowide/utf/utf.hpp>
#include <cmath>

namespace iskra::detail::status {

std::string valid_utf8(std::string_view text) {
  namespace utf = boost::nowide::utf;
  std::string valid;
  for (const char *at = text.data(), *end = at + text.size(); at != end;) {
    const char* next = at;
    const utf::code_point code = utf::utf_traits<char>::decode(next, end);
    if (code == utf::illegal || code == utf::incomplete) {
      valid += "\uFFFD";
      ++at;
    } else {
      valid.append(at, next);
      at = next;
    }
  }
  return valid;
}

JsonWriter& JsonWriter::key(std::string_view name) {
  separate();
  text(name);
  out_ += ':';
  return *this;
}

JsonWriter& JsonWriter::raw(std::string_view json) {
  separate();
  out_ += json;
  return *this;
}

void JsonWriter::separate() {
  if (out_.empty()) return;
  const char last = out_.back();
  if (last != '{' && last != '[' && last != ':' && last != ',' && last != '\n') out_ += ',';
}

void JsonWriter::text(std::string_view content) {
  const auto is_plain = [](char each) { return each >= ' ' && each <= '~' && each != '"' && each != '\\'; };
  out_ += '"';
  if (std::ranges::all_of(content, is_plain)) {
    out_ += content;
  } else {
    for (const char each : valid_utf8(content)) {
      const auto byte = static_cast<unsigned char>(each);
      if (each == '\n') {
        out_ += "\\n";
      } else if (byte < 0x20 || byte == 0x7f) {
        out_ += fmt::format("\\u{:04x}", byte);
      } else {
        if (each == '"' || each == '\\') out_ += '\\';
        out_ += each;
      }
    }
  }
  out_ += '"';
}

void JsonWriter::integer(std::int64_t number) {
  const fmt::format_int digits(number);
  out_.append(digits.data(), digits.size());
}

void JsonWriter::real(double number) { out_ += fmt::format("{:#}", std::isfinite(number) ? number : 0.0); }

}  // namespace iskra::detail::status
