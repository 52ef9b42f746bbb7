#pragma once

#include <csv.h>

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace iskra::detail {

/// A cell's text. It has no `data` if there is nothing in the cell, not even quotes. Otherwise 8 bytes
/// may be read past its end.
using CsvCell = std::string_view;

inline bool is_null(CsvCell cell) { return cell.data() == nullptr; }

/// Cuts lines into the cells of rows, by RFC 4180. Spaces around a cell, outside its quotes, are dropped.
class CsvParser {
 public:
  enum class Progress {
    row,        ///< A row is complete. It may be blank.
    open,       ///< A quoted cell goes on in the next line.
    malformed,  ///< See `problem`.
  };

  /// In a file that `quotes_everything`, "" is a cell with nothing in it too.
  explicit CsvParser(char separator, bool quotes_everything = false);
  CsvParser(const CsvParser&) = delete;
  CsvParser& operator=(const CsvParser&) = delete;
  ~CsvParser();

  /// Forgets the last row, or what there was of it.
  void start_row();
  /// Takes one line, with its end if it has one.
  Progress feed(std::string_view line);

  /// A quick way to a row that is one line of a LineReader, without its end; the cells then borrow the line.
  /// False if the line needs `start_row` and `feed`.
  bool cut_simple_row(std::string_view line) { return cut(line, false) == Progress::row; }

  const char* problem() const noexcept { return problem_; }
  std::size_t bytes_fed() const noexcept { return bytes_fed_; }

  // Of a complete row.
  std::size_t size() const noexcept { return cells_.size(); }
  CsvCell operator[](std::size_t index) const { return cells_[index]; }
  bool is_blank() const noexcept { return std::ranges::all_of(cells_, is_null); }

 private:
  static void on_cell(void* bytes, std::size_t size, void* self);
  static void on_row(int end, void* self);
  void open();
  /// `malformed` means that libcsv must judge. `line` is padded as a LineReader's are, and has no end.
  Progress cut(std::string_view line, bool starts_in_quotes);
  Progress cut_further(std::string_view line);
  void add_cell(const char* text, std::size_t size, bool is_quoted);
  void add_without_doubled_quotes(std::string_view text);

  char separator_;
  bool quotes_everything_;
  csv_parser parser_{};
  std::string lines_;  ///< What was fed, until libcsv takes over.
  std::string text_;
  std::vector<CsvCell> cells_;
  std::size_t bytes_fed_ = 0;
  const char* problem_ = nullptr;
  bool is_with_libcsv_ = false;
  bool is_complete_ = true;
};

}  // namespace iskra::detail
