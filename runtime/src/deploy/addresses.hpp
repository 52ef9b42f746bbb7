#pragma once

#include <iskra/rpc/address.hpp>

#include <string>

// Which of this machine's addresses to give to others. These may wait for a name server.
namespace iskra::detail {

std::string own_host_name();

/// The address of this machine's name, unless that is loopback; else that of an interface, IPv4 before IPv6;
/// else loopback.
std::string own_address();

/// The address from which this machine reaches `peer`. Nothing is sent. Throws ErrorKind::unreachable.
std::string address_towards(const RpcAddress& peer);

/// "::" where the machine has IPv6, which then takes IPv4 too, and else "0.0.0.0".
std::string every_address();

}  // namespace iskra::detail
