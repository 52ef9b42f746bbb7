#include "sim/trace_log.hpp"

#include <xxhash.h>

#include <iskra/base/random.hpp>

namespace iskra::detail {
namespace {

constexpr std::size_t largest_content_bytes = std::size_t{64} << 10;
constexpr std::size_t all_content_bytes = std::size_t{256} << 20;

std::uint64_t hash_text(std::string_view text) noexcept { return XXH3_64bits(text.data(), text.size()); }

void mix(std::uint64_t& hash, std::uint64_t more) noexcept { hash = Random(hash ^ more)(); }

TraceEvent::Kind kind_of(TappedMessage::Kind kind) noexcept {
  if (kind == TappedMessage::Kind::ask) return TraceEvent::Kind::ask;
  return kind == TappedMessage::Kind::reply ? TraceEvent::Kind::reply : TraceEvent::Kind::send;
}

}  // namespace

std::uint32_t TraceLog::intern(std::string_view name) {
  if (const auto known = numbers_.find(name); known != numbers_.end()) return known->second;
  const auto number = static_cast<std::uint32_t>(names_.size());
  numbers_.emplace(names_.emplace_back(name), number);
  return number;
}

void TraceLog::take_parties(Record& record, TappedMessage::Party sender, TappedMessage::Party receiver) {
  for (const std::string_view name : {sender.node, sender.name, receiver.node, receiver.name}) {
    record.hash = XXH3_64bits_withSeed(name.data(), name.size(), record.hash);
  }
  if (!is_needed(record)) return;
  record.sender_node = intern(sender.node);
  record.sender_name = intern(sender.name);
  record.receiver_node = intern(receiver.node);
  record.receiver_name = intern(receiver.name);
}

std::uint64_t TraceLog::hash_of(const MessageType& type) {
  const auto [entry, is_new] = type_hashes_.try_emplace(&type);
  if (is_new) entry->second = hash_text(name_of(type));
  return entry->second;
}

void TraceLog::take_content(Record& record, std::size_t start) {
  const std::size_t size = contents_.size() - start;
  mix(record.hash, hash_text(std::string_view(contents_).substr(start)));
  if (!is_needed(record) || size > largest_content_bytes || contents_.size() > all_content_bytes)
    return contents_.resize(start);
  record.content_offset = static_cast<std::uint32_t>(start);
  record.content_bytes = static_cast<std::uint32_t>(size);
}

void TraceLog::add(Record record) {
  mix(record.hash, static_cast<std::uint64_t>(record.time.count()));
  mix(record.hash, static_cast<std::uint64_t>(record.kind) << 8 | static_cast<std::uint64_t>(record.fate));
  if (record.kind != TraceEvent::Kind::log) mix(hash_, record.hash);
  if (records_.size() < most_events_) return records_.push_back(record);
  ++unkept_events_;
}

TraceLog::Record TraceLog::add_message(Duration time, const TappedMessage& message, TraceEvent::Fate fate) {
  Record record{.time = time,
                .hash = hash_of(*message.type),
                .type = message.type,
                .kind = kind_of(message.kind),
                .fate = fate};
  take_parties(record, message.sender, message.receiver);
  if (const MessageCodec* codec = message.type->codec) {
    const std::size_t start = contents_.size();
    contents_.resize(start + codec->size(message.content));
    codec->encode(&contents_[start], message.content);
    take_content(record, start);
  }
  add(record);
  return record;
}

void TraceLog::add_fate(Duration time, Record held, TraceEvent::Fate fate) {
  held.time = time;
  held.fate = fate;
  add(held);
}

void TraceLog::add_text(Duration time, TraceEvent::Kind kind, TappedMessage::Party place,
                        std::string_view text) {
  Record record{.time = time, .kind = kind};
  take_parties(record, place, {});
  const std::size_t start = contents_.size();
  contents_ += text.substr(0, largest_content_bytes);
  take_content(record, start);
  add(record);
}

TraceEvent TraceLog::event(const Record& record) const {
  return {.time = record.time,
          .kind = record.kind,
          .fate = record.fate,
          .sender = {names_[record.sender_node], names_[record.sender_name]},
          .receiver = {names_[record.receiver_node], names_[record.receiver_name]},
          .type = record.type,
          .content = Bytes(contents_.substr(record.content_offset, record.content_bytes))};
}

bool TraceLog::matches(const Record& record, const MessagePattern& pattern) const {
  if (!record.type) return false;
  const TappedMessage envelope{.sender = {names_[record.sender_node], names_[record.sender_name]},
                               .receiver = {names_[record.receiver_node], names_[record.receiver_name]},
                               .type = record.type};
  return pattern.matches_envelope(envelope) &&
         (!pattern.condition || pattern.condition(event(record).decode_as(*record.type).get()));
}

}  // namespace iskra::detail
