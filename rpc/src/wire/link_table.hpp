#pragma once

#include "env/ask_table.hpp"
#include "env/names.hpp"
#include "wire/frames.hpp"

#include <iskra/actors/actor.hpp>

#include <boost/unordered/unordered_flat_map.hpp>

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

namespace iskra::detail {

class Dispatcher;
class Environment;
class Link;

/// Which link leads to which peer, and what endpoints have been told of that. Any thread may call it.
class LinkTable {
 public:
  explicit LinkTable(Environment& environment) : environment_(environment) {}

  /// The link for messages to `receiver`: the same one until it closes, then one that the peer has opened, or
  /// else a new one. Null if there can be none.
  std::shared_ptr<Link> route(const EndpointId& receiver);
  AskFailed why_no_route(const EndpointId& receiver);

  /// Notes that `address` is to be dialled by its name, and packs its host.
  PackedHost remember(const RpcAddress& address);

  void accept(Lane lane, std::unique_ptr<Connection> connection);
  void disconnect(PeerId peer);

  /// Ends every link. `closing` is released when that is done.
  void close(const std::shared_ptr<void>& closing);

  // For the Dispatchers. They queue the endpoints' hooks.

  /// Returns the links to an earlier life of the peer, which must end before `add`.
  std::vector<std::shared_ptr<Link>> outlived_by(const Hello& hello);
  void add(const std::shared_ptr<Link>& link, std::uint64_t instance,
           const std::optional<RpcAddress>& dialled);
  void remove(const Link& link);
  void report_error(const RpcPeer& peer, const AskFailed& failure);

  /// Of two links that carry the same route of a peer, returns the older: its sender has given it up, so
  /// whatever it still brings would arrive out of order.
  std::shared_ptr<Link> superseded_by(const std::shared_ptr<Link>& link, std::uint64_t instance,
                                      const Claim& claim);

 private:
  using Route = std::pair<PeerId, Lane>;

  struct Peer {
    std::uint64_t instance = 0;
    std::vector<std::shared_ptr<Link>> links;
    std::array<bool, lane_count> announced{};  ///< Whether the endpoints of a lane take it to be connected.
  };

  struct KnownAddress {
    RpcAddress address;
    std::optional<PackedHost> packed;
  };

  struct Claimant {
    std::uint64_t generation = 0;
    std::weak_ptr<Link> link;
  };

  std::shared_ptr<Link> open_link_to(const EndpointId& receiver) const;
  std::optional<RpcAddress> address_of(const EndpointId& receiver) const;
  KnownAddress& known_address(PeerId peer);
  std::shared_ptr<Link> new_link(Lane lane);
  void announce(Peer& peer, const RpcPeer& who, std::array<bool, lane_count> connected);

  Environment& environment_;
  std::mutex mutex_;
  bool closed_ = false;
  std::uint64_t last_link_ = 0;
  std::uint64_t last_generation_ = 0;
  std::array<ActorRef<Dispatcher>, lane_count> dispatchers_;
  boost::unordered_flat_map<Route, std::shared_ptr<Link>> routes_;
  std::multimap<std::uint64_t, Route> routes_by_link_;
  boost::unordered_flat_map<PeerId, Peer> peers_;
  boost::unordered_flat_map<PeerId, KnownAddress> addresses_;
  boost::unordered_flat_map<std::tuple<std::uint64_t, PeerId, Lane>, Claimant> claims_;
};

}  // namespace iskra::detail
