#pragma once

#include <iskra/rpc/message_tap.hpp>

#include <concepts>
#include <functional>
#include <string>
#include <utility>

namespace iskra {

/// Selects messages by type, sender, receiver and content. `message<M>()` and `any_message()` make one:
///
///     iskra::message<Vote>().from("a").to("b/Elector").where([](const Vote& vote) { return vote.term > 1; })
///
/// A party is named by its node, by its endpoint, or as `node/endpoint`. A reply has the type of its value.
struct MessagePattern {
  const detail::MessageType* type = nullptr;  ///< Null for any.
  std::string sender;                         ///< Empty for any.
  std::string receiver;
  std::function<bool(const void* content)> condition;

  MessagePattern from(std::string party) const;
  MessagePattern to(std::string party) const;

  /// Whether all but the condition holds.
  bool matches_envelope(const TappedMessage& message) const noexcept;
  bool matches(const TappedMessage& message) const;

  /// Such as "Vote from a to b/Elector".
  std::string to_text() const;
};

template <class M>
struct PatternOf : MessagePattern {
  PatternOf from(std::string party) const { return {MessagePattern::from(std::move(party))}; }
  PatternOf to(std::string party) const { return {MessagePattern::to(std::move(party))}; }

  /// Adds a condition on the content.
  template <std::predicate<const M&> F>
  PatternOf where(F holds) const {
    PatternOf narrowed = *this;
    narrowed.condition = [earlier = condition, holds = std::move(holds)](const void* content) {
      return (!earlier || earlier(content)) && holds(*static_cast<const M*>(content));
    };
    return narrowed;
  }
};

template <class M>
PatternOf<M> message() {
  return {{.type = &detail::MessageTypeOf<M>::value}};
}

inline MessagePattern any_message() { return {}; }

}  // namespace iskra
