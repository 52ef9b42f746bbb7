#include "wire/link_table.hpp"

#include "env/environment.hpp"
#include "wire/dispatcher.hpp"
#include "wire/link.hpp"

#include <iskra/base/text.hpp>

#include <algorithm>

namespace iskra::detail {
namespace {

// What is kept about peers that have gone is forgotten beyond this many of them.
constexpr std::size_t most_remembered = std::size_t{1} << 16;

std::size_t index_of(Lane lane) { return static_cast<std::size_t>(lane); }

}  // namespace

std::shared_ptr<Link> LinkTable::route(const EndpointId& receiver) {
  const std::lock_guard lock(mutex_);
  if (closed_) return nullptr;
  const Route route{receiver.peer, receiver.lane};
  if (const auto found = routes_.find(route); found != routes_.end() && !found->second->is_closed()) {
    return found->second;
  }
  std::shared_ptr<Link> link = open_link_to(receiver);
  if (!link) {
    std::optional<RpcAddress> address = address_of(receiver);
    if (!address) return nullptr;
    link = new_link(receiver.lane);
    if (!dispatchers_[index_of(receiver.lane)].send(Dispatcher::Dial{link, std::move(*address)}))
      return nullptr;
  }
  link->claim({receiver.peer, receiver.lane, ++last_generation_});
  routes_[route] = link;
  routes_by_link_.emplace(link->id(), route);
  return link;
}

AskFailed LinkTable::why_no_route(const EndpointId& receiver) {
  const std::lock_guard lock(mutex_);
  if (closed_) return {ErrorKind::stopped, "the sender's RPC environment has shut down"};
  if (!environment_.transport()) {
    return {ErrorKind::unreachable, "it is in another RPC environment, and the sender's has no network"};
  }
  return {ErrorKind::unreachable,
          receiver.port == 0 ? "its RPC environment listens on no port, and is not connected to the sender's"
                             : "the address of its RPC environment is not known to the sender's"};
}

std::shared_ptr<Link> LinkTable::open_link_to(const EndpointId& receiver) const {
  const auto peer = peers_.find(receiver.peer);
  if (peer == peers_.end()) return nullptr;
  std::shared_ptr<Link> other_lane;
  for (const auto& link : peer->second.links) {
    if (link->is_closed()) continue;
    if (link->lane() == receiver.lane) return link;
    // A peer without a port cannot be dialled on the right lane.
    if (!link->peer().address) other_lane = link;
  }
  return other_lane;
}

std::optional<RpcAddress> LinkTable::address_of(const EndpointId& receiver) const {
  if (!environment_.transport()) return std::nullopt;
  if (const auto known = addresses_.find(receiver.peer); known != addresses_.end())
    return known->second.address;
  if (receiver.port == 0 || receiver.host == PackedHost{}) return std::nullopt;
  return RpcAddress{environment_.transport()->unpack(receiver.host), receiver.port};
}

LinkTable::KnownAddress& LinkTable::known_address(PeerId peer) {
  // References carry a packed host to fall back on.
  if (addresses_.size() >= most_remembered) addresses_.clear();
  return addresses_[peer];
}

PackedHost LinkTable::remember(const RpcAddress& address) {
  if (!environment_.transport()) return {};
  const PeerId peer = peer_id_of(address);
  std::unique_lock lock(mutex_);
  if (const auto packed = known_address(peer).packed) return *packed;
  known_address(peer).address = address;
  lock.unlock();
  const PackedHost packed = environment_.transport()->pack(address.host);
  lock.lock();
  known_address(peer) = {address, packed};
  return packed;
}

std::shared_ptr<Link> LinkTable::new_link(Lane lane) {
  ActorRef<Dispatcher>& dispatcher = dispatchers_[index_of(lane)];
  if (!dispatcher) {
    dispatcher =
        loop_of(environment_.node(), lane).spawn<Dispatcher>("Dispatcher", environment_.shared_from_this());
  }
  return std::make_shared<Link>(++last_link_, lane, environment_.settings(), dispatcher);
}

void LinkTable::accept(Lane lane, std::unique_ptr<Connection> connection) {
  const std::lock_guard lock(mutex_);
  if (closed_) return;
  auto link = new_link(lane);
  dispatchers_[index_of(lane)].send(Dispatcher::Accepted{std::move(link), std::move(connection)});
}

void LinkTable::disconnect(PeerId peer) {
  const AskFailed failure{ErrorKind::cancelled, concat(environment_.self().name, " disconnected")};
  const std::lock_guard lock(mutex_);
  if (const auto found = peers_.find(peer); found != peers_.end()) {
    for (const auto& link : found->second.links) link->abort(failure);
  }
  for (std::size_t lane = 0; lane < lane_count; ++lane) {
    const auto route = routes_.find({peer, static_cast<Lane>(lane)});
    if (route != routes_.end()) route->second->abort(failure);
  }
}

void LinkTable::close(const std::shared_ptr<void>& closing) {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  for (const auto& dispatcher : dispatchers_) {
    if (dispatcher) dispatcher.send(Dispatcher::ShutDown{closing});
  }
}

std::vector<std::shared_ptr<Link>> LinkTable::outlived_by(const Hello& hello) {
  const std::lock_guard lock(mutex_);
  const auto peer = peers_.find(hello.peer.id);
  if (peer == peers_.end() || peer->second.instance == hello.instance) return {};
  return peer->second.links;
}

void LinkTable::add(const std::shared_ptr<Link>& link, std::uint64_t instance,
                    const std::optional<RpcAddress>& dialled) {
  const RpcPeer& who = link->peer();
  const std::lock_guard lock(mutex_);
  // An address that has worked from here is better than the one that the peer advertises.
  if (who.address && (dialled || !addresses_.contains(who.id))) {
    known_address(who.id).address = dialled.value_or(*who.address);
  }
  Peer& peer = peers_[who.id];
  auto connected = peer.announced;
  if (peer.links.empty()) connected.fill(true);
  connected[index_of(link->lane())] = true;
  peer.instance = instance;
  peer.links.push_back(link);
  announce(peer, who, connected);
}

void LinkTable::remove(const Link& link) {
  const std::lock_guard lock(mutex_);
  const auto [first, last] = routes_by_link_.equal_range(link.id());
  for (auto entry = first; entry != last; ++entry) {
    const auto route = routes_.find(entry->second);
    if (route != routes_.end() && route->second.get() == &link) routes_.erase(route);
  }
  routes_by_link_.erase(first, last);

  const auto found = peers_.find(link.peer().id);
  if (found == peers_.end()) return;
  Peer& peer = found->second;
  if (std::erase_if(peer.links, [&](const auto& other) { return other.get() == &link; }) == 0) return;
  auto connected = peer.announced;
  if (peer.links.empty()) connected.fill(false);
  connected[index_of(link.lane())] = false;
  announce(peer, link.peer(), connected);

  // Messages may have been lost although the lane has another link, so both hooks are due.
  const auto same_lane = [&](const auto& other) { return other->lane() == link.lane(); };
  connected[index_of(link.lane())] = std::any_of(peer.links.begin(), peer.links.end(), same_lane);
  announce(peer, link.peer(), connected);
  if (peer.links.empty()) peers_.erase(found);
}

// Under the table's lock, so that every endpoint hears of changes in the order they were made.
void LinkTable::announce(Peer& peer, const RpcPeer& who, std::array<bool, lane_count> connected) {
  if (connected == peer.announced) return;
  for (const auto& mailbox : environment_.endpoints().network_listeners()) {
    const std::size_t lane = index_of(mailbox->lane());
    if (connected[lane] == peer.announced[lane]) continue;
    mailbox->call([who, is_connected = connected[lane]](RpcEndpoint& endpoint) {
      is_connected ? endpoint.on_connected(who) : endpoint.on_disconnected(who);
    });
  }
  peer.announced = connected;
}

void LinkTable::report_error(const RpcPeer& peer, const AskFailed& failure) {
  for (const auto& mailbox : environment_.endpoints().network_listeners()) {
    mailbox->call([peer, failure](RpcEndpoint& endpoint) {
      endpoint.on_network_error(peer, Error(failure.kind, failure.cause));
    });
  }
}

std::shared_ptr<Link> LinkTable::superseded_by(const std::shared_ptr<Link>& link, std::uint64_t instance,
                                               const Claim& claim) {
  const std::lock_guard lock(mutex_);
  if (claims_.size() >= most_remembered) {
    boost::unordered::erase_if(claims_, [](const auto& entry) { return entry.second.link.expired(); });
    if (claims_.size() >= most_remembered / 2) claims_.clear();
  }
  Claimant& claimant = claims_[{instance, claim.peer, claim.lane}];
  if (claim.generation < claimant.generation) return link;
  auto older = std::exchange(claimant, {claim.generation, link}).link.lock();
  return older == link ? nullptr : older;
}

}  // namespace iskra::detail
