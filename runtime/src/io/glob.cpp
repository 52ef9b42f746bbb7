#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <clocale>
#include <string_view>
#include <utility>

#include "io/names.hpp"
#include "iskra/base/error.hpp"
#include "iskra/io/input_files.hpp"

namespace iskra {
namespace {

constexpr std::size_t max_alternatives = 100'000;
constexpr std::string_view glob_characters = "*?[\\";
constexpr auto npos = std::string_view::npos;

/// The first of `wanted` that is neither escaped nor inside braces.
std::size_t find_outside_braces(std::string_view text, char wanted) {
  int depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == wanted && depth == 0) return at;
    if (text[at] == '{') ++depth;
    if (text[at] == '}' && depth > 0) --depth;
    if (text[at] == '\\') ++at;
  }
  return npos;
}

std::vector<std::string> split_at_commas(std::string_view text) {
  std::vector<std::string> items;
  for (std::size_t comma = 0; comma != npos; text.remove_prefix(std::min(text.size(), comma + 1))) {
    comma = find_outside_braces(text, ',');
    items.emplace_back(text.substr(0, comma));
  }
  return items;
}

std::vector<std::string> expand_braces(const std::string& pattern) {
  std::vector<std::string> expanded;
  std::vector<std::string> pending{pattern};
  while (!pending.empty()) {
    const std::string text = std::move(pending.back());
    pending.pop_back();
    const auto open = find_outside_braces(text, '{');
    if (open == npos) {
      expanded.push_back(text);
      continue;
    }
    const auto rest = std::string_view(text).substr(open + 1);
    const auto close = find_outside_braces(rest, '}');
    if (close == npos)
      throw Error(ErrorKind::invalid_argument, "a { is never closed in the input path " + pattern);
    for (const auto& choice : split_at_commas(rest.substr(0, close))) {
      pending.push_back(fmt::format("{}{}{}", text.substr(0, open), choice, rest.substr(close + 1)));
    }
    if (expanded.size() + pending.size() > max_alternatives) {
      throw Error(ErrorKind::limit,
                  fmt::format("the input path {} has over {} alternatives", pattern, max_alternatives));
    }
  }
  return expanded;
}

/// Under the UTF-8 locale, `?` and `[...]` take a character instead of a byte.
bool name_matches(const std::string& pattern, std::string_view name) {
  static const locale_t utf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const std::string terminated(name);
  const locale_t before = ::uselocale(utf8);
  const bool matches = ::fnmatch(pattern.c_str(), terminated.c_str(), 0) == 0;
  ::uselocale(before);
  return matches;
}

std::vector<FileStatus> match_children(FileSystem& files, const std::vector<FileStatus>& parents,
                                       const std::string& pattern) {
  std::vector<FileStatus> matches;
  for (const auto& parent : parents) {
    if (!parent.is_directory) continue;
    if (pattern.find_first_of(glob_characters) == npos) {
      if (auto child = files.status(join_path(parent.path, pattern))) matches.push_back(std::move(*child));
      continue;
    }
    for (auto& child : files.list(parent.path)) {
      const auto name = file_name(child.path);
      if (name != detail::temporary_name && name_matches(pattern, name)) matches.push_back(std::move(child));
    }
  }
  return matches;
}

/// For a pattern without braces.
std::vector<FileStatus> match_pattern(FileSystem& files, std::string_view pattern) {
  // The plain start is made absolute by itself, since the working directory's name is no glob.
  const auto wildcard = pattern.find_first_of(glob_characters);
  const auto plain = wildcard == npos ? pattern.size() : pattern.rfind('/', wildcard) + 1;
  std::vector<FileStatus> matches;
  if (auto root = files.status(files.resolve(plain == 0 ? "." : std::string(pattern.substr(0, plain))))) {
    matches.push_back(std::move(*root));
  }
  for (auto start = plain; start < pattern.size();) {
    const auto end = std::min(pattern.find('/', start), pattern.size());
    if (end > start)
      matches = match_children(files, matches, std::string(pattern.substr(start, end - start)));
    start = end + 1;
  }
  std::erase_if(matches, [](const FileStatus& match) { return detail::is_hidden(match.path); });
  return matches;
}

std::vector<FileStatus> match_item(FileSystem& files, const std::string& item) {
  const std::string path = files.resolve(item);
  if (auto outright = files.status(path)) return {std::move(*outright)};
  std::vector<FileStatus> matches;
  for (const auto& pattern : expand_braces(item)) {
    if (pattern.empty()) continue;
    for (auto& match : match_pattern(files, pattern)) matches.push_back(std::move(match));
  }
  if (matches.empty()) {
    const bool is_glob = item.find_first_of("*?[{") != npos;
    throw Error(ErrorKind::not_found, is_glob ? "the input pattern " + path + " matches no file"
                                              : "the input path " + path + " does not exist");
  }
  std::ranges::sort(matches, {}, &FileStatus::path);
  matches.erase(std::unique(matches.begin(), matches.end()), matches.end());
  return matches;
}

}  // namespace

std::vector<FileStatus> match_paths(FileSystem& files, const std::string& paths) {
  const auto items = split_at_commas(paths);
  // A list of URLs is no name on the first one's store, which may well refuse to look for it.
  if (items.size() > 1 && scheme_of(items[1]).empty()) {
    if (auto outright = files.status(files.resolve(paths))) return {std::move(*outright)};
  }
  std::vector<FileStatus> matches;
  for (const auto& item : items) {
    if (item.empty() && items.size() > 1)
      throw Error(ErrorKind::invalid_argument, "the input list " + paths + " has an empty item");
    for (auto& match : match_item(files, item)) matches.push_back(std::move(match));
  }
  return matches;
}

}  // namespace iskra
