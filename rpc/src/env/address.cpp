#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>
#include <iskra/rpc/address.hpp>

#include <charconv>

namespace iskra {

RpcAddress RpcAddress::parse(std::string_view text) {
  const auto refuse = [&](std::string_view cause) {
    return Error(ErrorKind::invalid_argument,
                 concat("'", one_line(text), "' is not host:port or [IPv6]:port: ", cause));
  };
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos || text.ends_with(']')) throw refuse("it has no port");

  std::string_view host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) {
    host = host.substr(1, host.size() - 2);
  } else if (host.find(':') != std::string_view::npos) {
    throw refuse("an IPv6 address needs brackets");
  }
  if (host.empty()) throw refuse("it has no host");
  for (const char letter : host) {
    if (letter <= ' ' || letter > '~' || std::string_view("[]/@").find(letter) != std::string_view::npos) {
      throw refuse("the host has a character that no host has");
    }
  }

  RpcAddress address{std::string(host), 0};
  const char* end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data() + colon + 1, end, address.port);
  if (error != std::errc{} || rest != end || address.port == 0) throw refuse("a port is from 1 to 65535");
  return address;
}

std::string RpcAddress::to_string() const {
  return host.find(':') == std::string::npos ? concat(host, ':', port) : concat('[', host, "]:", port);
}

std::string_view lane_name(Lane lane) noexcept {
  return lane == Lane::control ? "control" : (lane == Lane::user ? "user" : "bulk");
}

}  // namespace iskra
