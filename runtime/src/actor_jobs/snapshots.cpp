#include "actor_jobs/snapshots.hpp"

#include <iskra/base/log.hpp>
#include <iskra/codec/codec.hpp>

#include <fmt/format.h>
#include <xxhash.h>

#include <charconv>
#include <cstdint>
#include <utility>

#include "io/object_store.hpp"
#include "io/overlap_requests.hpp"

namespace iskra::actor_jobs {
namespace {

using detail::StateSnapshot;

constexpr std::string_view magic = "IskraSt1";
constexpr std::size_t header_bytes = magic.size() + sizeof(std::uint64_t);
constexpr std::string_view owner_prefix = "owner-";
constexpr std::string_view drafts_name = "drafts";

// Capitals are escaped too, since some stores take no notice of case.
std::string escaped(std::string_view name) {
  std::string text;
  for (const char letter : name) {
    const bool is_plain =
        (letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9') || letter == '-';
    text += is_plain ? std::string(1, letter) : fmt::format("%{:02X}", static_cast<unsigned char>(letter));
  }
  return text;
}

std::string file_for(std::string_view key) { return escaped(key) + ".state"; }

std::string durable_directory(FileSystem& files, const std::string& parent, std::string_view name) {
  std::string path = join_path(parent, name);
  files.create_directory(path);
  files.sync_directory(parent);
  return path;
}

std::optional<std::uint64_t> owner_number(std::string_view name) {
  if (!name.starts_with(owner_prefix)) return std::nullopt;
  std::uint64_t number = 0;
  const char* const end = name.data() + name.size();
  const auto parsed = std::from_chars(name.data() + owner_prefix.size(), end, number);
  return parsed.ec == std::errc() && parsed.ptr == end ? std::optional(number) : std::nullopt;
}

/// On an object store the snapshots stay where they are, and an owner is a file beside them.
void take_over_objects(FileSystem& files, detail::ObjectStore& store, const std::string& owner) {
  const std::string home(parent_path(owner));
  if (!store.lists_uploads_by_directory(owner)) {
    throw Error(
        ErrorKind::refused,
        concat("its state cannot be kept in ", home, ": that server does not list a directory's uploads, ",
               "so a replaced actor could overwrite it. Choose another checkpoint directory"));
  }
  std::vector<std::string> earlier;
  for (FileStatus& entry : files.list(home)) {
    if (owner_number(file_name(entry.path))) earlier.push_back(std::move(entry.path));
  }
  files.write_file(owner, "owner\n");  // An empty object takes a second request to tell from a directory.
  store.remove_files(earlier);
  // A save that still saw its owner began its upload before, so it is either published by now or ended here.
  store.discard(store.uploads(home));
}

}  // namespace

std::string claim_state(FileSystem& files, const std::string& checkpoints, const detail::ActorUnitId& unit,
                        int shards) {
  if (files.object_store(checkpoints) == nullptr) files.create_directories(checkpoints);
  files.sync_directory(std::string(parent_path(checkpoints)));
  const std::string group =
      durable_directory(files, durable_directory(files, checkpoints, "actors"), escaped(unit.group));
  const std::string layout = shards == 0 ? "single" : concat("shards-", shards);
  for (const FileStatus& entry : files.list(group)) {
    if (!entry.is_directory || file_name(entry.path) == layout) continue;
    throw Error(ErrorKind::invalid_argument,
                concat("its state was saved as ", entry.path, ", and would not be found as ", layout,
                       ": spawn it with as many shards as before"));
  }
  std::string home = durable_directory(files, group, layout);
  if (shards > 0) home = durable_directory(files, home, std::to_string(unit.shard));

  std::optional<std::uint64_t> last;
  for (const FileStatus& entry : files.list(home)) last = std::max(last, owner_number(file_name(entry.path)));
  std::string mine = join_path(home, concat(owner_prefix, last.value_or(0) + 1));
  if (detail::ObjectStore* store = files.object_store(home)) {
    take_over_objects(files, *store, mine);
    return mine;
  }
  if (last) {
    files.rename(join_path(home, concat(owner_prefix, *last)), mine);
  } else {
    files.create_directory(mine);
  }
  files.sync_directory(home);
  // A rename of the last owner's that is under way has either happened by now, or finds its draft gone.
  files.remove(join_path(mine, drafts_name));
  durable_directory(files, mine, drafts_name);
  return mine;
}

void SnapshotStore::require_ownership() {
  if (files_->status(directory_)) return;
  throw Error(ErrorKind::refused,
              concat("it has been replaced, and no longer owns its state in ", directory_,
                     ", or else this executor does not share that file system with the driver"));
}

std::string SnapshotStore::path_of(const std::string& name) const {
  return join_path(files_->object_store(directory_) != nullptr ? parent_path(directory_) : directory_, name);
}

Future<std::optional<StateSnapshot>> SnapshotStore::load(std::string_view key) {
  Promise<std::optional<StateSnapshot>> loaded;
  auto result = loaded.future();
  loop_->post([self = shared_from_this(), name = file_for(key), loaded = std::move(loaded)]() mutable {
    loaded.set_from([&] { return self->read(name); });
  });
  return result;
}

std::optional<StateSnapshot> SnapshotStore::read(const std::string& name) {
  // What is read counts as saved, so it must not be what a failed save left undecided.
  if (has_unsynced_names_) files_->sync_directory(directory_);
  has_unsynced_names_ = false;
  const std::string path = path_of(name);
  if (!files_->status(path)) {
    // Otherwise a replaced actor would start from nothing.
    require_ownership();
    return std::nullopt;
  }
  const Bytes file(files_->read_file(path));
  // There, finding the file proves nothing.
  if (files_->object_store(path) != nullptr) require_ownership();
  const bool has_header = file.size() >= header_bytes && file.view().starts_with(magic);
  const Bytes body = has_header ? file.slice(header_bytes, std::string_view::npos) : Bytes();
  if (!has_header || decode<std::uint64_t>(file.view().substr(magic.size(), sizeof(std::uint64_t))) !=
                         XXH3_64bits(body.view().data(), body.size())) {
    throw Error(ErrorKind::corrupt, concat(path, " is damaged, or is no snapshot in this version's format"));
  }
  return decode<StateSnapshot>(body);
}

Future<void> SnapshotStore::save(std::string_view key, StateSnapshot snapshot) {
  std::unique_lock lock(mutex_);
  const bool is_first = waiting_.empty();
  Waiting& waiting = waiting_[file_for(key)];
  waiting.snapshot = std::move(snapshot);
  Future<void> saved = waiting.savers.emplace_back().future();
  // Under the lock, so that no load of this key can get ahead of it.
  if (is_first) loop_->post([self = shared_from_this()] { self->write_waiting(); });
  return saved;
}

void SnapshotStore::write(const std::string& name, const StateSnapshot& snapshot) {
  const Bytes body = encode(snapshot);
  const std::string content =
      concat(magic, encode(std::uint64_t{XXH3_64bits(body.view().data(), body.size())}).view(), body.view());
  if (detail::ObjectStore* store = files_->object_store(directory_)) {
    const auto upload = store->begin_upload(path_of(name));
    // Listed before the check, so that none of them is a later owner's.
    const auto twins = upload->possible_twins();
    require_ownership();
    store->discard(twins);
    upload->append(content);
    upload->close();
    store->publish(path_of(name), upload->ticket());
    upload->keep();
    return;
  }
  const std::string draft = join_path(join_path(directory_, drafts_name), name);
  const auto file = files_->create(draft);
  file->append(content);
  file->sync();
  file->close();
  has_unsynced_names_ = true;
  files_->rename(draft, path_of(name));
}

void SnapshotStore::write_waiting() {
  std::unique_lock lock(mutex_);
  std::map<std::string, Waiting> batch = std::exchange(waiting_, {});
  lock.unlock();

  const auto attempt = [this](const auto& step) -> std::exception_ptr {
    try {
      try {
        step();
      } catch (const Error&) {
        require_ownership();
        throw;
      }
    } catch (const Error& error) {
      log_warning("an actor's state was not saved: ", error.what());
      return std::current_exception();
    }
    return nullptr;
  };
  std::vector<std::pair<const std::string, Waiting>*> entries;
  entries.reserve(batch.size());
  for (auto& entry : batch) entries.push_back(&entry);
  const auto write_entry = [&](std::size_t index) {
    auto& entry = *entries[index];
    entry.second.error = attempt([&] { write(entry.first, entry.second.snapshot); });
  };
  detail::overlap_requests(entries.size(), write_entry, files_->is_remote(directory_));
  // This finds the directory by its name, so it also proves that the renames came before any new owner.
  const std::exception_ptr sync_error = !has_unsynced_names_ ? nullptr : attempt([this] {
    files_->sync_directory(directory_);
    has_unsynced_names_ = false;
  });
  for (auto& [name, waiting] : batch) {
    const std::exception_ptr error = waiting.error ? waiting.error : sync_error;
    for (Promise<void>& saver : waiting.savers) error ? saver.set_error(error) : saver.set_value();
  }
}

Future<void> SnapshotStore::flush() {
  Promise<void> flushed;
  Future<void> result = flushed.future();
  loop_->post([flushed = std::move(flushed)]() mutable { flushed.set_value(); });
  return result;
}

}  // namespace iskra::actor_jobs

namespace iskra::detail {

void refuse_snapshot(const StateSnapshot& snapshot, std::string_view type_name, int type_version) {
  const bool is_namesake = snapshot.type_name == type_name && snapshot.type_version == type_version;
  throw Error(
      ErrorKind::corrupt,
      concat("its snapshot holds ", one_line(snapshot.type_name), " version ", snapshot.type_version,
             is_namesake ? " with other fields than it has now: raise type_version, and give it"
                         : concat(", but its state is ", type_name, " version ", type_version, ": give that"),
             " a `Previous` and a `migrate` that lead from the old struct"));
}

}  // namespace iskra::detail
