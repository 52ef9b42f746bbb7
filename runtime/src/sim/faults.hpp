#pragma once

#include <iskra/sim/fault.hpp>

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "sim/application.hpp"
#include "sim/cluster.hpp"

namespace iskra::detail {

inline bool is_of_link(Fault::Kind kind) noexcept {
  using Kind = Fault::Kind;
  return kind == Kind::partition || kind == Kind::block || kind == Kind::delay ||
         kind == Kind::drop_connections;
}

/// Applies faults to a cluster, and undoes them.
class FaultInjector {
 public:
  FaultInjector(Cluster& cluster, SimulatedApplication& application)
      : cluster_(cluster), application_(application) {}

  /// Throws `invalid_argument` for a fault that cannot be right whatever the cluster holds.
  static void validate(const Fault& fault, bool on_message);

  void inject(const Fault& fault);
  void heal();

  /// One line for each.
  std::vector<std::string> in_force() const;

 private:
  /// A lasting fault of one node, or of one direction of one link.
  struct Effect {
    Fault::Kind kind;
    std::string node;
    std::string other;

    bool operator<(const Effect& right) const {
      return std::tie(kind, node, other) < std::tie(right.kind, right.node, right.other);
    }
  };

  std::vector<std::string> resolve(const std::string& name);
  void strike_node(const Fault& fault, Member& member);
  void strike_link(const Fault& fault, const std::string& from, const std::string& to);
  void restart(Member& member);
  void remember(const Effect& effect, Duration duration);
  void undo(const Effect& effect);

  Cluster& cluster_;
  SimulatedApplication& application_;
  std::map<Effect, Instant> ends_;
};

}  // namespace iskra::detail
