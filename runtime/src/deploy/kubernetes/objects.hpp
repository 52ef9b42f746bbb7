#pragma once

#include <iskra/config/conf.hpp>

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "deploy/kubernetes/json.hpp"
#include "http/client.hpp"

// The names, labels and owners of an application's objects.
namespace iskra::detail::kubernetes {

enum class Role : std::uint8_t { driver, executor };

/// "driver" or "executor", as in Spark's keys and labels.
std::string_view name_of(Role role);

/// The application's name in the form of a label, and random digits. It starts every object's name.
std::string new_application_id(const Conf& conf);

struct Application {
  std::string id;
  std::string name;  ///< As the user gave it.

  json::object labels(Role role) const;
  json::object metadata(Role role, const std::string& object_name, const json::value& owner) const;

  http::Fields selector() const;
  http::Fields selector(Role role) const;
};

/// Matches every object that Iskra makes.
http::Fields any_application();

/// Empty if Iskra did not make the object.
std::string application_id_of(const json::value& object);

/// Users' text as a label's value or a part of a name: lower-case letters, digits and inner '-'.
std::string label_form(std::string_view text, std::size_t most_characters);

/// Throws ErrorKind::limit if the files are more than a Secret holds.
json::object secret_with(json::object metadata, const std::map<std::string, std::string>& files);

/// The settings whose keys start with `prefix`, by the rest of the key.
std::map<std::string, std::string> settings_under(const Conf& conf, std::string_view prefix);

}  // namespace iskra::detail::kubernetes
