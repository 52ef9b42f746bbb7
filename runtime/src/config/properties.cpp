#include <fmt/format.h>
#include <iskra/base/error.hpp>
#include <iskra/config/properties.hpp>

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <charconv>

#include "config/values.hpp"

namespace iskra {
namespace {

constexpr std::string_view blanks = " \t\f";

std::string_view skip_blanks(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(blanks), text.size()));
}

bool ends_in_escape(std::string_view text) {
  return (text.size() - (text.find_last_not_of('\\') + 1)) % 2 == 1;
}

std::string from_utf16(const std::u16string& units) { return boost::locale::conv::utf_to_utf<char>(units); }

std::string without_byte_order_mark(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) return std::string(text.substr(3));
  const bool little_endian = text.starts_with("\xFF\xFE");
  if (!little_endian && !text.starts_with("\xFE\xFF")) return std::string(text);
  std::u16string units;
  for (std::size_t at = 2; at + 1 < text.size(); at += 2) {
    const auto first = static_cast<unsigned char>(text[at]);
    const auto second = static_cast<unsigned char>(text[at + 1]);
    units += static_cast<char16_t>(little_endian ? second << 8 | first : first << 8 | second);
  }
  return from_utf16(units);
}

class PropertiesParser {
 public:
  PropertiesParser(std::string_view text, std::string_view source) : rest_(text), source_(source) {}

  Conf::Entries parse() {
    Conf::Entries entries;
    while (!rest_.empty()) {
      const std::string line = next_logical_line();
      if (!line.empty()) add_entry(entries, line);
    }
    return entries;
  }

 private:
  std::string_view next_line() {
    const std::size_t length = std::min(rest_.find_first_of("\r\n"), rest_.size());
    const std::string_view line = rest_.substr(0, length);
    rest_.remove_prefix(length);
    rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<std::size_t>(rest_.size(), 1));
    ++line_number_;
    return skip_blanks(line);
  }

  std::string next_logical_line() {
    std::string_view part = next_line();
    if (part.starts_with('#') || part.starts_with('!')) return {};
    std::string line;
    for (; ends_in_escape(part); part = next_line()) line += part.substr(0, part.size() - 1);
    return line += part;
  }

  void add_entry(Conf::Entries& entries, std::string_view line) const {
    std::size_t key_end = 0;
    while (key_end < line.size() && std::string_view(" \t\f=:").find(line[key_end]) == line.npos) {
      key_end += line[key_end] == '\\' ? 2U : 1U;
    }
    std::string_view value = skip_blanks(line.substr(key_end));
    if (value.starts_with('=') || value.starts_with(':')) value = skip_blanks(value.substr(1));
    std::size_t value_end = value.find_last_not_of(blanks) + 1;
    if (ends_in_escape(value.substr(0, value_end))) ++value_end;
    entries[unescape(line.substr(0, key_end))] = unescape(value.substr(0, value_end));
  }

  std::string unescape(std::string_view text) const {
    std::string plain;
    while (!text.empty()) {
      if (text.starts_with("\\u")) {
        plain += take_unicode_escapes(text);
      } else if (text.starts_with('\\')) {
        const std::size_t control = std::string_view("tnrf").find(text[1]);
        plain += control == text.npos ? text[1] : "\t\n\r\f"[control];
        text.remove_prefix(2);
      } else {
        plain += text.front();
        text.remove_prefix(1);
      }
    }
    return plain;
  }

  // A whole run at once, since one character may take two escapes.
  std::string take_unicode_escapes(std::string_view& text) const {
    std::u16string units;
    for (; text.starts_with("\\u"); text.remove_prefix(6)) {
      const std::string_view digits = text.substr(2, 4);
      unsigned unit = 0;
      if (std::from_chars(digits.data(), digits.data() + digits.size(), unit, 16).ptr - digits.data() != 4) {
        throw Error(ErrorKind::invalid_argument,
                    fmt::format("{}, line {}: \\u needs four hexadecimal digits, not {}; write \\\\ for a "
                                "backslash",
                                source_, line_number_, detail::quote(digits)));
      }
      units += static_cast<char16_t>(unit);
    }
    return from_utf16(units);
  }

  std::string_view rest_;
  std::string_view source_;
  int line_number_ = 0;
};

void append_escaped(std::string& out, std::string_view text) {
  for (const char letter : text) {
    if (static_cast<unsigned char>(letter) < ' ') {
      out += fmt::format("\\u{:04x}", static_cast<int>(letter));
      continue;
    }
    if (std::string_view(" \\=:#!").find(letter) != text.npos) out += '\\';
    out += letter;
  }
}

}  // namespace

Conf::Entries parse_properties(std::string_view text, std::string_view source) {
  if (text.size() > max_properties_bytes) {
    throw Error(ErrorKind::limit,
                fmt::format("{} is larger than the 1 MiB that a file of settings may be", source));
  }
  return PropertiesParser(without_byte_order_mark(text), source).parse();
}

std::string format_properties(const Conf::Entries& entries) {
  // The blank first line keeps a key from being taken for a byte order mark.
  std::string text = "\n";
  for (const auto& [key, value] : entries) {
    append_escaped(text, key);
    text += '=';
    append_escaped(text, value);
    text += '\n';
  }
  return text;
}

}  // namespace iskra
