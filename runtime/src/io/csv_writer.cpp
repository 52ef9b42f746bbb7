#include <algorithm>
#include <utility>

#include "io/csv_cells.hpp"
#include "io/scalars.hpp"
#include "iskra/io/row_formats.hpp"

namespace iskra::detail {
namespace {

class CsvWriter final : public RowWriter {
 public:
  CsvWriter(const CsvSaveOptions& options, const RowLayout& layout)
      : options_(options),
        syntax_{options.separator, std::nullopt, options.guard_formulas},
        columns_(csv_columns(layout, options.columns, options.header)) {}

  std::string preamble() const override {
    std::string out = options_.byte_order_mark ? "\xEF\xBB\xBF" : "";
    if (!options_.header) return out;
    RowText header;
    for (const auto& column : columns_) {
      append_text_cell(header, column.name, syntax_);
      header += &column == &columns_.back() ? '\n' : syntax_.separator;
    }
    return out += header.view();
  }

  void append(std::string& out, const void* record) const override {
    row_.clear();
    for (const auto& column : columns_) {
      append_cell(row_, *column.layout, column.locate(const_cast<void*>(record)), syntax_);
      row_ += &column == &columns_.back() ? '\n' : syntax_.separator;
    }
    out += row_.view();
    if (row_.size() == columns_.size()) keep_empty_row(out, out.size() - row_.size());
  }

 private:
  /// Readers pass over a row with nothing in it. Empty quotes keep it, and to a number they mean no value.
  void keep_empty_row(std::string& out, std::size_t start) const {
    const auto number = std::ranges::find_if(
        columns_, [](const CsvColumn& column) { return !holds_text(innermost(*column.layout)); });
    out.insert(start + static_cast<std::size_t>(number == columns_.end() ? 0 : number - columns_.begin()),
               "\"\"");
  }

  const CsvSaveOptions& options_;
  CellSyntax syntax_;
  std::vector<CsvColumn> columns_;
  mutable RowText row_;
};

}  // namespace

CsvSink CsvSink::make(CsvSaveOptions options, const RowLayout& layout) {
  check_separator(options.separator);
  csv_columns(layout, options.columns, options.header);
  // A resumed save must count as the same one, whatever mode the first run had.
  options.mode = {};
  return {std::move(options)};
}

std::unique_ptr<RowWriter> CsvSink::open(const RowLayout& layout) const {
  return std::make_unique<CsvWriter>(options, layout);
}

}  // namespace iskra::detail
