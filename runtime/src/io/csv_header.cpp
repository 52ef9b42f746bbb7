#include "io/csv_header.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "io/csv_parser.hpp"
#include "iskra/base/error.hpp"
#include "iskra/base/text.hpp"

namespace iskra::detail {
namespace {

constexpr std::size_t max_head_lines = 100;
constexpr std::size_t max_head_bytes = 1 << 20;
constexpr std::string_view usual_separators = ",;\t|";

/// The first lines after the skipped ones. Blank lines before any other are skipped too, however many.
std::vector<std::string> read_head(LineReader& file, std::uint64_t& skipped) {
  std::vector<std::string> head;
  std::uint64_t number = 0;
  std::size_t bytes = 0;
  for (auto lines = file.next(); !lines.empty(); lines = file.next()) {
    for (const auto line : lines) {
      if (++number <= skipped) continue;
      if (head.empty() && line.find_first_not_of(" ,;\t|") == std::string_view::npos) {
        ++skipped;
        continue;
      }
      bytes += head.emplace_back(line).size();
      if (head.size() == max_head_lines || bytes > max_head_bytes) return head;
    }
  }
  return head;
}

std::string loose(std::string_view name) {
  std::string key;
  for (const char letter : name) {
    if (std::string_view(" _-'\n").find(letter) != std::string_view::npos) continue;
    key += letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  }
  return key;
}

/// One row, taken for the header.
struct Candidate {
  CsvHeader header;
  std::size_t line = 0;
  std::size_t found = 0;
  std::string problem;
};

/// A cell with exactly the name wins over those with nearly the name.
std::vector<std::size_t> cells_named(const CsvParser& row, const std::vector<std::string>& keys,
                                     const std::string& name) {
  std::vector<std::size_t> exact;
  std::vector<std::size_t> near;
  const auto key = loose(name);
  for (std::size_t cell = 0; cell < row.size(); ++cell) {
    if (keys[cell] == key && !is_null(row[cell])) (row[cell] == name ? exact : near).push_back(cell);
  }
  return exact.empty() ? near : exact;
}

Candidate try_header(std::span<const std::string> head, std::size_t line, char separator,
                     const std::vector<CsvColumn>& columns) {
  Candidate candidate{{separator}, line};
  CsvParser row(separator);
  row.start_row();
  auto progress = CsvParser::Progress::open;
  while (progress == CsvParser::Progress::open && line < head.size()) progress = row.feed(head[line++]);
  if (progress != CsvParser::Progress::row) return candidate;

  CsvHeader& header = candidate.header;
  header.lines = line;
  RowText first_cell;
  if (row.size() > 0 && !is_null(row[0])) append_text_cell(first_cell, row[0], {separator});
  header.quotes_everything = head[candidate.line].starts_with('"') && !first_cell.view().starts_with('"');
  std::vector<std::string> keys;
  for (std::size_t cell = 0; cell < row.size(); ++cell) {
    keys.push_back(loose(row[cell]));
    if (!is_null(row[cell])) header.width = cell + 1;
  }
  for (const auto& column : columns) {
    const auto cells = cells_named(row, keys, column.name);
    if (cells.empty()) {
      candidate.problem = concat("the header has no column ", column.name);
      continue;
    }
    ++candidate.found;
    if (cells.size() > 1) {
      candidate.problem =
          concat("columns ", cells[0] + 1, " and ", cells[1] + 1, " could both be ", column.name);
    } else if (std::ranges::count(header.positions, cells[0]) > 0) {
      candidate.problem = concat("the header has no column of its own for ", column.name);
    }
    header.positions.push_back(cells[0]);
  }
  return candidate;
}

}  // namespace

CsvHeader find_csv_header(LineReader& file, const std::vector<CsvColumn>& columns,
                          std::optional<char> separator, std::uint64_t skip_lines) {
  const auto head = read_head(file, skip_lines);
  if (head.empty()) return {.lines = skip_lines};
  const auto separators = separator ? std::string(1, *separator) : std::string(usual_separators);
  Candidate best;
  for (std::size_t line = 0; line < head.size() && best.found < columns.size(); ++line) {
    for (const char tried : separators) {
      auto candidate = try_header(head, line, tried, columns);
      if (candidate.found > best.found) best = std::move(candidate);
    }
  }
  if (best.found == 0) {
    std::string names;
    for (const auto& column : columns) names += concat(names.empty() ? "" : ", ", column.name);
    best.problem = concat("expected a header with the columns ", names, " but found ", to_text(head[0]),
                          ". The options .header, .columns and .separator say what to expect");
  }
  if (!best.problem.empty()) {
    throw Error(ErrorKind::corrupt,
                concat(file.split().path, ", line ", skip_lines + best.line + 1, ": ", best.problem));
  }
  best.header.lines += skip_lines;
  best.header.above.assign(head.begin(), head.begin() + static_cast<std::ptrdiff_t>(best.line));
  best.header.first_above = skip_lines;
  return std::move(best.header);
}

}  // namespace iskra::detail
