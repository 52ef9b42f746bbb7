#pragma once

#include <iskra/sim/simulation.hpp>

#include <functional>
#include <vector>

#include "sim/faults.hpp"
#include "sim/message_gate.hpp"

namespace iskra::detail {

/// What is to happen later in a simulation: the test's own actions, and the faults that its seed draws.
class Script {
 public:
  Script(Cluster& cluster, MessageGate& gate, FaultInjector& faults)
      : cluster_(cluster), gate_(gate), faults_(faults) {}

  void at(Duration time, Simulation::Action action);
  void on_message(int nth, MessagePattern pattern, bool is_before, Simulation::Action action);

  void add_random_faults(const FaultMix& mix);
  const std::vector<DrawnFault>& drawn_faults() const noexcept { return drawn_; }

  /// Cancels what was to happen at a time.
  void cancel_timers() noexcept { timers_.clear(); }

 private:
  void run_at(Duration time, std::function<void()> function);
  void strike(int number, Fault::Kind kind, const FaultMix& mix, Random random, const std::string& sender,
              const std::string& receiver);

  Cluster& cluster_;
  MessageGate& gate_;
  FaultInjector& faults_;
  std::vector<Timer> timers_;
  std::uint64_t mixes_ = 0;
  int next_number_ = 0;
  std::vector<DrawnFault> drawn_;
};

}  // namespace iskra::detail
