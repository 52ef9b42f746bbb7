#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "io/csv_cells.hpp"
#include "iskra/io/line_reader.hpp"

namespace iskra::detail {

/// How one file holds the columns.
struct CsvHeader {
  char separator = ',';
  std::vector<std::size_t> positions;  ///< The cell of each column.
  std::size_t width = 0;               ///< The cells of a row, without nameless ones at the end.
  std::uint64_t lines = 0;             ///< Those before the first row.
  std::vector<std::string> above;      ///< The lines between the skipped ones and the header.
  std::uint64_t first_above = 0;       ///< The index of the first of those.
  bool quotes_everything = false;      ///< As a header shows whose first name is quoted without need.
};

/// Looks in a file's first lines for one with every column's name, whatever its letter case, spaces and
/// underscores. Throws `corrupt` if there is none, unless the file is blank.
CsvHeader find_csv_header(LineReader& file, const std::vector<CsvColumn>& columns,
                          std::optional<char> separator, std::uint64_t skip_lines);

}  // namespace iskra::detail
