#pragma once

#include <iskra/actor_jobs/actor_system.hpp>

#include <cstdint>
#include <string>
#include <string_view>

// A reference to a spawned actor names no process. It holds the actor's whole name, "group" or "group/key",
// and the unit by which it is routed.
namespace iskra::actor_jobs {

using detail::ActorUnitId;
using detail::EndpointId;

inline constexpr const char* directory_name = "ActorDirectory";
inline constexpr const char* host_name = "ActorHost";

/// Throws ErrorKind::invalid_argument.
void check_spec(const detail::ActorSpec& spec);

EndpointId movable_id(std::string_view name, int shard);
int shard_of(std::string_view key, int shards);

/// Throws ErrorKind::invalid_argument unless the reference is to a spawned actor.
ActorUnitId unit_of(const EndpointId& id);
/// Equal for all references into a unit.
std::uint64_t route_key(const EndpointId& id);
std::uint64_t route_key(const ActorUnitId& unit);

std::string_view group_of(std::string_view name);
/// Empty for a single actor.
std::string_view key_of(std::string_view name);

/// As in "actor 'best' has died: ...".
std::string describe_exit(std::string_view name, const ActorExit& exit);

}  // namespace iskra::actor_jobs
