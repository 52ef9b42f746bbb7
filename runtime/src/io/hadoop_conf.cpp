#include "io/hadoop_conf.hpp"

#include <pwd.h>
#include <unistd.h>
#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>
#include <iskra/io/file_system.hpp>

#include <array>
#include <cstdlib>
#include <utility>

#include "config/values.hpp"
#include "io/xml.hpp"

namespace iskra::detail {
namespace {

constexpr int max_substitutions = 20;  // As in Hadoop.
constexpr int max_include_depth = 8;
constexpr std::uint64_t max_settings_file_bytes = 4 << 20;

/// A property's parts may be attributes or elements.
std::string property_part(const XmlElement& property, std::string_view part) {
  const auto attribute = property.attributes.find(part);
  return std::string(
      trim(attribute != property.attributes.end() ? attribute->second : property.text_of(part)));
}

XmlElement read_site_file(const std::string& path) {
  try {
    XmlElement root = parse_xml(read_settings_file(path));
    if (root.name == "property") return {.children = {std::move(root)}};
    if (root.name != "configuration") throw Error(ErrorKind::corrupt, "it holds no <configuration>");
    return root;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::corrupt) throw;
    throw Error(ErrorKind::invalid_argument, concat(path, ", ", error.what()));
  }
}

std::string process_user() {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16384> strings{};
  ::getpwuid_r(::geteuid(), &entry, strings.data(), strings.size(), &found);
  if (found != nullptr) return found->pw_name;
  return environment_value("USER").value_or(std::to_string(::geteuid()));
}

}  // namespace

std::optional<std::string> environment_value(const std::string& name) {
  const char* const value = std::getenv(name.c_str());
  return value == nullptr || trim(value).empty() ? std::nullopt : std::optional(std::string(trim(value)));
}

std::string read_settings_file(const std::string& path) {
  const auto files = local_file_system();
  if (const auto found = files->status(path); found && found->size > max_settings_file_bytes) {
    throw Error(ErrorKind::limit,
                concat(path, " is too long for settings: over ", max_settings_file_bytes, " bytes"));
  }
  return files->read_file(path);
}

HadoopConf HadoopConf::load(const Conf& conf) {
  HadoopConf hadoop;
  const auto files = local_file_system();
  for (const char* name : {"core-site.xml", "hdfs-site.xml", "yarn-site.xml"}) {
    for (const char* variable : {"HADOOP_CONF_DIR", "YARN_CONF_DIR"}) {
      const auto directory = environment_value(variable);
      if (!directory || !files->status(join_path(*directory, name))) continue;
      hadoop.add_file(join_path(*directory, name));
      break;
    }
  }
  for (const auto& [key, value] : conf.entries()) {
    if (key.starts_with(conf_prefix)) hadoop.set(key.substr(conf_prefix.size()), value);
  }
  return hadoop;
}

void HadoopConf::add_file(const std::string& path) { add_file(path, 0); }

void HadoopConf::add_file(const std::string& path, int depth) {
  if (depth > max_include_depth) throw Error(ErrorKind::invalid_argument, concat(path, " includes itself"));
  for (const XmlElement& element : read_site_file(path).children) {
    if (element.name == "include") {
      const auto files = local_file_system();
      const std::string named = property_part(element, "href");
      const bool is_relative = !named.starts_with('/') && !named.starts_with("file:");
      const std::string included = files->absolute(is_relative ? join_path(parent_path(path), named) : named);
      const bool has_fallback = !element.children.empty();
      if (!has_fallback || files->status(included)) add_file(included, depth + 1);
    }
    if (element.name != "property") continue;
    std::string key = property_part(element, "name");
    if (key == "fs.default.name") key = "fs.defaultFS";
    if (key.empty() || final_keys_.contains(key)) continue;
    if (property_part(element, "final") == "true") final_keys_.insert(key);
    set(std::move(key), property_part(element, "value"));
  }
}

void HadoopConf::set(std::string key, std::string value) {
  values_.insert_or_assign(std::move(key), std::move(value));
}

std::optional<std::string> HadoopConf::variable(std::string_view name) const {
  if (name == "user.name") return process_user();
  if (name == "user.home") return environment_value("HOME");
  if (name.starts_with("env.")) {
    name.remove_prefix(4);
    const auto end = name.find_first_of(":-");
    const auto value = environment_value(std::string(name.substr(0, end)));
    const auto dash = name.find('-');
    return value || dash == std::string_view::npos ? value : std::string(name.substr(dash + 1));
  }
  const auto found = values_.find(name);
  return found == values_.end() ? std::nullopt : std::optional(found->second);
}

std::string HadoopConf::expand(std::string_view key, std::string value) const {
  int substitutions = 0;
  for (auto end = value.find('}'); end != std::string::npos; end = value.find('}', end)) {
    const auto start = value.rfind("${", end);
    const auto replacement = start == std::string::npos
                                 ? std::nullopt
                                 : variable(std::string_view(value).substr(start + 2, end - start - 2));
    if (!replacement) {
      ++end;
      continue;
    }
    if (++substitutions > max_substitutions) {
      throw Error(ErrorKind::invalid_argument, concat("the Hadoop setting ", quote(key), " needs over ",
                                                      max_substitutions, " substitutions of ${...}"));
    }
    value.replace(start, end + 1 - start, *replacement);
    end = start;
  }
  return value;
}

std::optional<std::string> HadoopConf::find(std::string_view key) const {
  const auto found = values_.find(key);
  if (found == values_.end()) return std::nullopt;
  std::string value(trim(expand(key, found->second)));
  return value.empty() ? std::nullopt : std::optional(std::move(value));
}

std::string HadoopConf::get(std::string_view key, std::string_view fallback) const {
  return find(key).value_or(std::string(fallback));
}

bool HadoopConf::get_bool(std::string_view key, bool fallback) const {
  const auto text = find(key);
  if (!text) return fallback;
  if (const auto value = parse_bool(*text)) return *value;
  throw Error(ErrorKind::invalid_argument,
              concat("the Hadoop setting ", key, " must be true or false, not ", quote(*text)));
}

std::vector<std::string> HadoopConf::get_list(std::string_view key) const { return comma_list(get(key, "")); }

std::vector<std::string> HadoopConf::keys(std::string_view prefix) const {
  std::vector<std::string> found;
  for (auto entry = values_.lower_bound(prefix); entry != values_.end() && entry->first.starts_with(prefix);
       ++entry) {
    found.push_back(entry->first);
  }
  return found;
}

std::string HadoopConf::user() const {
  if (auto submitter = find(user_key)) return std::move(*submitter);
  if (auto named = environment_value("HADOOP_USER_NAME")) return std::move(*named);
  return process_user();
}

bool HadoopConf::uses_kerberos() const {
  return lower_case(get("hadoop.security.authentication", "simple")) == "kerberos";
}

}  // namespace iskra::detail
