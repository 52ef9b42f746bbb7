#pragma once

#include <iskra/config/conf.hpp>
#include <iskra/scheduler/ids.hpp>

#include <memory>
#include <string>

namespace iskra::detail {

/// Tells which values must not be shown: those whose key, or which themselves, speak of a secret, a password,
/// a token, a credential or an access key, hold a URL with a password or a signature, or match
/// spark.redaction.regex. Any thread may call it.
class Redaction {
 public:
  Redaction() = default;
  /// Throws ErrorKind::invalid_argument if spark.redaction.regex is no regular expression.
  explicit Redaction(const Conf& conf);

  bool hides(const std::string& key, const std::string& value) const;
  Conf::Entries applied_to(Conf::Entries entries) const;

 private:
  class UsersPattern;
  std::shared_ptr<const UsersPattern> pattern_;
};

/// The settings as they may be shown.
inline Conf::Entries redacted_entries(const Conf& conf) { return Redaction(conf).applied_to(conf.entries()); }

}  // namespace iskra::detail
