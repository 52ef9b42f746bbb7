#pragma once

#include <iskra/rpc/rpc_endpoint_ref.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace iskra::detail {

inline constexpr std::size_t lane_count = 3;

/// An endpoint's key. Every process gets the same from the same name.
std::uint64_t hash_name(std::string_view name) noexcept;

PeerId peer_id_of(const RpcAddress& address);

/// Sets the key and the label.
void set_name(EndpointId& id, std::string_view name) noexcept;

/// The peer's name and address, as far as they are known.
std::string describe(const RpcPeer& peer);

}  // namespace iskra::detail
