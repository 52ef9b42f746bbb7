#include "sim/message_gate.hpp"

namespace iskra {

namespace {
using Fate = TraceEvent::Fate;
}

namespace detail {

const Interception::Held& Interception::at(std::size_t index) const {
  if (index < held.size()) return held[index];
  throw Error(ErrorKind::invalid_argument, concat("the hold on ", pattern.to_text(), " has ", held.size(),
                                                  " messages, so none is number ", index));
}

void Interception::settle(std::size_t index, Fate fate) {
  const TraceLog::Record record = at(index).record;
  const UniqueFunction<void()> release = std::move(held[index].release);
  held.erase(held.begin() + static_cast<std::ptrdiff_t>(index));
  cluster->trace()->add_fate(cluster->elapsed(), record, fate);
  if (fate == Fate::released) release();
}

void Interception::end(Fate fate) {
  remaining = 0;
  while (!held.empty()) settle(0, fate);
}

std::shared_ptr<Interception> MessageGate::intercept(MessagePattern pattern, std::size_t count,
                                                     Verdict verdict) {
  std::erase_if(interceptions_, [](const auto& rule) { return rule->remaining == 0 && rule->held.empty(); });
  return interceptions_.emplace_back(
      std::make_shared<Interception>(Interception{cluster_, std::move(pattern), count, verdict}));
}

void MessageGate::add(Trigger trigger) {
  if (trigger.remaining < 1) {
    throw Error(ErrorKind::invalid_argument, concat("messages are counted from 1, not ", trigger.remaining));
  }
  triggers_.push_back(std::move(trigger));
}

void MessageGate::after_step() {
  if (due_.empty()) return;
  for (const auto& reaction : std::exchange(due_, {})) reaction();
}

void MessageGate::clear(Fate fate_of_held) {
  triggers_.clear();
  due_.clear();
  for (const auto& rule : std::exchange(interceptions_, {})) rule->end(fate_of_held);
}

std::vector<std::string> MessageGate::held_messages() const {
  std::vector<std::string> lines;
  for (const auto& rule : interceptions_) {
    if (!rule->held.empty())
      lines.push_back(concat("the test holds ", rule->held.size(), " of: ", rule->pattern.to_text()));
  }
  return lines;
}

MessageTap::Verdict MessageGate::see(const TappedMessage& message) {
  try {
    return judge(message);
  } catch (...) {
    cluster_->fail(std::current_exception());
    return Verdict::deliver;
  }
}

MessageTap::Verdict MessageGate::judge(const TappedMessage& message) {
  const SeededNode* node = cluster_->loop().current_node();
  const auto has_crashed = [node] { return node && node->has_crashed(); };
  if (has_crashed()) return Verdict::drop;
  const auto record = [&](Fate fate) {
    const bool is_observed = node != nullptr && observer_;
    if (is_observed) observer_({});
    const TraceLog::Record added = cluster_->trace()->add_message(cluster_->elapsed(), message, fate);
    if (is_observed) observer_(node->name());
    return added;
  };

  for (const auto& rule : interceptions_) {
    if (rule->remaining == 0 || message.kind == TappedMessage::Kind::report ||
        !rule->pattern.matches(message))
      continue;
    --rule->remaining;
    if (rule->verdict == Verdict::drop) {
      record(Fate::dropped);
    } else {
      rule->held.push_back({record(Fate::held), nullptr});
      holding_ = rule.get();
    }
    return rule->verdict;
  }
  if (!triggers_.empty()) pull_triggers(message);
  record(has_crashed() ? Fate::dropped : Fate::delivered);
  return has_crashed() ? Verdict::drop : Verdict::deliver;
}

void MessageGate::hold(UniqueFunction<void()> release) { holding_->held.back().release = std::move(release); }

void MessageGate::pull_triggers(const TappedMessage& message) {
  // Reactions may add triggers, so they run after the walk.
  std::vector<std::function<void()>> now;
  for (Trigger& trigger : triggers_) {
    if (!trigger.pattern.matches(message) || --trigger.remaining > 0) continue;
    (trigger.is_before ? now : due_)
        .emplace_back([reaction = std::move(trigger.reaction), sender = std::string(message.sender.node),
                       receiver = std::string(message.receiver.node)] { reaction(sender, receiver); });
  }
  std::erase_if(triggers_, [](const Trigger& trigger) { return trigger.remaining == 0; });
  for (const auto& reaction : now) reaction();
}

}  // namespace detail

std::size_t Hold::size() const noexcept { return interception_->held.size(); }

TraceEvent Hold::operator[](std::size_t index) const {
  const detail::TraceLog::Record& record = interception_->at(index).record;
  return interception_->cluster->trace()->event(record);
}

void Hold::release_one(std::size_t index) { interception_->settle(index, Fate::released); }

void Hold::drop_one(std::size_t index) { interception_->settle(index, Fate::dropped); }

void Hold::release() { interception_->end(Fate::released); }

void Hold::drop() { interception_->end(Fate::dropped); }

}  // namespace iskra
