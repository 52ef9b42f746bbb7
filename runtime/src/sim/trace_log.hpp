#pragma once

#include <iskra/sim/trace.hpp>

#include <boost/unordered/unordered_flat_map.hpp>

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace iskra::detail {

class ApplicationEvents;

/// The compact form of a trace: names are numbers, and contents lie end to end in one buffer.
class TraceLog {
 public:
  struct Record {
    Duration time{};
    std::uint64_t hash = 0;
    const MessageType* type = nullptr;
    std::uint32_t sender_node = 0;
    std::uint32_t sender_name = 0;
    std::uint32_t receiver_node = 0;
    std::uint32_t receiver_name = 0;
    std::uint32_t content_offset = 0;
    std::uint32_t content_bytes = 0;
    TraceEvent::Kind kind = TraceEvent::Kind::note;
    TraceEvent::Fate fate = TraceEvent::Fate::delivered;
  };

  explicit TraceLog(std::size_t most_events) : most_events_(most_events) {}

  Record add_message(Duration time, const TappedMessage& message, TraceEvent::Fate fate);
  /// Records what became of a held message.
  void add_fate(Duration time, Record held, TraceEvent::Fate fate);
  void add_text(Duration time, TraceEvent::Kind kind, TappedMessage::Party place, std::string_view text);

  void follow(std::shared_ptr<ApplicationEvents> events) { application_events_ = std::move(events); }
  /// Null if no application has started.
  ApplicationEvents* application_events() const noexcept { return application_events_.get(); }

  const std::vector<Record>& records() const noexcept { return records_; }
  std::uint64_t hash() const noexcept { return hash_; }
  std::uint64_t unkept_events() const noexcept { return unkept_events_; }

  TraceEvent event(const Record& record) const;
  bool matches(const Record& record, const MessagePattern& pattern) const;

 private:
  /// A held message is read through its record, also after the trace has stopped growing.
  bool is_needed(const Record& record) const noexcept {
    return records_.size() < most_events_ || record.fate == TraceEvent::Fate::held;
  }

  /// Hashes the names, and notes them if the record is needed.
  void take_parties(Record& record, TappedMessage::Party sender, TappedMessage::Party receiver);
  std::uint32_t intern(std::string_view name);
  std::uint64_t hash_of(const MessageType& type);
  /// Hashes what was appended to `contents_` from `start`, and keeps it if there is room.
  void take_content(Record& record, std::size_t start);
  void add(Record record);

  std::size_t most_events_;
  std::vector<Record> records_;
  std::string contents_;
  std::deque<std::string> names_{1};  // A deque, since `numbers_` has views of them.
  boost::unordered_flat_map<std::string_view, std::uint32_t> numbers_{{"", 0}};
  std::map<const MessageType*, std::uint64_t> type_hashes_;
  std::uint64_t hash_ = 0;
  std::uint64_t unkept_events_ = 0;
  std::shared_ptr<ApplicationEvents> application_events_;
};

inline bool reached_receiver(TraceEvent::Fate fate) noexcept {
  return fate == TraceEvent::Fate::delivered || fate == TraceEvent::Fate::released;
}

}  // namespace iskra::detail
