#pragma once

#include <iskra/sim/pattern.hpp>

#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sim/cluster.hpp"

namespace iskra::detail {

/// A rule that holds or drops messages, and the messages that it holds.
struct Interception {
  struct Held {
    TraceLog::Record record;
    UniqueFunction<void()> release;
  };

  /// Throws `invalid_argument`.
  const Held& at(std::size_t index) const;
  void settle(std::size_t index, TraceEvent::Fate fate);
  void end(TraceEvent::Fate fate);

  Cluster* cluster = nullptr;
  MessagePattern pattern;
  std::size_t remaining = 0;
  MessageTap::Verdict verdict = MessageTap::Verdict::hold;
  std::deque<Held> held;
};

/// Every message of a simulation passes here: it is traced, may be held or dropped, and may set a script off.
class MessageGate final : public MessageTap {
 public:
  /// Gets the nodes at the ends of the message.
  using Reaction = std::function<void(const std::string& sender, const std::string& receiver)>;

  struct Trigger {
    MessagePattern pattern;
    int remaining = 0;
    bool is_before = false;
    Reaction reaction;
  };

  void attach(Cluster& cluster) noexcept { cluster_ = &cluster; }

  /// `observer` hears that tracing a message is no part of the node's step.
  void tell(std::function<void(std::string_view)> observer) { observer_ = std::move(observer); }

  std::shared_ptr<Interception> intercept(MessagePattern pattern, std::size_t count, Verdict verdict);
  void add(Trigger trigger);

  /// Runs the reactions that waited for their message to be handled.
  void after_step();

  /// Ends every rule and trigger.
  void clear(TraceEvent::Fate fate_of_held);

  std::vector<std::string> held_messages() const;

  Verdict see(const TappedMessage& message) override;
  void hold(UniqueFunction<void()> release) override;

 private:
  Verdict judge(const TappedMessage& message);
  void pull_triggers(const TappedMessage& message);

  Cluster* cluster_ = nullptr;
  std::vector<std::shared_ptr<Interception>> interceptions_;
  std::vector<Trigger> triggers_;
  std::vector<std::function<void()>> due_;
  Interception* holding_ = nullptr;
  std::function<void(std::string_view)> observer_;
};

}  // namespace iskra::detail
