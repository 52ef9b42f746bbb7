#include <curl/curl.h>
#include <iskra/base/text.hpp>

#include <algorithm>
#include <new>

#include "http/client.hpp"

namespace iskra::detail::http {
namespace {

using CurlText = std::unique_ptr<char, decltype(&curl_free)>;

}  // namespace

std::string encode_component(std::string_view text) {
  if (text.empty()) return {};
  const CurlText encoded(curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())), curl_free);
  if (!encoded) throw std::bad_alloc();
  return encoded.get();
}

std::string encode_path(std::string_view path) {
  std::string encoded;
  for (auto slash = path.find('/'); slash != std::string_view::npos; slash = path.find('/')) {
    encoded += encode_component(path.substr(0, slash)) + '/';
    path.remove_prefix(slash + 1);
  }
  return encoded + encode_component(path);
}

std::string encode_query(Fields parameters) {
  for (auto& [name, value] : parameters) {
    name = encode_component(name);
    value = encode_component(value);
  }
  std::ranges::sort(parameters);
  std::string query;
  for (const auto& [name, value] : parameters) query += concat(query.empty() ? "" : "&", name, "=", value);
  return query;
}

std::string decode_component(std::string_view text) {
  if (text.empty()) return {};
  std::string spaced(text);
  std::ranges::replace(spaced, '+', ' ');
  int size = 0;
  const CurlText decoded(curl_easy_unescape(nullptr, spaced.data(), static_cast<int>(spaced.size()), &size),
                         curl_free);
  if (!decoded) throw std::bad_alloc();
  return {decoded.get(), static_cast<std::size_t>(size)};
}

std::string origin_of(std::string_view url) {
  const auto mark = url.find("://");
  const auto start = mark == std::string_view::npos ? 0 : mark + 3;
  const auto authority = url.substr(start, url.find_first_of("/?#", start) - start);
  return one_line(concat(url.substr(0, start), authority.substr(authority.rfind('@') + 1)));
}

}  // namespace iskra::detail::http
