#include "actor_jobs/names.hpp"

#include <iskra/base/text.hpp>
#include <iskra/rpc/hosting.hpp>

#include <xxhash.h>

#include <algorithm>
#include <cstring>

namespace iskra::actor_jobs {
namespace {

constexpr std::size_t longest_name = std::tuple_size_v<decltype(EndpointId::label)>;

std::uint64_t hash_unit(std::string_view group, int shard) {
  return XXH3_64bits_withSeed(group.data(), group.size(), static_cast<std::uint64_t>(shard) + 1);
}

}  // namespace

void check_spec(const detail::ActorSpec& spec) {
  const SpawnOptions& options = spec.options;
  const Supervision& supervision = options.supervision;
  const auto require = [&](bool holds, const std::string& rule) {
    if (holds) return;
    throw Error(ErrorKind::invalid_argument,
                concat("cannot spawn '", one_line(options.name.substr(0, 200)), "': ", rule));
  };
  const std::size_t longest = spec.shards > 0 ? longest_name - 2 : longest_name;
  require(!options.name.empty() && options.name.size() <= longest &&
              options.name.find_first_of(std::string_view("/@\0", 3)) == std::string::npos,
          concat("a name has 1 to ", longest, " bytes, and no /, @ or NUL"));
  require(options.name != directory_name && options.name != host_name, "that name is Iskra's own");
  require(options.cores >= 0, "it cannot reserve a negative number of cores");
  require(!options.isolated || spec.shards == 0, "sharded actors cannot each have a thread");
  require(supervision.max_restarts >= 0 && supervision.first_backoff >= Duration::zero() &&
              supervision.longest_backoff >= supervision.first_backoff,
          "max_restarts and first_backoff cannot be negative, nor longest_backoff below first_backoff");
  if (options.placement.kind == Placement::Kind::beside) unit_of(options.placement.neighbour);
}

EndpointId movable_id(std::string_view name, int shard) {
  EndpointId id{
      .peer = detail::movable_peer, .port = static_cast<std::uint16_t>(shard + 1), .lane = Lane::user};
  detail::Hosting::set_name(id, name);
  const std::uint64_t key = hash_unit(group_of(name), shard);
  std::memcpy(id.host.data(), &key, sizeof key);
  return id;
}

// Saved state lies under its shard's number, so this must never change.
int shard_of(std::string_view key, int shards) {
  return static_cast<int>(XXH3_64bits(key.data(), key.size()) % static_cast<std::uint64_t>(shards));
}

ActorUnitId unit_of(const EndpointId& id) {
  if (id.peer != detail::movable_peer) {
    throw Error(ErrorKind::invalid_argument, concat("'", one_line(id.name()), "' is not a spawned actor"));
  }
  return {std::string(group_of(id.name())), id.port - 1};
}

std::uint64_t route_key(const EndpointId& id) {
  std::uint64_t key = 0;
  std::memcpy(&key, id.host.data(), sizeof key);
  return key;
}

std::uint64_t route_key(const ActorUnitId& unit) { return hash_unit(unit.group, unit.shard); }

std::string_view group_of(std::string_view name) { return name.substr(0, name.find('/')); }

std::string_view key_of(std::string_view name) {
  return name.substr(std::min(name.size(), group_of(name).size() + 1));
}

std::string describe_exit(std::string_view name, const ActorExit& exit) {
  return concat("actor '", one_line(name), exit.has_died() ? "' has died: " : "' has stopped: ", exit.reason);
}

}  // namespace iskra::actor_jobs

namespace iskra::detail {

Target shard_member(const Target& group, int shards, std::string_view key) {
  if (shards <= 0) throw Error(ErrorKind::invalid_argument, "this group of sharded actors is empty");
  const std::string_view name = group.id.name();
  if (key.empty() || key.find('\0') != std::string_view::npos) {
    throw Error(ErrorKind::invalid_argument,
                concat("a key of '", one_line(name), "' cannot be empty or hold NUL"));
  }
  if (name.size() + 1 + key.size() > actor_jobs::longest_name) {
    throw Error(ErrorKind::limit,
                concat("a key of '", one_line(name), "' has at most ",
                       actor_jobs::longest_name - 1 - name.size(), " bytes, not ", key.size()));
  }
  auto whole = group.id.label;
  whole[name.size()] = '/';
  key.copy(&whole[name.size() + 1], key.size());
  return {
      actor_jobs::movable_id({whole.data(), name.size() + 1 + key.size()}, actor_jobs::shard_of(key, shards)),
      group.home};
}

}  // namespace iskra::detail
