#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/csv_parser.hpp"
#include "io/row_text.hpp"
#include "iskra/io/layout.hpp"

// Between a record's fields and the text of cells.
namespace iskra::detail {

/// A field that is one cell. Structs, pairs and tuples inside a record are spread over columns.
struct CsvColumn {
  std::string name;
  const RowLayout* layout = nullptr;
  std::vector<void* (*)(void*)> path;

  void* locate(void* record) const {
    for (const auto step : path) record = step(record);
    return record;
  }
};

/// Throws `invalid_argument` for a field that cannot be a cell, or if `needs_names` and a column has none.
std::vector<CsvColumn> csv_columns(const RowLayout& record, const std::vector<std::string>& names,
                                   bool needs_names);

void check_separator(char separator);

struct CellSyntax {
  char separator = ',';
  std::optional<char> decimal_mark;
  bool guard_formulas = true;
};

enum class CellVerdict { good, bad, ambiguous };

CellVerdict read_cell(CsvCell cell, const RowLayout& layout, void* value, const CellSyntax& syntax);

void append_cell(RowText& out, const RowLayout& layout, const void* value, const CellSyntax& syntax);
void append_text_cell(RowText& out, std::string_view text, const CellSyntax& syntax);

/// The number or text inside optionals and custom types.
const RowLayout& innermost(const RowLayout& layout);

}  // namespace iskra::detail
