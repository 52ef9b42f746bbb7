#include <fmt/core.h>

#include <iskra/base/text.hpp>
#include <iskra/sim/trace.hpp>

#include <algorithm>
#include <array>
#include <utility>

#include "sim/application_events.hpp"
#include "sim/trace_log.hpp"

namespace iskra {
namespace {

/// Longer labels make a diagram too wide to read.
constexpr std::size_t longest_label = 80;

std::vector<TraceEvent> select(const detail::TraceLog& log, const TraceFormat& format) {
  std::vector<TraceEvent> events;
  for (auto record = log.records().rbegin(); record != log.records().rend(); ++record) {
    const auto matches = [&](const MessagePattern& pattern) { return log.matches(*record, pattern); };
    if (record->kind == TraceEvent::Kind::log && !format.logs) continue;
    if (record->type && !format.only.empty() && std::ranges::none_of(format.only, matches)) continue;
    if (std::ranges::any_of(format.except, matches)) continue;
    events.push_back(log.event(*record));
    if (events.size() == format.last) break;
  }
  std::ranges::reverse(events);
  return events;
}

bool leaves_nothing_out(const TraceFormat& format) {
  return format.times && format.contents && format.logs && format.only.empty() && format.except.empty() &&
         format.last == 0;
}

std::string party_text(const TraceEvent::Party& party) {
  return party.name.empty() ? party.node : concat(party.node, "/", party.name);
}

std::string time_text(Duration time) {
  const auto microseconds = std::chrono::duration_cast<std::chrono::microseconds>(time).count();
  return fmt::format("{}.{:06}", microseconds / 1'000'000, microseconds % 1'000'000);
}

std::string message_text(const TraceEvent& event, bool with_content) {
  static constexpr std::array fates{"", " [held]", " [released]", " [dropped]"};
  const char* fate = fates.at(static_cast<std::size_t>(event.fate));
  if (!with_content || event.content.empty()) return detail::name_of(*event.type) + fate;
  const detail::AnyMessage message = event.decode_as(*event.type);
  return TappedMessage{.type = event.type, .content = message.get()}.text() + fate;
}

std::string line_of(const TraceEvent& event, const TraceFormat& format) {
  static constexpr std::array signs{" -> ", " ?> ", " => ", "!! ", "-- ", "## "};
  const char* sign = signs.at(static_cast<std::size_t>(event.kind));
  const std::string time = format.times ? time_text(event.time) + ' ' : "";
  if (event.type) {
    return one_line(concat(time, party_text(event.sender), sign, party_text(event.receiver), " ",
                           message_text(event, format.contents)));
  }
  const std::string place = event.kind == TraceEvent::Kind::log ? party_text(event.sender) + ": " : "";
  return one_line(concat(time, sign, place, event.content.view()));
}

/// Mermaid reads `;` and `#` as syntax and passes HTML on, so all but plain characters become entity codes.
std::string label(std::string_view text) {
  std::string cut = one_line(text);
  if (cut.size() > longest_label) {
    std::size_t end = longest_label;
    while (end > 0 && (static_cast<unsigned char>(cut[end]) & 0xc0) == 0x80) --end;
    cut.replace(end, std::string::npos, "...");
  }
  std::string escaped;
  for (const char character : cut) {
    const bool is_syntax = std::string_view("#;<>&%$`").find(character) != std::string_view::npos;
    escaped += is_syntax ? concat('#', static_cast<int>(character), ';') : concat(character);
  }
  return escaped;
}

/// A diagram's lifelines, grouped by node in order of appearance.
class Lifelines {
 public:
  std::string id(const TraceEvent::Party& party) {
    const std::size_t node = position(nodes_, party.node);
    names_.resize(nodes_.size());
    return concat("n", node, "p", position(names_[node], party.name));
  }

  /// The lifelines that a note about `node` spans: all of them if the node has none.
  std::string span(const std::string& node) const {
    const auto index = static_cast<std::size_t>(std::ranges::find(nodes_, node) - nodes_.begin());
    const std::size_t last = std::min(index, nodes_.size() - 1);
    const std::string from = concat("n", index == last ? index : 0, "p0");
    const std::string to = concat("n", last, "p", names_[last].size() - 1);
    return from == to ? from : concat(from, ",", to);
  }

  bool empty() const noexcept { return nodes_.empty(); }

  std::string declarations() const {
    std::string text;
    for (std::size_t node = 0; node < nodes_.size(); ++node) {
      // Without a colour first, a node named "red" would be read as one.
      text += concat("  box transparent ", label(nodes_[node]), "\n");
      for (std::size_t name = 0; name < names_[node].size(); ++name) {
        text += concat("    participant n", node, "p", name, " as ", label(names_[node][name]), "\n");
      }
      text += "  end\n";
    }
    return text;
  }

 private:
  static std::size_t position(std::vector<std::string>& names, const std::string& name) {
    const auto index = static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
    if (index == names.size()) names.push_back(name);
    return index;
  }

  std::vector<std::string> nodes_;
  std::vector<std::vector<std::string>> names_;
};

const char* arrow_of(const TraceEvent& event) {
  if (!detail::reached_receiver(event.fate)) return event.kind == TraceEvent::Kind::reply ? "--x" : "-x";
  if (event.kind == TraceEvent::Kind::send) return "-)";
  return event.kind == TraceEvent::Kind::ask ? "->>" : "-->>";
}

}  // namespace

std::string TraceEvent::to_text() const { return line_of(*this, {}); }

std::string Trace::text(const TraceFormat& format) const {
  std::string text;
  for (const TraceEvent& event : select(*log_, format)) text += line_of(event, format) + '\n';
  if (log_->unkept_events() > 0)
    text += concat("-- and ", log_->unkept_events(), " events that were not kept\n");
  if (log_->application_events() != nullptr && leaves_nothing_out(format))
    text += log_->application_events()->lines();
  return text;
}

std::string Trace::mermaid(const TraceFormat& format) const {
  const std::vector<TraceEvent> events = select(*log_, format);
  Lifelines lifelines;
  for (const TraceEvent& event : events) {
    if (!event.type) continue;
    lifelines.id(event.sender);
    lifelines.id(event.receiver);
  }
  if (lifelines.empty()) lifelines.id({"simulation", "simulation"});
  std::string text = "sequenceDiagram\n" + lifelines.declarations();
  for (const TraceEvent& event : events) {
    const std::string time = format.times ? time_text(event.time) + ' ' : "";
    if (event.type) {
      text += concat("  ", lifelines.id(event.sender), arrow_of(event), lifelines.id(event.receiver), ": ",
                     label(time + message_text(event, format.contents)), "\n");
    } else {
      text += concat("  Note over ", lifelines.span(event.sender.node), ": ",
                     label(concat(time, event.content.view())), "\n");
    }
  }
  return text;
}

}  // namespace iskra
