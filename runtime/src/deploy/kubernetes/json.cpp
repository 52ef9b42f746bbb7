#include "deploy/kubernetes/json.hpp"

#include <openssl/evp.h>
#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>

#include <algorithm>
#include <cctype>
#include <ctime>

namespace iskra::detail::kubernetes {

const json::value& value_at(const json::value& root, std::string_view pointer) {
  static const json::value nothing;
  json::error_code error;
  const json::value* found = root.find_pointer(pointer, error);
  return found ? *found : nothing;
}

std::string text_at(const json::value& root, std::string_view pointer) {
  const json::string* text = value_at(root, pointer).if_string();
  return text ? std::string(text->data(), text->size()) : std::string();
}

const json::array& list_at(const json::value& root, std::string_view pointer) {
  static const json::array empty;
  const json::array* list = value_at(root, pointer).if_array();
  return list ? *list : empty;
}

const json::value& item_named(const json::array& list, std::string_view name) {
  static const json::value nothing;
  for (const json::value& item : list) {
    if (text_at(item, "/name") == name) return item;
  }
  return nothing;
}

json::object& object_in(json::object& parent, std::string_view key) {
  json::value& member = parent[key];
  if (member.is_null()) member.emplace_object();
  if (!member.is_object()) throw Error(ErrorKind::invalid_argument, concat('`', key, "` must be a map"));
  return member.get_object();
}

json::array& list_in(json::object& parent, std::string_view key) {
  json::value& member = parent[key];
  if (member.is_null()) member.emplace_array();
  if (!member.is_array()) throw Error(ErrorKind::invalid_argument, concat('`', key, "` must be a list"));
  return member.get_array();
}

json::value parse_json(std::string_view text, std::string_view source) {
  json::parse_options options;
  options.max_depth = 128;
  json::error_code error;
  json::value parsed = json::parse(text, error, {}, options);
  if (error) throw Error(ErrorKind::corrupt, concat(source, " is not JSON: ", error.message()));
  return parsed;
}

std::string to_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                  reinterpret_cast<const unsigned char*>(bytes.data()), static_cast<int>(bytes.size()));
  return text;
}

std::optional<std::string> from_base64(std::string_view text) {
  std::string digits(text);
  std::erase_if(digits, [](unsigned char character) { return std::isspace(character); });
  const std::size_t padding = digits.size() - (digits.find_last_not_of('=') + 1);
  std::string bytes(digits.size(), '\0');
  const int size =
      EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                      reinterpret_cast<const unsigned char*>(digits.data()), static_cast<int>(digits.size()));
  if (size < 0 || padding > 2) return std::nullopt;
  bytes.resize(static_cast<std::size_t>(size) - padding);
  return bytes;
}

std::optional<std::chrono::system_clock::time_point> parse_timestamp(const std::string& text) {
  std::tm parts{};
  const char* rest = strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
  if (!rest) return std::nullopt;
  while (*rest == '.' || (*rest >= '0' && *rest <= '9')) ++rest;
  if (!strptime(rest, "%z", &parts)) return std::nullopt;
  // Later years overflow the clock.
  parts.tm_year = std::clamp(parts.tm_year, 70, 300);
  const long offset = parts.tm_gmtoff;
  return std::chrono::system_clock::from_time_t(timegm(&parts) - offset);
}

}  // namespace iskra::detail::kubernetes
