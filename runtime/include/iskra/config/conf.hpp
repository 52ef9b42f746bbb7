#pragma once

#include <iskra/base/time.hpp>

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace iskra {

/// An application's settings, as text under Spark's keys. docs/settings.md lists those that Iskra
/// reads; a program may add keys of its own. A plain value: copies are independent.
///
///     iskra::Conf conf{{"spark.master", "local[2]"}, {"spark.driver.memory", "512m"}};
class Conf {
 public:
  using Entries = std::map<std::string, std::string, std::less<>>;

  Conf() = default;
  Conf(std::initializer_list<std::pair<std::string, std::string>> entries);

  /// Throws ErrorKind::invalid_argument, naming the key, if Iskra knows it and the value cannot be right.
  Conf& set(std::string key, std::string value);
  Conf& set_master(std::string master) { return set("spark.master", std::move(master)); }
  Conf& set_app_name(std::string name) { return set("spark.app.name", std::move(name)); }

  /// Takes every entry of `weaker` whose key is not set here.
  Conf& fill_from(const Conf& weaker);

  /// Whether the key was set. Defaults do not count.
  bool contains(std::string_view key) const { return entries_.contains(key); }
  const Entries& entries() const noexcept { return entries_; }

  /// The value that was set, else the key's default, if it has one.
  std::optional<std::string> find(std::string_view key) const;

  /// These throw ErrorKind::not_found where find() finds nothing, and ErrorKind::invalid_argument for
  /// a value of another type.
  std::string get(std::string_view key) const;
  bool get_bool(std::string_view key) const;
  std::int64_t get_int(std::string_view key) const;
  double get_double(std::string_view key) const;
  std::uint64_t get_bytes(std::string_view key) const;  ///< From text such as `512m` or `2g`.
  Duration get_duration(std::string_view key) const;    ///< From text such as `100ms` or `2min`.

 private:
  Entries entries_;
};

}  // namespace iskra
