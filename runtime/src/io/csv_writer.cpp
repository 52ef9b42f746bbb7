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
    for (const auto& column : columns_) {
      append_text_cell(out, column.name, syntax_);
      out += syntax_.separator;
    }
    out.back() = '\n';
    return out;
  }

  void append(std::string& out, const void* record) const override {
    const auto start = out.size();
    for (const auto& column : columns_) {
      append_cell(out, *column.layout, column.locate(const_cast<void*>(record)), syntax_);
      out += syntax_.separator;
    }
    out.back() = '\n';
    if (out.size() - start == columns_.size()) keep_empty_row(out, start);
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
