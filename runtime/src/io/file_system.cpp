#include "iskra/io/file_system.hpp"

#include "iskra/base/error.hpp"

namespace iskra {

void FileSystem::create_directories(const std::string& path) {
  auto found = status(path);
  if (!found) {
    const std::string parent(parent_path(path));
    if (parent != path) create_directories(parent);
    if (create_directory(path)) return;
    found = status(path);
  }
  if (!found || !found->is_directory) {
    throw Error(ErrorKind::already_exists, "cannot make the directory " + path + ": a file has that name");
  }
}

std::string FileSystem::read_file(const std::string& path) {
  const auto file = open(path);
  // The spare byte finds the end in one read. Files under /proc hold more than their size says.
  std::string content(file->size() + 1, '\0');
  std::size_t filled = 0;
  while (true) {
    filled += file->read_at(filled, std::span(content).subspan(filled));
    if (filled < content.size()) break;
    content.resize(2 * filled + 4096);
  }
  content.resize(filled);
  return content;
}

void FileSystem::write_file(const std::string& path, std::string_view content) {
  const auto file = create(path);
  file->append(content);
  file->close();
}

std::string_view scheme_of(std::string_view path) {
  const auto end = path.find_first_of(":/,");
  return end != std::string_view::npos && path.substr(end).starts_with("://") ? path.substr(0, end) : "";
}

std::string join_path(std::string_view directory, std::string_view name) {
  std::string path(directory);
  if (!path.empty() && path.back() != '/') path += '/';
  return path += name;
}

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string_view parent_path(std::string_view path) {
  const auto slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  const auto scheme = scheme_of(path);
  const auto root = scheme.empty() ? (path.starts_with("file:/") ? 5 : 0) : path.find('/', scheme.size() + 3);
  if (root == std::string_view::npos) return path;
  return path.substr(0, slash == root ? slash + 1 : slash);
}

}  // namespace iskra
