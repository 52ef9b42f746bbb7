#pragma once

#include <iskra/base/error.hpp>
#include <iskra/base/time.hpp>
#include <iskra/rpc/rpc_endpoint_ref.hpp>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

namespace iskra {

/// Where an actor runs. If the place is gone when the actor restarts, any executor will do.
struct Placement {
  enum class Kind : std::uint8_t { anywhere, spread, executor, host, beside, driver };

  /// The executor with the fewest actors.
  static Placement anywhere() { return {}; }
  /// The host, and there the executor, with the fewest actors of the same class.
  static Placement spread() { return {Kind::spread}; }
  static Placement on_executor(std::string id) { return {Kind::executor, std::move(id)}; }
  static Placement on_host(std::string host) { return {Kind::host, std::move(host)}; }
  static Placement on_driver() { return {Kind::driver}; }

  /// In the same process as another spawned actor.
  template <class P>
  static Placement beside(const RpcEndpointRef<P>& actor) {
    return {Kind::beside, {}, actor.target().id};
  }

  Kind kind = Kind::anywhere;
  std::string place;
  detail::EndpointId neighbour;
};

/// What follows an error that a one-way handler, a timer or a hook throws. The error of an ask goes to the
/// asker instead, and the actor carries on.
enum class OnError : std::uint8_t {
  automatic,  ///< `restart` for an actor that saves its state, and `stop` for any other.
  stop,       ///< The actor dies, and its references say why.
  resume,     ///< It takes its next message.
  restart,    ///< A new object takes its next message, with the state that was last saved, if any.
};

struct Supervision {
  OnError on_error = OnError::automatic;
  /// Whether it restarts when its executor is lost. By default: if `on_error` comes to `restart`, or is
  /// `resume` and the actor saves its state.
  std::optional<bool> restart_if_lost;

  /// One more failure kills it. The count starts again once it has run for `forgive_after`.
  int max_restarts = 10;
  Duration forgive_after = std::chrono::minutes(1);
  /// The wait before a restart doubles each time, from the first of these to the second.
  Duration first_backoff = std::chrono::milliseconds(100);
  Duration longest_backoff = std::chrono::seconds(10);
};

struct SpawnOptions {
  /// Unique among the application's living actors: 1 to 61 bytes, without '/', '@' or NUL.
  std::string name;
  Placement placement;
  /// So many of its executor's cores get no tasks while it lives.
  int cores = 0;
  /// Gives it a thread of its own, so that its long handlers delay no other actor.
  bool isolated = false;
  Supervision supervision;
};

/// How an actor ended for good.
struct ActorExit {
  bool has_died() const noexcept { return error.has_value(); }

  std::optional<ErrorKind> error;  ///< Empty after an orderly stop.
  std::string reason;
};

}  // namespace iskra
