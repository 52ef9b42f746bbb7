#include "checks/answers.hpp"

#include <algorithm>
#include <charconv>
#include <set>

#include "checks/require.hpp"

namespace simulate {
namespace {

using iskra::concat;
using Order = Expected::Order;

std::string to_text(const Rows& rows, Rows::const_iterator at) {
  return at == rows.end() ? "nothing" : concat("(", at->first, ", ", at->second, ")");
}

Rows keys_of(Rows rows) {
  for (Row& row : rows) row.second = 0;
  return rows;
}

/// The first `count` records or their keys, as far as the order promises them.
void check_order(const Rows& got, std::size_t count, const Expected& expected) {
  if (expected.order == Order::none) return;
  Rows wanted = expected.order == Order::exact ? expected.all() : keys_of(sorted(expected.all()));
  if (expected.order == Order::descending_keys) std::ranges::reverse(wanted);
  wanted.resize(std::min(count, wanted.size()));
  check_equal(expected.order == Order::exact ? got : keys_of(got), wanted);
}

}  // namespace

Rows sorted(Rows rows) {
  std::ranges::sort(rows);
  return rows;
}

void check_equal(const Rows& got, const Rows& wanted) {
  if (got == wanted) return;
  const auto [one, other] = std::ranges::mismatch(got, wanted);
  require(false, wrong_answer, got.size(), " records for ", wanted.size(), "; number ", one - got.begin(),
          " is ", to_text(got, one), " instead of ", to_text(wanted, other));
}

void check_rows(const Rows& got, const Expected& expected) {
  if (expected.order != Order::exact) check_equal(sorted(got), sorted(expected.all()));
  check_order(got, expected.size(), expected);
}

void check_partitions(const std::vector<Rows>& got, const Expected& expected) {
  check_rows(Expected{got}.all(), expected);
  require(expected.order != Order::exact || got == expected.partitions, wrong_answer,
          "records are in other partitions");
}

void check_first_rows(const Rows& got, std::size_t count, const Expected& expected) {
  require(got.size() == std::min(count, expected.size()), wrong_answer, got.size(), " records, where ", count,
          " of ", expected.size(), " were wanted");
  check_among(got, expected);
  check_order(got, count, expected);
}

void check_among(Rows got, const Expected& expected, bool may_repeat) {
  std::ranges::sort(got);
  if (may_repeat) got.erase(std::unique(got.begin(), got.end()), got.end());
  require(std::ranges::includes(sorted(expected.all()), got), wrong_answer,
          "a record is unknown or repeated");
}

std::string to_lines(const Rows& rows) {
  std::string text;
  for (const Row& row : rows) text += concat(row.first, '\t', row.second, '\n');
  return text;
}

Row parse_line(std::string_view line) {
  // A line that makes no sense becomes a record that no model has.
  Row row{-1, -1};
  const char* end = line.data() + line.size();
  const char* tab = std::from_chars(line.data(), end, row.first).ptr;
  if (tab == end || *tab != '\t' || std::from_chars(tab + 1, end, row.second).ptr != end) return {-1, -1};
  return row;
}

Rows parse_lines(std::string_view text) {
  Rows rows;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    rows.push_back(parse_line(line));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
  return rows;
}

void check_output(iskra::FileSystem& files, const std::string& directory, int partitions,
                  const Expected& expected, bool may_have_temporary) {
  constexpr const char* check = "the output is not committed exactly once";
  require(files.status(directory).has_value(), check, directory, " is missing");
  std::set<std::string> names;
  for (const iskra::FileStatus& file : files.list(directory)) names.emplace(iskra::file_name(file.path));
  const auto take = [&](const std::string& name) {
    require(names.erase(name) == 1, check, directory, " lacks ", name);
    return iskra::join_path(directory, name);
  };
  take("_SUCCESS");
  std::vector<Rows> parts;
  for (int partition = 0; partition < partitions; ++partition) {
    const std::string name = "part-" + std::to_string(100'000 + partition).substr(1);
    take(concat(".", name, ".crc"));
    parts.push_back(parse_lines(files.read_file(take(name))));
  }
  if (may_have_temporary) names.erase("_temporary");
  require(names.empty(), check, directory, " also holds ", names.empty() ? "" : *names.begin());
  check_partitions(parts, expected);
}

}  // namespace simulate
