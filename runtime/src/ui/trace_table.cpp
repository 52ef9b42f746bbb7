#include "ui/trace_table.hpp"

#include "ui/columns.hpp"

#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <utility>

namespace iskra::detail::ui {
namespace {

// A browser cannot parse a text of more than 512 MiB.
constexpr std::size_t most_trace_events = 5'000'000;
constexpr std::size_t longest_content = 2000;
constexpr std::size_t most_content_bytes = std::size_t{64} << 20;

constexpr std::array<std::string_view, 3> message_signs{" -> ", " ?> ", " => "};
constexpr std::array<std::string_view, 3> remark_signs{"!! ", "-- ", "## "};
constexpr std::array<std::string_view, 3> fate_marks{" [held]", " [released]", " [dropped]"};

/// Takes a time such as "0.414645 " off the line, if it starts with one.
std::optional<std::int64_t> take_time(std::string_view& line) {
  constexpr std::size_t decimals = 6;
  const std::size_t point = line.find_first_not_of("0123456789");
  if (point == 0 || point > 12 || line[point] != '.') return std::nullopt;
  const std::size_t end = point + 1 + decimals;
  if (line.find_first_not_of("0123456789", point + 1) != end || line[end] != ' ') return std::nullopt;
  std::int64_t seconds = 0;
  std::int64_t fraction = 0;
  std::from_chars(line.data(), &line[point], seconds);
  std::from_chars(&line[point + 1], &line[end], fraction);
  line.remove_prefix(end + 1);
  return seconds * 1'000'000 + fraction;
}

/// Where the type that starts at `start` ends. Its template arguments may hold spaces.
std::size_t end_of_type(std::string_view text, std::size_t start) {
  for (const std::string_view word : {"unsigned ", "signed "}) {
    if (text.substr(start).starts_with(word)) start += word.size();
  }
  int depth = 0;
  for (; start < text.size() && (text[start] != ' ' || depth > 0); ++start) {
    depth += static_cast<int>(text[start] == '<') - static_cast<int>(text[start] == '>');
  }
  return start;
}

/// Splits "RECEIVER TYPE CONTENT" before the type. An actor's name may hold spaces, so a word that stands
/// just before a struct's fields, or at the end, is preferred to the second word.
std::size_t start_of_type(std::string_view text) {
  const std::size_t first = text.find(' ');
  const std::string_view head = text.substr(0, std::min(text.find(" {"), text.find(" \"")));
  int depth = 0;
  for (std::size_t at = head.size(); at-- > 1;) {
    depth += static_cast<int>(head[at] == '>') - static_cast<int>(head[at] == '<');
    if (head[at - 1] == ' ' && depth <= 0) return head[at] >= 'A' && head[at] <= 'Z' ? at : first + 1;
  }
  return first == std::string_view::npos ? first : first + 1;
}

}  // namespace

std::uint32_t TraceTable::Texts::number(std::string_view text) {
  if (const auto known = numbers_.find(text); known != numbers_.end()) return known->second;
  bytes_ += text.size();
  const auto next = static_cast<std::uint32_t>(texts_.size());
  return numbers_.emplace(texts_.emplace_back(text), next).first->second;
}

bool TraceTable::add_line(std::string_view line) {
  const std::optional<std::int64_t> time = take_time(line);
  Row row{.time = time.value_or(rows_.empty() ? 0 : rows_.back().time)};
  if (!read_remark(line, row) && !read_message(line, row)) return false;
  if (rows_.size() == most_trace_events ||
      texts_.bytes() + parties_.bytes() + types_.bytes() > 3 * most_content_bytes) {
    throw Error(ErrorKind::limit,
                concat("a report holds ", most_trace_events,
                       " events of a trace and 192 MiB of their texts; leave some out with a TraceFormat"));
  }
  has_times_ |= time.has_value();
  rows_.push_back(row);
  return true;
}

bool TraceTable::read_remark(std::string_view line, Row& row) {
  const auto* const sign = std::ranges::find(remark_signs, line.substr(0, 3));
  if (sign == remark_signs.end()) return false;
  row.kind = static_cast<std::uint8_t>(sign - remark_signs.begin() + std::ssize(message_signs));
  line.remove_prefix(sign->size());
  if (const std::size_t colon = line.find(": "); *sign == "## " && colon != std::string_view::npos) {
    row.sender = parties_.number(line.substr(0, colon));
    line.remove_prefix(colon + 2);
  }
  row.text = texts_.number(line);
  return true;
}

bool TraceTable::read_message(std::string_view line, Row& row) {
  std::size_t arrow = std::string_view::npos;
  for (std::size_t kind = 0; kind < message_signs.size(); ++kind) {
    if (const std::size_t at = line.find(message_signs.at(kind)); at < arrow) {
      arrow = at;
      row.kind = static_cast<std::uint8_t>(kind);
    }
  }
  if (arrow == 0 || arrow == std::string_view::npos) return false;
  std::string_view rest = line.substr(arrow + message_signs.front().size());
  for (std::size_t fate = 0; fate < fate_marks.size() && row.fate == 0; ++fate) {
    if (!rest.ends_with(fate_marks.at(fate))) continue;
    row.fate = static_cast<std::uint8_t>(fate + 1);
    rest.remove_suffix(fate_marks.at(fate).size());
  }
  const std::size_t type = start_of_type(rest);
  if (type <= 1 || type >= rest.size()) return false;
  const std::size_t type_end = end_of_type(rest, type);
  row.sender = parties_.number(line.substr(0, arrow));
  row.receiver = parties_.number(rest.substr(0, type - 1));
  row.type = types_.number(rest.substr(type, type_end - type));

  const std::string_view content = rest.substr(std::min(type_end + 1, rest.size()));
  if (texts_.bytes() >= most_content_bytes) {
    left_out_texts_ += content.empty() ? 0 : 1;
  } else {
    row.text = content.size() <= longest_content
                   ? texts_.number(content)
                   : texts_.number(concat(content.substr(0, longest_content), "..."));
  }
  return true;
}

std::string TraceTable::json() const {
  Columns columns;
  std::int64_t before = 0;
  columns.add("step", rows_,
              [&before](const Row& row) { return row.time - std::exchange(before, row.time); });
  columns.add("kind", rows_, [](const Row& row) { return row.kind; });
  columns.add("fate", rows_, [](const Row& row) { return row.fate; });
  columns.add("sender", rows_, [](const Row& row) { return row.sender; });
  columns.add("receiver", rows_, [](const Row& row) { return row.receiver; });
  columns.add("type", rows_, [](const Row& row) { return row.type; });
  columns.add("text", rows_, [](const Row& row) { return row.text; });
  const auto listed = [](const Texts& texts) {
    return boost::json::array(texts.all().begin(), texts.all().end());
  };
  return columns.added_to(boost::json::serialize(boost::json::object{{"count", rows_.size()},
                                                                     {"hasTimes", has_times_},
                                                                     {"leftOutTexts", left_out_texts_},
                                                                     {"parties", listed(parties_)},
                                                                     {"types", listed(types_)},
                                                                     {"texts", listed(texts_)}}));
}

}  // namespace iskra::detail::ui
