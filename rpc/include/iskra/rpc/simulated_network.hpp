#pragma once

#include <iskra/actors/seeded_loop.hpp>
#include <iskra/rpc/transport.hpp>

#include <cstdint>
#include <memory>
#include <string>

namespace iskra {

namespace detail {
class Network;
}

/// Carries the production wire format in memory, in virtual time. As with TCP, a connection keeps its order,
/// loses bytes only by breaking, and may deliver them in other pieces than they were written in.
///
/// Faults name nodes by `Node::name`, so they hold across restarts. Only the simulation's thread may call it.
class SimulatedNetwork {
 public:
  /// Each write takes a seeded time in this range.
  struct Delay {
    Duration shortest = std::chrono::microseconds(50);
    Duration longest = std::chrono::microseconds(500);
  };

  SimulatedNetwork(SeededLoop& loop, std::uint64_t seed);
  SimulatedNetwork(const SimulatedNetwork&) = delete;
  SimulatedNetwork& operator=(const SimulatedNetwork&) = delete;
  ~SimulatedNetwork();

  /// The transport of a node on `host`. It listens there, whatever its bind host. When the node crashes, its
  /// port closes and its peers' connections end, as after SIGKILL; `partition` it first for a power cut.
  std::unique_ptr<Transport> attach(SeededNode& node, std::string host);

  /// Holds back all that goes from one node to the other, until `unblock` or `heal`. No connection breaks,
  /// and new ones time out.
  void block(const std::string& from, const std::string& to);
  void unblock(const std::string& from, const std::string& to);

  /// Blocks both ways.
  void partition(const std::string& one, const std::string& other);

  /// Ends every block, and every delay that was set for a pair.
  void heal();

  /// Resets the connections between two nodes; what was on its way is lost. Returns how many there were.
  int drop_connections(const std::string& one, const std::string& other);

  void set_delay(Delay delay);
  void set_delay(const std::string& from, const std::string& to, Delay delay);

 private:
  std::shared_ptr<detail::Network> network_;
};

}  // namespace iskra
