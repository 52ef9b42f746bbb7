#pragma once

#include <iskra/base/bytes.hpp>
#include <iskra/base/time.hpp>
#include <iskra/sim/pattern.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace iskra {

namespace detail {
class TraceLog;
}

/// One thing that happened in a simulation. A plain value.
struct TraceEvent {
  enum class Kind : std::uint8_t { send, ask, reply, fault, note, log };
  enum class Fate : std::uint8_t { delivered, held, released, dropped };

  struct Party {
    std::string node;
    std::string name;
  };

  Duration time{};  ///< Since the simulation began.
  Kind kind = Kind::note;
  Fate fate = Fate::delivered;
  Party sender;                               ///< Of an event that is no message, where it happened.
  Party receiver;                             ///< Of a message.
  const detail::MessageType* type = nullptr;  ///< Of a message.

  /// A message's encoding, or another event's text. A trace does not keep that of a local-only message, of
  /// one over 64 KiB, or of any once it holds 256 MiB.
  Bytes content;

  template <class M>
  bool is() const noexcept {
    return type == &detail::MessageTypeOf<M>::value;
  }

  /// Throws `invalid_argument` if the message has another type, or its content was not kept.
  template <Encodable M>
  M as() const {
    return std::move(decode_as(detail::MessageTypeOf<M>::value).template as<M>());
  }

  /// Whether this is a matching message that reached its receiver. Throws as `as` does if the pattern has a
  /// condition.
  bool matches(const MessagePattern& pattern) const;

  /// Its line of `Trace::text`.
  std::string to_text() const;

  detail::AnyMessage decode_as(const detail::MessageType& expected) const;
};

/// What to print of a trace.
struct TraceFormat {
  bool times = true;
  bool contents = true;  ///< Without it, messages show their type alone.
  bool logs = true;
  std::vector<MessagePattern> only;    ///< If any are given, messages that match none are left out.
  std::vector<MessagePattern> except;  ///< Messages that match one are left out.
  std::size_t last = 0;                ///< If not 0, only this many events at the end.
};

/// The messages, faults and log lines of a run, in order. Recording costs an encoding and a hash for each
/// message; text is made when asked for. It keeps the first four million events, and hashes all.
/// Copies share the events, grow while the simulation runs, and may outlive it.
class Trace {
 public:
  explicit Trace(std::shared_ptr<const detail::TraceLog> log) : log_(std::move(log)) {}

  std::size_t size() const noexcept;
  TraceEvent operator[](std::size_t index) const;

  /// Of every event but the log lines, with times and contents. One seed of one program gives one hash.
  std::uint64_t hash() const noexcept;

  // These look at the messages that reached their receivers.

  std::optional<std::size_t> find(const MessagePattern& pattern, std::size_t from = 0) const;
  std::vector<TraceEvent> find_all(const MessagePattern& pattern) const;
  std::size_t count(const MessagePattern& pattern) const;

  /// Whether such messages came in this order, with any others in between.
  bool contains_in_order(const std::vector<MessagePattern>& patterns) const;

  template <class M>
  std::size_t count() const {
    return count(message<M>());
  }

  template <class... Ms>
  bool contains_in_order() const {
    return contains_in_order({message<Ms>()...});
  }

  /// One line for each event: `->` is a send, `?>` an ask and `=>` a reply.
  std::string text(const TraceFormat& format = {}) const;

  /// A Mermaid sequence diagram, with a box for each node.
  std::string mermaid(const TraceFormat& format = {}) const;

  /// The first event at which the two differ, shown from both; empty if they are the same.
  std::optional<std::string> first_difference(const Trace& other) const;

 private:
  std::shared_ptr<const detail::TraceLog> log_;
};

/// Compares `text` with the real file at `path`, and throws `check_failed` with the first line that differs.
/// With ISKRA_UPDATE_TRANSCRIPTS=1 in the environment it writes the file instead.
void check_transcript(const std::string& path, std::string_view text);

}  // namespace iskra
