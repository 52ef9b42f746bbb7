#include "sim/files.hpp"

#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>

#include <algorithm>
#include <array>
#include <set>

namespace iskra::detail {
namespace {

constexpr std::array<const char*, 2> local_directories{"local", "tmp"};

[[noreturn]] void fail(ErrorKind kind, const char* verb, const std::string& path, const char* why) {
  throw Error(kind, concat("cannot ", verb, " ", path, ": ", why));
}

[[noreturn]] void fail_missing(const char* verb, const std::string& path) {
  fail(ErrorKind::not_found, verb, path, "No such file or directory");
}

void append_names(std::vector<std::string>& names, std::string_view path) {
  while (!path.empty()) {
    const std::string_view name = path.substr(0, path.find('/'));
    path.remove_prefix(std::min(name.size() + 1, path.size()));
    if (name == "..") {
      if (!names.empty()) names.pop_back();
    } else if (!name.empty() && name != ".") {
      names.emplace_back(name);
    }
  }
}

FileStatus status_of(std::string path, const Inode& inode) {
  return {std::move(path), inode.data.size(), inode.is_directory};
}

}  // namespace

Disk::Disk() : root(SimulatedFiles::new_directory()) {
  for (const char* name : local_directories) root->entries.emplace(name, SimulatedFiles::new_directory());
  root->synced_entries = root->entries;
}

class SimulatedFiles::File final : public ReadableFile, public WritableFile {
 public:
  File(std::shared_ptr<SimulatedFiles> files, std::string path, std::shared_ptr<Inode> inode,
       bool writes_shared)
      : files_(std::move(files)),
        path_(std::move(path)),
        inode_(std::move(inode)),
        writes_shared_(writes_shared) {
    if (writes_shared_) files_->open_shared_files_.push_back(inode_);
  }
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() override { let_go(); }

  std::uint64_t size() const override {
    files_->check_disk("examine", path_);
    return inode_->data.size();
  }

  std::size_t read_at(std::uint64_t offset, std::span<char> into) const override {
    files_->check_disk("read", path_);
    if (inode_->is_directory) fail(ErrorKind::io, "read", path_, "Is a directory");
    return offset < inode_->data.size() ? inode_->data.copy(into.data(), into.size(), offset) : 0;
  }

  void append(std::string_view bytes) override {
    files_->check_disk("write", path_);
    if (bytes.empty()) return;
    const bool is_backdoor = files_->options_.is_backdoor;
    const bool fits = is_backdoor || !files_->disk_->is_full;
    inode_->data += fits ? bytes : bytes.substr(0, files_->random_.below(bytes.size()));
    if (is_backdoor) inode_->synced_bytes = inode_->data.size();
    files_->check_disk("write", path_, true);
  }

  void sync() override {
    files_->check_disk("sync", path_);
    inode_->synced_bytes = inode_->data.size();
    if (const Place place = files_->locate(path_); place.inode == inode_) files_->sync_name(place);
  }

  void close() override {
    let_go();
    files_->check_disk("write", path_);
  }

 private:
  void let_go() noexcept {
    if (!std::exchange(writes_shared_, false) || files_->has_crashed_) return;
    inode_->synced_bytes = inode_->data.size();
    files_->open_shared_files_.erase(std::ranges::find(files_->open_shared_files_, inode_));
  }

