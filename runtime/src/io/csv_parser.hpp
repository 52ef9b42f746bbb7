#pragma once

#include <csv.h>

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace iskra::detail {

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

  const char* problem() const noexcept { return problem_; }
  std::size_t bytes_fed() const noexcept { return bytes_fed_; }

  std::size_t size() const noexcept { return cells_.size(); }
  /// Empty for a cell with nothing in it, not even quotes.
  std::optional<std::string_view> operator[](std::size_t index) const {
    const Cell& cell = cells_[index];
    if (cell.is_null) return std::nullopt;
    return std::string_view(text_.data() + cell.start, cell.size);
  }
  bool is_blank() const noexcept { return is_blank_; }

 private:
  struct Cell {
    std::size_t start;
    std::size_t size;
    bool is_null;
  };

  static void on_cell(void* bytes, std::size_t size, void* self);
  static void on_row(int end, void* self);
  void open();
  /// False if the line is for libcsv to judge.
  bool cut_simple_row(std::string_view line);
  void add_cell(std::size_t start, std::size_t size, bool is_quoted);

  char separator_;
  bool quotes_everything_;
  csv_parser parser_{};
  std::string text_;
  std::vector<Cell> cells_;
  std::size_t bytes_fed_ = 0;
  const char* problem_ = nullptr;
  bool is_complete_ = true;
  bool is_blank_ = true;
};

}  // namespace iskra::detail
