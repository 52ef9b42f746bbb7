#include <yaml-cpp/yaml.h>
#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>
#include <iskra/io/file_system.hpp>

#include <algorithm>

#include "deploy/kubernetes/json.hpp"

namespace iskra::detail::kubernetes {
namespace {

constexpr std::size_t most_yaml_bytes = 16 << 20;
constexpr int deepest_yaml = 64;

class YamlConverter {
 public:
  explicit YamlConverter(Scalars scalars) : scalars_(scalars) {}

  json::value convert(const YAML::Node& node, int depth) {
    // Aliases can make a short file endless.
    spend(node, sizeof(json::value) + (node.IsScalar() ? node.Scalar().size() : 0));
    if (depth > deepest_yaml) throw YAML::Exception(node.Mark(), "it is nested too deeply");
    if (node.IsScalar()) return scalar(node);
    if (node.IsMap()) return map(node, depth);
    if (!node.IsSequence()) return nullptr;
    json::array items;
    for (const YAML::Node& item : node) items.push_back(convert(item, depth + 1));
    return items;
  }

 private:
  void spend(const YAML::Node& node, std::size_t bytes) {
    bytes_ += bytes;
    if (bytes_ > most_yaml_bytes) throw YAML::Exception(node.Mark(), "it expands to more than 16 MiB");
  }

  /// As kubectl does, by YAML 1.1: `yes` is true, and `0400` is octal.
  json::value scalar(const YAML::Node& node) const {
    if (scalars_ == Scalars::typed && node.Tag() == "?") {
      if (bool flag = false; YAML::convert<bool>::decode(node, flag)) return flag;
      if (std::int64_t whole = 0; YAML::convert<std::int64_t>::decode(node, whole)) return whole;
      if (double number = 0; YAML::convert<double>::decode(node, number)) return number;
    }
    return json::string(node.Scalar());
  }

  json::object map(const YAML::Node& node, int depth) {
    json::object members;
    for (const auto& entry : node) {
      spend(node, entry.first.Scalar().size());
      json::value value = convert(entry.second, depth + 1);
      if (entry.first.Scalar() != "<<") {
        members[entry.first.Scalar()] = std::move(value);
        continue;
      }
      json::array merged = value.is_array() ? value.get_array() : json::array(1, value);
      for (const json::value& source : merged) {
        if (!source.is_object()) throw YAML::Exception(entry.first.Mark(), "`<<` needs a map");
        members.insert(source.get_object().begin(), source.get_object().end());
      }
    }
    return members;
  }

  Scalars scalars_;
  std::size_t bytes_ = 0;
};

}  // namespace

json::value read_yaml_file(const std::string& path, Scalars scalars) {
  const auto files = local_file_system();
  if (files->status(path).value_or(FileStatus()).size > most_yaml_bytes) {
    throw Error(ErrorKind::limit, concat(path, " is longer than 16 MiB"));
  }
  try {
    json::value found;
    for (const YAML::Node& document : YAML::LoadAll(files->read_file(path))) {
      if (document.IsNull()) continue;
      if (!found.is_null()) throw YAML::Exception(document.Mark(), "a second document starts here");
      if (!document.IsMap()) throw YAML::Exception(document.Mark(), "it is not a map of keys to values");
      found = YamlConverter(scalars).convert(document, 0);
    }
    return found;
  } catch (const YAML::Exception& error) {
    throw Error(ErrorKind::invalid_argument,
                concat("cannot read ", path, " at line ", error.mark.line + 1, ": ", one_line(error.msg)));
  }
}

}  // namespace iskra::detail::kubernetes
