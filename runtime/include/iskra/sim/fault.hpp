#pragma once

#include <iskra/base/time.hpp>
#include <iskra/sim/pattern.hpp>

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace iskra {

/// Something that goes wrong in a simulation. The functions in `iskra::fault` make one.
///
/// Wherever a fault names a node it may name a host or a rack, meaning the nodes that run there at the time.
struct Fault {
  enum class Kind : std::uint8_t {
    crash,
    pause,
    slow_down,
    partition,
    block,
    delay,
    drop_connections,
    fail_disk,
    fill_disk,
    corrupt_file,
    restart,
  };

  Kind kind = Kind::crash;
  std::string node;
  std::string other;    ///< The far end of a link, or the path of a file.
  Duration duration{};  ///< Zero lasts until `Simulation::heal`.
  Duration latency{};
  double factor = 1;

  /// The same fault, undone after `span`. For a crash that means a restart.
  Fault lasting(Duration span) const {
    Fault limited = *this;
    limited.duration = span;
    return limited;
  }

  /// Such as "pause executor-1 for 2 s".
  std::string to_text() const;
};

namespace fault {

/// In a fault that a message sets off, these stand for the nodes at its ends.
inline constexpr const char* sender = "<sender>";
inline constexpr const char* receiver = "<receiver>";
/// As the far end of a link: every other node but the test's own.
inline constexpr const char* everyone = "<everyone>";

/// Kills the process. Peers see its connections end, and its files lose what was not synced.
inline Fault crash(std::string node) { return {Fault::Kind::crash, std::move(node)}; }

/// Boots a named node again, after a crash if it is running. An executor is replaced instead.
inline Fault restart(std::string node) { return {Fault::Kind::restart, std::move(node)}; }

/// As SIGSTOP or a long stall: its connections stay, and it notices nothing.
inline Fault pause(std::string node) { return {Fault::Kind::pause, std::move(node)}; }

/// Tasks that start there take `factor` times as long.
inline Fault slow_down(std::string node, double factor) {
  return {.kind = Fault::Kind::slow_down, .node = std::move(node), .factor = factor};
}

/// Nothing passes in either direction. As with TCP, what was written arrives when it ends.
inline Fault partition(std::string one, std::string other = everyone) {
  return {Fault::Kind::partition, std::move(one), std::move(other)};
}

/// A one-way partition.
inline Fault block(std::string from, std::string to) {
  return {Fault::Kind::block, std::move(from), std::move(to)};
}

/// What goes that way takes `latency`, and keeps its order.
inline Fault delay(std::string from, std::string to, Duration latency) {
  return {.kind = Fault::Kind::delay, .node = std::move(from), .other = std::move(to), .latency = latency};
}

/// Resets the connections between them. What was on its way is lost.
inline Fault drop_connections(std::string one, std::string other = everyone) {
  return {Fault::Kind::drop_connections, std::move(one), std::move(other)};
}

/// Each of the node's file calls fails with `ErrorKind::io`.
inline Fault fail_disk(std::string node) { return {Fault::Kind::fail_disk, std::move(node)}; }

/// The node can make no file, and an append fails after writing a part.
inline Fault fill_disk(std::string node) { return {Fault::Kind::fill_disk, std::move(node)}; }

/// Flips a bit in a file at or under `path` as the node sees it; by default, in one of its local files.
inline Fault corrupt_file(std::string node, std::string path = {}) {
  return {Fault::Kind::corrupt_file, std::move(node), std::move(path)};
}

}  // namespace fault

inline const Fault crash_receiver = fault::crash(fault::receiver);
inline const Fault crash_sender = fault::crash(fault::sender);

/// Bounds on faults that a seed draws. Each seed uses its own subset of the kinds. A fault strikes at a
/// random time or at a random message, and undoes itself; a crashed node restarts or is replaced.
struct FaultMix {
  int most_faults = 4;
  std::vector<Fault::Kind> kinds;                    ///< Empty for all.
  Duration within = std::chrono::milliseconds(500);  ///< Those that strike at a time do so this soon.
  int within_messages = 100;                         ///< The others do at one of this many next messages.
  Duration longest = std::chrono::seconds(10);   ///< Durations spread evenly over its orders of magnitude.
  std::vector<std::string> spared = {"driver"};  ///< These may only be the far end of a link.
  /// Only these messages count. If it names a type, a fault of a link strikes the one that the message took.
  MessagePattern messages;
};

/// A fault of a FaultMix that has struck.
struct DrawnFault {
  int number = 0;  ///< Among all that the seed drew.
  Duration time{};
  Fault fault;
};

}  // namespace iskra
