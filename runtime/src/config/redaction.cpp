#include "config/redaction.hpp"

#include <regex.h>
#include <iskra/base/error.hpp>

#include <algorithm>
#include <initializer_list>

#include "config/values.hpp"

namespace iskra::detail {

class Redaction::UsersPattern {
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

namespace {

bool mentions(std::string_view text, std::initializer_list<std::string_view> words) {
  const std::string lower = lower_case(text);
  return std::ranges::any_of(words,
                             [&lower](std::string_view word) { return lower.find(word) != lower.npos; });
}

bool has_url_password(std::string_view text) {
  for (std::size_t at = text.find("://"); at != text.npos; at = text.find("://")) {
    const bool is_web = text.substr(0, at).ends_with("http") || text.substr(0, at).ends_with("https");
    text.remove_prefix(at + 3);
    const std::string_view authority = text.substr(0, text.find('/'));
    const std::size_t colon = authority.find(':');
    // Over HTTP a user's name without a password is a token.
    if (const std::size_t host = authority.find('@'); host != text.npos && (is_web || colon < host))
      return true;
    // A password may hold a slash, as AWS's keys do. What follows the colon is then no port.
    const bool lacks_port = colon != text.npos && !parse_int(authority.substr(authority.rfind(':') + 1));
    if (lacks_port && text.find('@') != text.npos) return true;
  }
  return false;
}

bool looks_secret(std::string_view key, std::string_view value) {
  return mentions(key,
                  {"secret", "passw", "passphrase", "pwd", "token", "credential", "key", "authorization"}) ||
         lower_case(key).ends_with("pass") || has_url_password(value) ||
         mentions(value,
                  {"secret", "passw", "pwd=", "token", "credential", "accesskey", "access.key", "access_key",
                   "apikey", "api_key", "accountkey", "private key", "bearer ", "signature=", "sig="});
}

}  // namespace

Redaction::Redaction(const Conf& conf) {
  if (const std::string text = conf.find("spark.redaction.regex").value_or(""); !text.empty())
    pattern_ = std::make_shared<const UsersPattern>(text);
}

bool Redaction::hides(const std::string& key, const std::string& value) const {
  return looks_secret(key, value) || (pattern_ && (pattern_->is_in(key) || pattern_->is_in(value)));
}

Conf::Entries Redaction::applied_to(Conf::Entries entries) const {
  for (auto& [key, value] : entries) {
    if (hides(key, value)) value = redacted_value;
  }
  return entries;
}

}  // namespace iskra::detail