  std::shared_ptr<SimulatedFiles> files_;
  std::string path_;
  std::shared_ptr<Inode> inode_;
  bool writes_shared_;
};

SimulatedFiles::SimulatedFiles(std::shared_ptr<Inode> shared, std::shared_ptr<Disk> disk, Options options)
    : shared_(std::move(shared)),
      disk_(std::move(disk)),
      options_(std::move(options)),
      random_(options_.seed) {}

std::shared_ptr<Inode> SimulatedFiles::new_directory() {
  return std::make_shared<Inode>(Inode{.is_directory = true});
}

SimulatedFiles::Place SimulatedFiles::locate(const std::string& path) {
  Place place;
  if (path.empty()) return place;
  if (!path.starts_with('/')) append_names(place.names, options_.directory);
  append_names(place.names, path);
  place.is_local = !place.names.empty() && std::ranges::count(local_directories, place.names.front()) > 0;
  place.inode = place.is_local ? disk_->root : shared_;
  for (const std::string& name : place.names) {
    place.parent = place.inode && place.inode->is_directory ? place.inode.get() : nullptr;
    place.inode = nullptr;
    if (!place.parent) break;
    const auto entry = place.parent->entries.find(name);
    if (entry != place.parent->entries.end()) place.inode = entry->second;
  }
  return place;
}

void SimulatedFiles::check_disk(const char* verb, const std::string& path, bool needs_room) const {
  if (options_.is_backdoor) return;
  if (has_crashed_) fail(ErrorKind::io, verb, path, "the node has crashed");
  if (disk_->is_failing) fail(ErrorKind::io, verb, path, "Input/output error");
  if (disk_->is_full && needs_room) fail(ErrorKind::io, verb, path, "No space left on device");
}

std::string SimulatedFiles::absolute(const std::string& path) {
  if (path.empty()) throw Error(ErrorKind::invalid_argument, "a path is empty");
  // The real file system reads URLs and refuses bad paths. For an absolute one it asks the system nothing.
  const bool is_relative = !path.starts_with('/') && !path.starts_with("file:/") &&
                           !(path.find("://") != std::string::npos && path.find("://") < path.find('/'));
  return local_file_system()->absolute(is_relative ? join_path(options_.directory, path) : path);
}

std::optional<FileStatus> SimulatedFiles::status(const std::string& path) {
  check_disk("examine", path);
  const Place place = locate(path);
  return place.inode ? std::optional(status_of(path, *place.inode)) : std::nullopt;
}

std::vector<FileStatus> SimulatedFiles::list(const std::string& directory) {
  check_disk("list", directory);
  const Place place = locate(directory);
  if (!place.inode || !place.inode->is_directory) fail_missing("list", directory);
  std::vector<FileStatus> entries;
  entries.reserve(place.inode->entries.size());
  for (const auto& [name, inode] : place.inode->entries)
    entries.push_back(status_of(join_path(directory, name), *inode));
  return entries;
}

std::unique_ptr<ReadableFile> SimulatedFiles::open(const std::string& path) {
  check_disk("open", path);
  const Place place = locate(path);
  if (!place.inode) fail_missing("open", path);
  return std::make_unique<File>(shared_from_this(), path, place.inode, false);
}

std::shared_ptr<Inode> SimulatedFiles::add(const Place& place, const char* verb, const std::string& path,
                                           bool is_directory) {
  if (!place.parent) fail_missing(verb, path);
  check_disk(verb, path, true);
  auto inode = std::make_shared<Inode>(Inode{.is_directory = is_directory});
  place.parent->entries.insert_or_assign(place.names.back(), inode);
  if (options_.is_backdoor) sync_name(place);
  return inode;
}

std::unique_ptr<WritableFile> SimulatedFiles::open_to_write(const std::string& path, bool keeps_data) {
  check_disk("create", path);
  Place place = locate(path);
  if (place.inode && place.inode->is_directory) fail(ErrorKind::io, "create", path, "Is a directory");
  if (!place.inode) {
    place.inode = add(place, "create", path, false);
  } else if (!keeps_data) {
    // As on a real disk, the old content is gone before the new is safe.
    place.inode->data.clear();
    place.inode->synced_bytes = 0;
  }
  return std::make_unique<File>(shared_from_this(), path, place.inode, !place.is_local);
}

std::unique_ptr<WritableFile> SimulatedFiles::create(const std::string& path) {
  return open_to_write(path, false);
}

std::unique_ptr<WritableFile> SimulatedFiles::open_to_append(const std::string& path) {
  return open_to_write(path, true);
}

bool SimulatedFiles::create_directory(const std::string& path) {
  check_disk("make the directory", path);
  const Place place = locate(path);
  return !place.inode && add(place, "make the directory", path, true);
}

void SimulatedFiles::rename(const std::string& from, const std::string& to) {
  const std::string both = concat(from, " to ", to);
  check_disk("move", both);
  const Place source = locate(from);
  const Place target = locate(to);
  if (!source.inode || !source.parent || !target.parent) fail_missing("move", both);
  if (source.is_local != target.is_local) fail(ErrorKind::io, "move", both, "Invalid cross-device link");
  if (source.inode == target.inode) return;
  const auto fork = std::ranges::mismatch(source.names, target.names);
  if (fork.in1 == source.names.end()) fail(ErrorKind::io, "move", both, "Invalid argument");
  if (fork.in2 == target.names.end()) fail(ErrorKind::already_exists, "move", both, "Directory not empty");
  if (target.inode) {
    if (source.inode->is_directory && !target.inode->is_directory) {
      fail(ErrorKind::not_found, "move", both, "Not a directory");
    }
    if (!source.inode->is_directory && target.inode->is_directory)
      fail(ErrorKind::io, "move", both, "Is a directory");
    if (!target.inode->entries.empty()) fail(ErrorKind::already_exists, "move", both, "Directory not empty");
  }
  target.parent->entries.insert_or_assign(target.names.back(), source.inode);
  source.parent->entries.erase(source.names.back());
  if (!options_.is_backdoor) return;
  source.parent->synced_entries.erase(source.names.back());
  sync_name(target);
}

bool SimulatedFiles::remove(const std::string& path) {
  check_disk("remove", path);
  const Place place = locate(path);
  if (!place.inode) return false;
  if (!place.parent || place.parent == disk_->root.get())
    fail(ErrorKind::io, "remove", path, "Device or resource busy");
  if (options_.is_backdoor) place.parent->synced_entries.erase(place.names.back());
  return place.parent->entries.erase(place.names.back()) > 0;
}

void SimulatedFiles::sync_directory(const std::string& directory) {
  check_disk("sync", directory);
  const Place place = locate(directory);
  if (!place.inode || !place.inode->is_directory) fail_missing("open", directory);
  if (place.is_local) place.inode->synced_entries = place.inode->entries;
  sync_name(place);
}

void SimulatedFiles::sync_name(const Place& place) {
  if (!place.is_local) return;
  Inode* directory = disk_->root.get();
  for (const std::string& name : place.names) {
    directory = (directory->synced_entries[name] = directory->entries.at(name)).get();
  }
}

void SimulatedFiles::lose_unsynced_data(Inode& file) {
  if (options_.torn_writes) file.synced_bytes += random_.below(file.data.size() - file.synced_bytes + 1);
  file.data.resize(file.synced_bytes);
}

void SimulatedFiles::crash() {
  has_crashed_ = true;
  for (const auto& file : std::exchange(open_shared_files_, {})) lose_unsynced_data(*file);
  // After a move of which one side was synced, two names lead to one inode. It keeps the first.
  std::set<const Inode*> reached;
  for (std::vector<std::shared_ptr<Inode>> pending{disk_->root}; !pending.empty();) {
    const std::shared_ptr<Inode> inode = std::move(pending.back());
    pending.pop_back();
    lose_unsynced_data(*inode);
    std::erase_if(inode->synced_entries,
                  [&](const auto& entry) { return !reached.insert(entry.second.get()).second; });
    inode->entries = inode->synced_entries;
    for (const auto& entry : inode->entries) pending.push_back(entry.second);
  }
}

std::vector<FileStatus> SimulatedFiles::files_under(const std::string& path) {
  std::vector<FileStatus> files;
  std::vector<std::pair<std::string, std::shared_ptr<Inode>>> pending;
  pending.emplace_back(path.empty() ? "/" : path, path.empty() ? disk_->root : locate(path).inode);
  while (!pending.empty()) {
    const auto [name, inode] = std::move(pending.back());
    pending.pop_back();
    if (!inode) continue;
    if (!inode->is_directory) files.push_back(status_of(name, *inode));
    for (const auto& entry : inode->entries) pending.emplace_back(join_path(name, entry.first), entry.second);
  }
  return files;
}

std::string SimulatedFiles::corrupt(const std::string& path) {
  std::vector<FileStatus> files = files_under(path);
  std::erase_if(files, [](const FileStatus& file) { return file.size == 0; });
  if (files.empty()) return {};
  const FileStatus& victim = files[random_.below(files.size())];
  char& byte = locate(victim.path).inode->data[random_.below(victim.size)];
  byte = static_cast<char>(byte ^ (1 << random_.below(8)));
  return victim.path;
}

}  // namespace iskra::detail
