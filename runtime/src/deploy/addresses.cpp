#include "deploy/addresses.hpp"

#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>
#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>
#include <system_error>
#include <vector>

#include "deploy/process.hpp"

namespace iskra::detail {
namespace {

using ResolvedAddresses = std::unique_ptr<addrinfo, decltype(&freeaddrinfo)>;

ResolvedAddresses resolve_addresses(const RpcAddress& address, int& error) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_family = AF_UNSPEC, .ai_socktype = SOCK_DGRAM};
  addrinfo* found = nullptr;
  error = getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &found);
  return {error == 0 ? found : nullptr, freeaddrinfo};
}

std::string numeric_address(const sockaddr* address) {
  std::array<char, NI_MAXHOST> text{};
  const socklen_t length = address->sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6);
  getnameinfo(address, length, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
  return text.data();
}

/// Those that another machine might reach.
std::vector<std::string> interface_addresses() {
  std::vector<std::string> addresses;
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return addresses;
  const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> owner(first, freeifaddrs);
  for (const int family : {AF_INET, AF_INET6}) {
    for (const ifaddrs* each = first; each != nullptr; each = each->ifa_next) {
      if (each->ifa_addr == nullptr || each->ifa_addr->sa_family != family) continue;
      if ((each->ifa_flags & (IFF_UP | IFF_LOOPBACK)) != IFF_UP) continue;
      std::string address = numeric_address(each->ifa_addr);
      if (!address.starts_with("fe80:") && !address.starts_with("169.254."))
        addresses.push_back(std::move(address));
    }
  }
  return addresses;
}

}  // namespace

std::string own_host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::string own_address() {
  const std::vector<std::string> addresses = interface_addresses();
  if (addresses.size() <= 1) return addresses.empty() ? "127.0.0.1" : addresses.front();
  int error = 0;
  const ResolvedAddresses named = resolve_addresses({own_host_name(), 0}, error);
  for (const addrinfo* each = named.get(); each != nullptr; each = each->ai_next) {
    if (std::string address = numeric_address(each->ai_addr); std::ranges::count(addresses, address) > 0) {
      return address;
    }
  }
  return addresses.front();
}

std::string address_towards(const RpcAddress& peer) {
  int error = 0;
  const ResolvedAddresses candidates = resolve_addresses(peer, error);
  std::string why = gai_strerror(error);
  for (const addrinfo* each = candidates.get(); each != nullptr; each = each->ai_next) {
    // Connecting a datagram socket only asks the routing table.
    const Descriptor probe(socket(each->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    sockaddr_storage own{};
    socklen_t length = sizeof own;
    if (probe && connect(probe.number(), each->ai_addr, each->ai_addrlen) == 0 &&
        getsockname(probe.number(), reinterpret_cast<sockaddr*>(&own), &length) == 0) {
      return numeric_address(reinterpret_cast<const sockaddr*>(&own));
    }
    why = std::generic_category().message(errno);
  }
  throw Error(ErrorKind::unreachable, concat("cannot reach ", one_line(peer.to_string()), ": ", why));
}

std::string every_address() {
  return Descriptor(socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0)) ? "::" : "0.0.0.0";
}

}  // namespace iskra::detail
