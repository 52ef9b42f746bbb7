#include "config/redaction.hpp"

#include <regex.h>
#include <iskra/base/error.hpp>

#include <algorithm>
#include <initializer_list>
#include <optional>

#include "config/values.hpp"

namespace iskra::detail {
namespace {

class UsersPattern {
 public:
  explicit UsersPattern(const std::string& text) {
    // Spark's own pattern starts with Java's flag for any letter case.
    const std::string expression = text.starts_with("(?i)") ? text.substr(4) : text;
    if (regcomp(&compiled_, expression.c_str(), REG_EXTENDED | REG_ICASE | REG_NOSUB) != 0) {
      throw Error(ErrorKind::invalid_argument,
                  "spark.redaction.regex must be a POSIX extended regular expression, not " + quote(text));
    }
  }
  UsersPattern(const UsersPattern&) = delete;
  UsersPattern& operator=(const UsersPattern&) = delete;
  ~UsersPattern() { regfree(&compiled_); }

  bool is_in(const std::string& text) const { return regexec(&compiled_, text.c_str(), 0, nullptr, 0) == 0; }

 private:
  regex_t compiled_{};
};

bool mentions(std::string_view text, std::initializer_list<std::string_view> words) {
  const std::string lower = lower_case(text);
  return std::ranges::any_of(words,
                             [&lower](std::string_view word) { return lower.find(word) != lower.npos; });
}

bool has_url_password(std::string_view text) {
  for (std::size_t at = text.find("://"); at != text.npos; at = text.find("://")) {
    text.remove_prefix(at + 3);
    const std::string_view authority = text.substr(0, text.find('/'));
    if (const std::size_t host = authority.find('@'); host != text.npos && authority.find(':') < host)
      return true;
  }
  return false;
}

bool looks_secret(std::string_view key, std::string_view value) {
  return mentions(key, {"secret", "passw", "token", "credential", "key"}) || has_url_password(value) ||
         mentions(value, {"secret", "passw", "token", "credential", "accesskey", "access.key", "access_key"});
}

}  // namespace

Conf::Entries redacted_entries(const Conf& conf) {
  std::optional<UsersPattern> pattern;
  if (const std::string text = conf.find("spark.redaction.regex").value_or(""); !text.empty())
    pattern.emplace(text);
  Conf::Entries entries = conf.entries();
  for (auto& [key, value] : entries) {
    if (looks_secret(key, value) || (pattern && (pattern->is_in(key) || pattern->is_in(value)))) {
      value = redacted_value;
    }
  }
  return entries;
}

}  // namespace iskra::detail
