#include <algorithm>
#include <numeric>
#include <utility>

#include "io/csv_header.hpp"
#include "io/csv_parser.hpp"
#include "io/row_lines.hpp"
#include "io/scalars.hpp"
#include "iskra/base/error.hpp"
#include "iskra/io/row_formats.hpp"

namespace iskra::detail {
namespace {

CsvHeader read_header(const Partition& partition, const CsvSource& source,
                      const std::vector<CsvColumn>& columns) {
  const CsvOptions& options = source.options;
  const auto skip_lines = static_cast<std::uint64_t>(options.skip_lines);
  if (!options.header) {
    CsvHeader header{options.separator.value_or(','), std::vector<std::size_t>(columns.size()),
                     columns.size(), skip_lines};
    std::iota(header.positions.begin(), header.positions.end(), 0);
    return header;
  }
  const FileSplit& split = source.input.at(partition.index());
  LineReader file(partition.task().files(), FileSplit::whole(split.file()), source.input.max_line_bytes);
  return find_csv_header(file, columns, options.separator, skip_lines);
}

class CsvReader final : public RowReader {
 public:
  CsvReader(const Partition& partition, const CsvSource& source, const RowLayout& layout)
      : source_(source),
        path_(source.input.at(partition.index()).path),
        columns_(csv_columns(layout, source.options.columns, source.options.header)),
        header_(read_header(partition, source, columns_)),
        syntax_{header_.separator, source.options.decimal_mark, source.options.guard_formulas},
        row_(header_.separator, header_.quotes_everything),
        lines_(partition, source.input, source.id, source.options.skip_bad_rows) {
    lines_.skip_first(header_.lines);
  }

  bool read(void* record) override {
    if (!header_.above.empty()) check_title(record);
    while (const auto line = lines_.next()) {
      const auto start = lines_.index();
      if (!parse_row(*line, start) || row_.is_blank()) continue;
      const auto verdict = convert(record);
      if (verdict == CellVerdict::good) return true;
      // Skipping these would drop just the values from 1,000 up, without a fault of theirs.
      if (verdict == CellVerdict::ambiguous) lines_.fail(start, problem_);
      lines_.reject(start, problem_);
    }
    return false;
  }

 private:
  /// False if the row was rejected.
  bool parse_row(std::string_view line, std::uint64_t start) {
    if (row_.cut_simple_row(line)) return true;
    row_.start_row();
    auto progress = row_.feed(LineReader::with_end(line));
    while (progress == CsvParser::Progress::open && !source_.options.one_line_rows) {
      const auto more = lines_.next();
      if (!more) break;
      if (row_.bytes_fed() + more->size() > source_.input.max_line_bytes) {
        lines_.fail(start,
                    concat("the row is longer than ", source_.input.max_line_bytes,
                           " bytes (spark.iskra.files.maxLineLength). Is a quote not closed?"),
                    ErrorKind::limit);
      }
      progress = row_.feed(LineReader::with_end(*more));
    }
    if (progress == CsvParser::Progress::row) return true;
    if (lines_.index() != start) {
      // Nobody can tell how many rows those lines were meant to be, so they cannot be skipped and counted.
      lines_.fail(start, concat("a quote opens here and is not properly closed in the ",
                                lines_.index() - start, " lines that follow"));
    }
    lines_.reject(
        start, progress == CsvParser::Progress::open ? "a quote is not closed on its line" : row_.problem());
    return false;
  }

  CellVerdict convert(void* record) {
    auto filled = row_.size();
    while (filled > header_.width && row_[filled - 1].empty()) --filled;
    if (filled != header_.width) {
      problem_ = concat("expected ", header_.width, " fields, separated by ", to_text(header_.separator),
                        ", but found ", filled);
      return CellVerdict::bad;
    }
    for (std::size_t index = 0; index < columns_.size(); ++index) {
      const CsvColumn& column = columns_[index];
      const auto cell = row_[header_.positions[index]];
      const auto verdict = read_cell(cell, *column.layout, column.locate(record), syntax_);
      if (verdict == CellVerdict::good) continue;
      const auto value = to_text(cell);
      problem_ =
          concat("column ", column.name.empty() ? concat(index + 1) : column.name, ": ",
                 verdict == CellVerdict::bad
                     ? concat("expected ", describe_kind(innermost(*column.layout)), " but found ", value)
                     : concat(value,
                              " may have a decimal mark or a thousands separator. Set the option "
                              ".decimal_mark to '.' or ','"));
      return verdict;
    }
    return CellVerdict::good;
  }

  /// What stands above the header is dropped as a title, unless it could be a row.
  void check_title(void* record) {
    auto number = header_.first_above;
    for (const auto& line : std::exchange(header_.above, {})) {
      ++number;
      row_.start_row();
      if (row_.feed(line) != CsvParser::Progress::row || convert(record) == CellVerdict::bad) continue;
      if (!std::ranges::all_of(header_.positions, [this](std::size_t cell) {
            return cell < row_.size() && !is_null(row_[cell]);
          }))
        continue;
      throw Error(ErrorKind::corrupt,
                  concat(path_, ", line ", number, ": this could be a row, but the header is in line ",
                         header_.lines, ". If it is a title, set the option .skip_lines"));
    }
  }

  const CsvSource& source_;
  const std::string& path_;
  std::vector<CsvColumn> columns_;
  CsvHeader header_;
  CellSyntax syntax_;
  CsvParser row_;
  RowLines lines_;
  std::string problem_;
};

}  // namespace

CsvSource CsvSource::make(Driver& driver, const std::string& paths, CsvOptions options,
                          const RowLayout& layout) {
  csv_columns(layout, options.columns, options.header);
  if (options.separator) check_separator(*options.separator);
  const auto require = [](bool holds, const char* message) {
    if (!holds) throw Error(ErrorKind::invalid_argument, message);
  };
  require(options.skip_lines >= 0, "the CSV option .skip_lines is negative");
  require(options.decimal_mark.value_or('.') == '.' || options.decimal_mark == ',',
          "the CSV option .decimal_mark is '.' or ','");
  require(options.one_line_rows || !options.min_partitions,
          "the CSV option .min_partitions needs .one_line_rows: a file whose fields may hold line breaks "
          "cannot be split");
  auto input = options.one_line_rows ? split_input(driver, paths, options.min_partitions)
                                     : unsplit_input(driver, paths);
  const RddId id = options.skip_bad_rows ? driver.new_rdd_id() : 0;
  return {std::move(input), std::move(options), id};
}

std::unique_ptr<RowReader> CsvSource::open(const Partition& partition, const RowLayout& layout) const {
  return std::make_unique<CsvReader>(partition, *this, layout);
}

}  // namespace iskra::detail
