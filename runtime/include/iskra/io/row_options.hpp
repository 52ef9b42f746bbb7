#pragma once

#include <iskra/io/bad_rows.hpp>
#include <iskra/io/save_options.hpp>

#include <optional>
#include <string>
#include <vector>

namespace iskra {

struct CsvOptions {
  /// By default, whichever of , ; tab and | gives the header; a comma if there is no header.
  std::optional<char> separator;
  /// With a header, columns are found by name, and others are ignored. Without one, by position.
  bool header = true;
  /// The names to look for, field by field, instead of `field_names`.
  std::vector<std::string> columns;
  /// Lines to pass over at the start of each file. A title above a header needs this only if it could be a
  /// row.
  int skip_lines = 0;
  /// '.' or ','. By default either is taken, and a value such as 1,234 that could be both is an error.
  std::optional<char> decimal_mark;
  /// Drops the apostrophe that saving put before text such as =A1.
  bool guard_formulas = true;
  /// A promise that no field holds a line break, which lets several tasks share a file.
  bool one_line_rows = false;
  /// As for text_file. It needs `one_line_rows`.
  std::optional<int> min_partitions;
  /// Counts bad rows here instead of failing at the first.
  std::optional<BadRows> skip_bad_rows;
};

struct CsvSaveOptions {
  SaveMode mode = SaveMode::create;
  Compression compression = Compression::none;
  char separator = ',';
  bool header = true;                ///< At the top of each part.
  std::vector<std::string> columns;  ///< Instead of `field_names`.
  bool guard_formulas = true;        ///< Puts an apostrophe before text that a spreadsheet would calculate.
  bool byte_order_mark = false;      ///< Without it, Excel misreads what is not ASCII.
};

struct JsonLinesOptions {
  std::optional<int> min_partitions;     ///< As for text_file.
  std::optional<BadRows> skip_bad_rows;  ///< Counts bad rows here instead of failing at the first.
};

}  // namespace iskra
