#include "deploy/file_tree.hpp"

#include <sys/stat.h>
#include <unistd.h>
#include <iskra/actors/this_thread.hpp>
#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>

#include <algorithm>
#include <filesystem>

#include "config/values.hpp"
#include "deploy/process.hpp"

namespace iskra::detail {
namespace {

constexpr std::size_t most_tree_entries = 1'000'000;

bool is_on_real_disk(FileSystem& files, const std::string& path) {
  return !this_thread::is_simulated() && !files.is_remote(path);
}

TreeEntry describe_entry(FileSystem& files, const std::string& path, std::string name, bool follows_link) {
  using enum TreeEntry::Kind;
  if (!is_on_real_disk(files, path)) {
    const std::optional<FileStatus> found = files.status(path);
    if (!found) throw Error(ErrorKind::not_found, "there is no file " + quote(path));
    return {std::move(name), found->is_directory ? directory : file, found->size, {}};
  }
  struct stat facts {};
  if ((follows_link ? stat(path.c_str(), &facts) : lstat(path.c_str(), &facts)) != 0) {
    throw_system_error("cannot read " + quote(path));
  }
  if (S_ISDIR(facts.st_mode)) return {std::move(name), directory, 0, {}};
  if (S_ISLNK(facts.st_mode)) return {std::move(name), link, 0, std::filesystem::read_symlink(path).string()};
  if (!S_ISREG(facts.st_mode)) throw Error(ErrorKind::invalid_argument, quote(path) + " is no regular file");
  return {std::move(name),
          (facts.st_mode & S_IXUSR) != 0 ? program : file,
          static_cast<std::uint64_t>(facts.st_size),
          {}};
}

std::vector<std::string> names_within(FileSystem& files, const std::string& directory) {
  std::vector<std::string> names;
  if (is_on_real_disk(files, directory)) {
    // The seam follows links, and so would miss those that lead nowhere on this machine.
    for (const auto& child : std::filesystem::directory_iterator(directory)) {
      names.push_back(child.path().filename().string());
    }
  } else {
    for (const FileStatus& child : files.list(directory)) names.emplace_back(file_name(child.path));
  }
  std::ranges::sort(names);
  return names;
}

/// Two such links would double the tree at each level.
void refuse_loop(const std::string& root, std::string_view name) {
  const std::string path = path_in(root, name);
  while (!name.empty()) {
    name = name.substr(0, name.rfind('/') == name.npos ? 0 : name.rfind('/'));
    if (std::filesystem::equivalent(path, path_in(root, name))) {
      throw Error(ErrorKind::invalid_argument, quote(path) + " leads back to a directory that holds it");
    }
  }
}

void set_mode(const std::string& path, mode_t mode) {
  if (!this_thread::is_simulated() && chmod(path.c_str(), mode) != 0) {
    throw_system_error("cannot set the mode of " + quote(path));
  }
}

}  // namespace

std::string path_in(const std::string& root, std::string_view name) {
  return name.empty() ? root : join_path(root, name);
}

std::vector<TreeEntry> list_tree(FileSystem& files, const std::string& root, bool follows_links) {
  std::vector<TreeEntry> entries{describe_entry(files, root, {}, true)};
  for (std::size_t next = 0; next < entries.size(); ++next) {
    if (entries[next].kind != TreeEntry::Kind::directory) continue;
    const std::string parent = entries[next].name;
    if (follows_links && is_on_real_disk(files, root)) refuse_loop(root, parent);
    for (const std::string& child : names_within(files, path_in(root, parent))) {
      const std::string name = parent.empty() ? child : join_path(parent, child);
      entries.push_back(describe_entry(files, join_path(root, name), name, follows_links));
    }
    if (entries.size() > most_tree_entries) {
      throw Error(ErrorKind::limit, concat(quote(root), " holds more than ", most_tree_entries, " files"));
    }
  }
  return entries;
}

void read_in_pieces(FileSystem& files, const std::string& path, std::uint64_t size,
                    const std::function<void(std::string_view)>& write) {
  const std::unique_ptr<ReadableFile> file = files.open(path);
  std::string piece;
  for (std::uint64_t offset = 0; offset < size; offset += piece.size()) {
    piece.resize(std::min<std::uint64_t>(size - offset, 1 << 20));
    if (file->read_at(offset, piece) != piece.size()) {
      throw Error(ErrorKind::io, quote(path) + " changed while it was read");
    }
    write(piece);
  }
}

std::string TreeWriter::path_of(std::string_view name) const {
  std::string path = root_;
  bool escapes = name.starts_with('/');
  for (const std::string& part : split_list(name, '/', false)) {
    escapes |= part == "..";
    if (part != ".") path = join_path(path, part);
  }
  if (escapes)
    throw Error(ErrorKind::invalid_argument,
                concat("the entry ", quote(name), " leads out of its directory"));
  return path;
}

void TreeWriter::make_directory(const std::string& path) {
  if (const std::optional<FileStatus> found = files_.status(path); found && found->is_directory) return;
  if (path.size() > root_.size()) make_directory(std::string(parent_path(path)));
  files_.create_directories(path);
  set_mode(path, 0755);
}

std::unique_ptr<WritableFile> TreeWriter::add(const TreeEntry& entry) {
  const std::string path = path_of(entry.name);
  if (entry.kind == TreeEntry::Kind::directory) {
    make_directory(path);
    return nullptr;
  }
  make_directory(std::string(parent_path(path)));
  if (entry.kind == TreeEntry::Kind::link) {
    links_.emplace_back(path, entry.target);
    return nullptr;
  }
  std::unique_ptr<WritableFile> file = files_.create(path);
  set_mode(path, entry.kind == TreeEntry::Kind::program ? 0755 : 0644);
  return file;
}

void TreeWriter::copy(const TreeEntry& entry, const std::string& source) {
  const std::unique_ptr<WritableFile> file = add(entry);
  if (!file) return;
  read_in_pieces(files_, source, entry.size, [&file](std::string_view piece) { file->append(piece); });
  file->close();
}

// Every link's directory exists by now, so a link cannot take the place of one.
void TreeWriter::finish() {
  for (const auto& [path, target] : std::exchange(links_, {})) {
    if (this_thread::is_simulated()) {
      throw Error(ErrorKind::invalid_argument, "a simulated disk cannot hold the link " + quote(path));
    }
    if (symlink(target.c_str(), path.c_str()) != 0) {
      throw_system_error(concat("cannot make the link ", quote(path.substr(root_.size() + 1))));
    }
  }
}

}  // namespace iskra::detail
