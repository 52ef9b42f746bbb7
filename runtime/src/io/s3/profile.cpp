#include "io/s3/profile.hpp"

#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>
#include <iskra/io/line_reader.hpp>

#include <algorithm>

#include "config/values.hpp"
#include "io/hadoop_conf.hpp"

namespace iskra::detail::s3 {
namespace {

constexpr std::size_t max_profile_line_bytes = 64 << 10;

std::string profile_file(const char* variable, std::string_view name) {
  const std::string path = environment_value(variable).value_or(concat("~/.aws/", name));
  return path.starts_with("~/") ? environment_value("HOME").value_or("~") + path.substr(1) : path;
}

std::string_view without_comment(std::string_view line) {
  for (const std::string_view mark : {" #", " ;", "\t#", "\t;"}) line = line.substr(0, line.find(mark));
  line = trim(line);
  return line.starts_with('#') || line.starts_with(';') ? std::string_view() : line;
}

std::string_view without_quotes(std::string_view value) {
  const bool is_quoted =
      value.size() >= 2 && value.front() == value.back() && (value[0] == '"' || value[0] == '\'');
  return is_quoted ? value.substr(1, value.size() - 2) : value;
}

/// Takes one profile's settings from the lines of a file.
class ProfileParser {
 public:
  ProfileParser(const std::string& path, Profile& profile) : path_(path), profile_(profile) {}

  bool has_found() const noexcept { return has_found_; }

  void take(std::string_view whole_line) {
    ++number_;
    const auto line = without_comment(whole_line);
    if (line.empty()) return;
    if (line.starts_with('[')) return take_heading(line);
    const auto indent = whole_line.find_first_not_of(" \t");
    // A key without a value, such as "s3 =", heads a block of one service's settings.
    if (block_indent_ && indent > *block_indent_) return;
    const auto separator = line.find_first_of("=:");
    if (!is_in_profile_) fail("a [profile] heading must come first");
    if (separator == std::string_view::npos) fail("it is no \"key = value\"");
    const auto value = without_quotes(trim(line.substr(separator + 1)));
    block_indent_ = value.empty() ? std::optional(indent) : std::nullopt;
    if (is_wanted_ && !value.empty()) profile_.values[lower_case(trim(line.substr(0, separator)))] = value;
  }

 private:
  void take_heading(std::string_view line) {
    const auto end = line.find(']');
    if (end == std::string_view::npos) fail("its [ is never closed");
    auto name = trim(line.substr(1, end - 1));
    if (name.starts_with("profile ")) name = trim(name.substr(name.find(' ')));
    is_in_profile_ = true;
    is_wanted_ = without_quotes(name) == profile_.name;
    has_found_ |= is_wanted_;
    block_indent_.reset();
  }

  [[noreturn]] void fail(std::string_view why) const {
    throw Error(ErrorKind::invalid_argument, concat(path_, ", line ", number_, ": ", why));
  }

  const std::string& path_;
  Profile& profile_;
  std::size_t number_ = 0;
  std::optional<std::size_t> block_indent_;
  bool is_in_profile_ = false;
  bool is_wanted_ = false;
  bool has_found_ = false;
};

/// False if the profile is not in the file.
bool add_profile_file(const std::string& path, Profile& profile) {
  const auto files = local_file_system();
  const auto file = files->status(path);
  if (!file) return false;
  ProfileParser parser(path, profile);
  LineReader reader(*files, FileSplit::whole(*file), max_profile_line_bytes);
  for (auto lines = reader.next(); !lines.empty(); lines = reader.next()) {
    for (const auto line : lines) parser.take(line);
  }
  return parser.has_found();
}

}  // namespace

Profile Profile::load() {
  const auto named = environment_value("AWS_PROFILE");
  Profile profile{named.value_or("default"), profile_file("AWS_SHARED_CREDENTIALS_FILE", "credentials")};
  const auto config_file = profile_file("AWS_CONFIG_FILE", "config");
  const bool is_in_config = add_profile_file(config_file, profile);
  if (!add_profile_file(profile.credentials_file, profile) && !is_in_config && profile.name != "default") {
    throw Error(ErrorKind::invalid_argument,
                concat("AWS_PROFILE names ", quote(profile.name), ", which is in neither ",
                       profile.credentials_file, " nor ", config_file));
  }
  return profile;
}

std::optional<std::string> Profile::find(std::string_view key) const {
  const auto found = values.find(key);
  return found == values.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace iskra::detail::s3
