#include "deploy/kubernetes/objects.hpp"

#include <fmt/format.h>
#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>

#include <random>

#include "config/values.hpp"

namespace iskra::detail::kubernetes {

std::string_view name_of(Role role) { return role == Role::driver ? "driver" : "executor"; }

std::string label_form(std::string_view text, std::size_t most_characters) {
  std::string form;
  for (const char character : lower_case(text)) {
    if (form.size() == most_characters) break;
    if ((character >= 'a' && character <= 'z') || (character >= '0' && character <= '9')) {
      form += character;
    } else if (!form.empty() && !form.ends_with('-')) {
      form += '-';
    }
  }
  if (form.ends_with('-')) form.pop_back();
  return form.empty() ? "iskra" : form;
}

std::string new_application_id(const Conf& conf) {
  // A Job's name has at most 63 characters.
  std::random_device random;
  return fmt::format("{}-{:08x}{:04x}", label_form(conf.find("spark.app.name").value_or(""), 32), random(),
                     random() & 0xffffU);
}

json::object Application::labels(Role role) const {
  return {{"app.kubernetes.io/managed-by", "iskra"},
          {"spark-app-selector", id},
          {"spark-app-name", label_form(name, 63)},
          {"spark-role", name_of(role)}};
}

json::object Application::metadata(Role role, const std::string& object_name,
                                   const json::value& owner) const {
  json::object fields{{"name", object_name}, {"labels", labels(role)}};
  if (owner.is_null()) return fields;
  // `kubectl drain` refuses a Pod that has no controller, but a Job disowns a Pod that names it as one.
  list_in(fields, "ownerReferences")
      .push_back(json::object{{"apiVersion", text_at(owner, "/apiVersion")},
                              {"kind", text_at(owner, "/kind")},
                              {"name", text_at(owner, "/metadata/name")},
                              {"uid", text_at(owner, "/metadata/uid")},
                              {"controller", text_at(owner, "/kind") != "Job"}});
  return fields;
}

http::Fields Application::selector() const { return {{"labelSelector", concat("spark-app-selector=", id)}}; }

http::Fields Application::selector(Role role) const {
  return {{"labelSelector", concat("spark-app-selector=", id, ",spark-role=", name_of(role))}};
}

http::Fields any_application() { return {{"labelSelector", "app.kubernetes.io/managed-by=iskra"}}; }

std::string application_id_of(const json::value& object) {
  if (text_at(object, "/metadata/labels/app.kubernetes.io~1managed-by") != "iskra") return {};
  return text_at(object, "/metadata/labels/spark-app-selector");
}

json::object secret_with(json::object metadata, const std::map<std::string, std::string>& files) {
  json::object data;
  std::size_t bytes = 0;
  for (const auto& [name, content] : files) {
    data[name] = to_base64(content);
    bytes += content.size();
  }
  if (bytes > 1 << 20) {
    throw Error(ErrorKind::limit, concat("the application's settings and arguments take ", bytes,
                                         " bytes, and a Secret of Kubernetes holds 1 MiB"));
  }
  return {
      {"apiVersion", "v1"}, {"kind", "Secret"}, {"metadata", std::move(metadata)}, {"data", std::move(data)}};
}

std::map<std::string, std::string> settings_under(const Conf& conf, std::string_view prefix) {
  std::map<std::string, std::string> found;
  const Conf::Entries& entries = conf.entries();
  for (auto at = entries.lower_bound(prefix); at != entries.end() && at->first.starts_with(prefix); ++at) {
    found.emplace(at->first.substr(prefix.size()), at->second);
  }
  return found;
}

}  // namespace iskra::detail::kubernetes
