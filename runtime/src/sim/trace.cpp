#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>
#include <iskra/io/file_system.hpp>
#include <iskra/sim/trace.hpp>

#include <algorithm>
#include <cstdlib>

#include "sim/trace_log.hpp"

namespace iskra {
namespace {

bool is_named(const TappedMessage::Party& party, std::string_view name) noexcept {
  if (name.empty() || name == party.node || name == party.name) return true;
  return name.size() == party.node.size() + 1 + party.name.size() && name.starts_with(party.node) &&
         name[party.node.size()] == '/' && name.ends_with(party.name);
}

std::string_view line_at(std::string_view text, std::size_t start) {
  return start < text.size() ? text.substr(start, text.find('\n', start) - start) : "(the end)";
}

}  // namespace

MessagePattern MessagePattern::from(std::string party) const {
  return {type, std::move(party), receiver, condition};
}

MessagePattern MessagePattern::to(std::string party) const {
  return {type, sender, std::move(party), condition};
}

bool MessagePattern::matches_envelope(const TappedMessage& message) const noexcept {
  return (!type || type == message.type) && is_named(message.sender, sender) &&
         is_named(message.receiver, receiver);
}

bool MessagePattern::matches(const TappedMessage& message) const {
  return matches_envelope(message) && (!condition || condition(message.content));
}

std::string MessagePattern::to_text() const {
  return concat(type ? detail::name_of(*type) : "a message", sender.empty() ? "" : " from ", sender,
                receiver.empty() ? "" : " to ", receiver, condition ? " that meets a condition" : "");
}

detail::AnyMessage TraceEvent::decode_as(const detail::MessageType& expected) const {
  if (type != &expected) {
    throw Error(ErrorKind::invalid_argument,
                concat("this is no ", detail::name_of(expected), ": ", to_text()));
  }
  if (content.empty()) {
    throw Error(ErrorKind::invalid_argument,
                concat("the trace has not kept the content of this ", detail::name_of(expected),
                       ": it is local only or too large"));
  }
  return type->codec->decode(content);
}

bool TraceEvent::matches(const MessagePattern& pattern) const {
  const TappedMessage envelope{
      .sender = {sender.node, sender.name}, .receiver = {receiver.node, receiver.name}, .type = type};
  return type && detail::reached_receiver(fate) && pattern.matches_envelope(envelope) &&
         (!pattern.condition || pattern.condition(decode_as(*type).get()));
}

std::size_t Trace::size() const noexcept { return log_->records().size(); }

TraceEvent Trace::operator[](std::size_t index) const {
  if (index >= size()) {
    throw Error(ErrorKind::invalid_argument, concat("a trace of ", size(), " events has no event ", index));
  }
  return log_->event(log_->records()[index]);
}

std::uint64_t Trace::hash() const noexcept { return log_->hash(); }

std::optional<std::size_t> Trace::find(const MessagePattern& pattern, std::size_t from) const {
  for (; from < size(); ++from) {
    const detail::TraceLog::Record& record = log_->records()[from];
    if (detail::reached_receiver(record.fate) && log_->matches(record, pattern)) return from;
  }
  if (log_->unkept_events() > 0) {
    throw Error(ErrorKind::limit, concat("the trace keeps ", size(), " events, and this run has had more"));
  }
  return std::nullopt;
}

std::vector<TraceEvent> Trace::find_all(const MessagePattern& pattern) const {
  std::vector<TraceEvent> events;
  for (auto index = find(pattern); index; index = find(pattern, *index + 1))
    events.push_back((*this)[*index]);
  return events;
}

std::size_t Trace::count(const MessagePattern& pattern) const {
  std::size_t found = 0;
  for (auto index = find(pattern); index; index = find(pattern, *index + 1)) ++found;
  return found;
}

bool Trace::contains_in_order(const std::vector<MessagePattern>& patterns) const {
  std::size_t from = 0;
  for (const MessagePattern& pattern : patterns) {
    const auto index = find(pattern, from);
    if (!index) return false;
    from = *index + 1;
  }
  return true;
}

std::optional<std::string> Trace::first_difference(const Trace& other) const {
  const auto hash_of = &detail::TraceLog::Record::hash;
  const auto ends = std::ranges::mismatch(log_->records(), other.log_->records(), {}, hash_of, hash_of);
  const auto index = static_cast<std::size_t>(ends.in1 - log_->records().begin());
  if (index == size() && index == other.size()) {
    if (hash() == other.hash()) return std::nullopt;
    return concat("the runs differ after the ", index, " events that a trace keeps");
  }
  const auto show = [index](const Trace& trace) {
    return index < trace.size() ? trace[index].to_text() : "(the end)";
  };
  const std::string first = show(*this);
  const std::string second = show(other);
  return concat("the runs differ at event ", index,
                first == second ? ", in bytes that its text does not show" : "", ":\n  first:  ", first,
                "\n  second: ", second);
}

void check_transcript(const std::string& path, std::string_view text) {
  const auto files = local_file_system();
  const char* update = std::getenv("ISKRA_UPDATE_TRANSCRIPTS");
  if (update != nullptr && std::string_view(update) == "1") {
    files->create_directories(std::string(parent_path(path)));
    return files->write_file(path, text);
  }
  constexpr const char* advice = "If this run is right, run it again with ISKRA_UPDATE_TRANSCRIPTS=1.";
  if (!files->status(path))
    throw Error(ErrorKind::check_failed, concat("there is no transcript ", path, ". ", advice));
  std::string saved = files->read_file(path);
  // A checkout may have turned line ends into CRLF. A trace's own carriage returns are escaped.
  if (text.find('\r') == std::string_view::npos) std::erase(saved, '\r');
  if (saved == text) return;
  const std::string_view same(text.begin(), std::ranges::mismatch(text, saved).in1);
  const std::size_t start = same.rfind('\n') + 1;
  throw Error(ErrorKind::check_failed,
              concat(path, ":", std::ranges::count(same, '\n') + 1,
                     ": the run differs from its transcript\n  saved: ", line_at(saved, start),
                     "\n  now:   ", line_at(text, start), "\n", advice));
}

}  // namespace iskra
