#include "deploy/kubernetes/volumes.hpp"

#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>

#include <algorithm>

#include "config/values.hpp"

namespace iskra::detail::kubernetes {
namespace {

struct VolumeType {
  std::string_view name;
  std::vector<std::string_view> required_options;
  std::vector<std::string_view> other_options;
};

/// The settings of one volume, which are taken one by one so that a mistyped one is left over.
class VolumeSettings {
 public:
  VolumeSettings(const Conf& conf, std::string prefix)
      : prefix_(std::move(prefix)), values_(settings_under(conf, prefix_)) {}

  std::optional<std::string> take(const std::string& key) {
    auto entry = values_.extract(key);
    return entry ? std::optional(std::move(entry.mapped())) : std::nullopt;
  }

  std::string require(const std::string& key) {
    std::optional<std::string> value = take(key);
    if (!value) refuse(key, "must be set");
    return std::move(*value);
  }

  void check_all_taken() const {
    if (!values_.empty()) refuse(values_.begin()->first, "is no setting of such a volume");
  }

  [[noreturn]] void refuse(std::string_view key, std::string_view why) const {
    throw Error(ErrorKind::invalid_argument, concat(one_line(concat(prefix_, key)), ' ', why));
  }

 private:
  std::string prefix_;
  std::map<std::string, std::string> values_;
};

/// A claim of the Pod's own, which goes when the Pod does.
json::object claim_on_demand(VolumeSettings& settings) {
  const json::object requests{{"storage", settings.require("options.sizeLimit")}};
  json::object claim{{"accessModes", json::array(1, json::value("ReadWriteOnce"))},
                     {"resources", json::object{{"requests", requests}}}};
  if (const auto name = settings.take("options.storageClass")) claim["storageClassName"] = *name;
  return {{"ephemeral", json::object{{"volumeClaimTemplate", json::object{{"spec", claim}}}}}};
}

json::object source_of(const std::string& type, VolumeSettings& settings) {
  const VolumeType types[] = {{"hostPath", {"path"}, {"type"}},
                              {"emptyDir", {}, {"medium", "sizeLimit"}},
                              {"nfs", {"server", "path"}, {}},
                              {"persistentVolumeClaim", {"claimName"}, {}}};
  const VolumeType* known = std::ranges::find(types, type, &VolumeType::name);
  if (known == std::end(types)) {
    settings.refuse("*", "names none of the types hostPath, emptyDir, nfs and persistentVolumeClaim");
  }
  json::object options;
  for (const std::string_view name : known->required_options) {
    options[name] = settings.require(concat("options.", name));
  }
  for (const std::string_view name : known->other_options) {
    if (const auto value = settings.take(concat("options.", name))) options[name] = *value;
  }
  if (text_at(options, "/claimName") == "OnDemand") return claim_on_demand(settings);
  return {{type, options}};
}

json::object mount_of(VolumeSettings& settings) {
  json::object mount{{"mountPath", settings.require("mount.path")}};
  for (const std::string name : {"subPath", "subPathExpr"}) {
    if (const auto value = settings.take("mount." + name)) mount[name] = *value;
  }
  if (const auto text = settings.take("mount.readOnly")) {
    const std::optional<bool> is_read_only = parse_bool(*text);
    if (!is_read_only) settings.refuse("mount.readOnly", "must be true or false");
    mount["readOnly"] = *is_read_only;
  }
  return mount;
}

}  // namespace

void put_named(json::array& list, json::object item) {
  const std::string name = text_at(item.at("name"), "");
  const auto same =
      std::ranges::find(list, name, [](const json::value& old) { return text_at(old, "/name"); });
  if (same == list.end()) {
    list.push_back(std::move(item));
  } else {
    *same = std::move(item);
  }
}

void mount_volume(json::object& spec, json::object& container, const std::string& name, json::object source,
                  json::object mount) {
  source["name"] = name;
  mount["name"] = name;
  put_named(list_in(spec, "volumes"), std::move(source));
  put_named(list_in(container, "volumeMounts"), std::move(mount));
}

void mount_configured_volumes(json::object& spec, json::object& container, const Conf& conf, Role role) {
  const std::string prefix = concat("spark.kubernetes.", name_of(role), ".volumes.");
  std::string last;
  for (const auto& [key, value] : settings_under(conf, prefix)) {
    const std::size_t type_end = key.find('.');
    const std::string volume = key.substr(0, key.find('.', type_end + 1));
    if (std::exchange(last, volume) == volume) continue;
    VolumeSettings settings(conf, concat(prefix, volume, '.'));
    json::object source = source_of(key.substr(0, type_end), settings);
    json::object mount = mount_of(settings);
    settings.check_all_taken();
    mount_volume(spec, container, volume.substr(type_end + 1), std::move(source), std::move(mount));
  }

  int secrets = 0;
  for (const auto& [name, path] :
       settings_under(conf, concat("spark.kubernetes.", name_of(role), ".secrets."))) {
    // A Secret's name may be longer than a volume's, and have dots.
    mount_volume(spec, container, concat("iskra-secret-", secrets++),
                 {{"secret", json::object{{"secretName", name}}}}, {{"mountPath", path}});
  }
}

std::string mount_scratch(json::object& spec, json::object& container, const Conf& conf) {
  std::string paths;
  for (const json::value& mount : list_in(container, "volumeMounts")) {
    if (!text_at(mount, "/name").starts_with("spark-local-dir-")) continue;
    paths += concat(paths.empty() ? "" : ",", text_at(mount, "/mountPath"));
  }
  if (!paths.empty()) return paths;

  paths = "/var/lib/iskra/scratch";
  json::object options;
  if (conf.get_bool("spark.kubernetes.local.dirs.tmpfs")) options["medium"] = "Memory";
  mount_volume(spec, container, "spark-local-dir-1", {{"emptyDir", options}}, {{"mountPath", paths}});
  return paths;
}

bool is_mounted(const json::object& container, std::string_view path) {
  return std::ranges::any_of(list_at(container.at("volumeMounts"), ""), [path](const json::value& mount) {
    const std::string point = text_at(mount, "/mountPath");
    return path.starts_with(point.ends_with('/') ? point : point + '/');
  });
}

}  // namespace iskra::detail::kubernetes
