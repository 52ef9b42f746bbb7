#include "io/csv_parser.hpp"

#include <algorithm>
#include <new>
#include <utility>

#include "io/byte_search.hpp"
#include "iskra/io/line_reader.hpp"

namespace iskra::detail {
namespace {

constexpr std::size_t max_cells = 100'000;
constexpr std::size_t cell_padding = sizeof(std::uint64_t);

/// The places of a line's separators and quotes, in order.
class Marks {
 public:
  Marks(std::string_view line, char separator) : line_(line), separator_(separator), bits_(search()) {}

  /// The line's size once there are no more.
  std::size_t next() {
    while (bits_ == 0) {
      if (block_ + search_block_bytes >= line_.size()) return line_.size();
      block_ += search_block_bytes;
      bits_ = search();
    }
    const auto place = block_ + static_cast<std::size_t>(std::countr_zero(bits_));
    bits_ &= bits_ - 1;
    return place;
  }

 private:
  static_assert(LineReader::padding >= search_block_bytes);

  std::uint64_t search() const {
    return block_matches(line_.data() + block_, line_.size() - block_,
                         [separator = static_cast<unsigned char>(separator_)](auto byte) {
                           return (byte == separator) | (byte == '"');
                         });
  }

  std::string_view line_;
  char separator_;
  std::size_t block_ = 0;
  std::uint64_t bits_;
};

}  // namespace

CsvParser::CsvParser(char separator, bool quotes_everything)
    : separator_(separator), quotes_everything_(quotes_everything) {
  open();
}

CsvParser::~CsvParser() { csv_free(&parser_); }

void CsvParser::open() {
  // Without CSV_STRICT a stray quote would swallow the rows after it.
  csv_init(&parser_, CSV_STRICT | CSV_REPALL_NL | CSV_EMPTY_IS_NULL);
  csv_set_delim(&parser_, static_cast<unsigned char>(separator_));
}

void CsvParser::start_row() {
  if (is_with_libcsv_ && !is_complete_) {
    csv_free(&parser_);
    open();
  }
  lines_.clear();
  is_with_libcsv_ = false;
  bytes_fed_ = 0;
  problem_ = nullptr;
  is_complete_ = false;
}

CsvParser::Progress CsvParser::feed(std::string_view line) {
  bytes_fed_ += line.size();
  if (!is_with_libcsv_) {
    if (const Progress progress = cut_further(line); progress != Progress::malformed) return progress;
    is_with_libcsv_ = true;
    text_.clear();
    cells_.clear();
    line = lines_;
  }
  // libcsv grows its buffer by this much, so a fixed step would make a long cell quadratic.
  csv_set_blk_size(&parser_, std::max<std::size_t>(bytes_fed_, 256));
  const auto parse = [this](std::string_view bytes) {
    return csv_parse(&parser_, bytes.data(), bytes.size(), on_cell, on_row, this) == bytes.size();
  };
  if (!parse(line) || (!line.ends_with('\n') && !line.ends_with('\r') && !parse("\n"))) {
    if (csv_error(&parser_) != CSV_EPARSE) throw std::bad_alloc();
    problem_ = "a stray quote. A field with a quote in it must be in quotes, and have that quote doubled";
  }
  if (problem_ != nullptr) return Progress::malformed;
  return is_complete_ ? Progress::row : Progress::open;
}

CsvParser::Progress CsvParser::cut_further(std::string_view line) {
  const std::size_t start = lines_.size();
  lines_.reserve(start + line.size() + 1 + LineReader::padding);
  lines_ += line;
  if (!line.ends_with('\n') && !line.ends_with('\r')) lines_ += '\n';
  if (lines_.size() >= max_cells) return Progress::malformed;
  while (line.ends_with('\n') || line.ends_with('\r')) line.remove_suffix(1);
  const std::string_view row(lines_.data(), start + line.size());
  // A further line is first cut by itself, to see whether it ends the row.
  const Progress progress = cut(row.substr(start), start > 0);
  return progress == Progress::row && start > 0 ? cut(row, false) : progress;
}

// libcsv takes a byte at a time through its states, and copies each. It is left the rows that are malformed,
// very long, or have spaces after a closing quote.
[[gnu::flatten]] CsvParser::Progress CsvParser::cut(std::string_view line, bool starts_in_quotes) {
  if (line.size() >= max_cells || separator_ == ' ') return Progress::malformed;
  const auto is_space = [](char byte) { return byte == ' ' || byte == '\t'; };
  const char* const text = line.data();
  const auto is_quote = [&](std::size_t at) { return at < line.size() && text[at] == '"'; };
  text_.clear();
  // Cells point into it as it fills.
  if (text_.capacity() < line.size() + cell_padding) text_.reserve(line.size() + cell_padding);
  cells_.clear();
  Marks marks(line, separator_);
  for (std::size_t start = 0; start <= line.size();) {
    if (!std::exchange(starts_in_quotes, false)) {
      const std::size_t mark = marks.next();
      while (start < mark && is_space(text[start])) ++start;
      if (!is_quote(mark)) {
        std::size_t size = mark - start;
        while (size > 0 && is_space(text[start + size - 1])) --size;
        add_cell(text + start, size, false);
        start = mark + 1;
        continue;
      }
      if (start++ != mark) return Progress::malformed;
    }
    std::size_t end = 0;
    int runs = 0;  // Of text that ends in a quote.
    do {
      std::size_t quote = marks.next();
      while (quote < line.size() && text[quote] != '"') quote = marks.next();
      if (quote == line.size()) return Progress::open;
      end = marks.next();
      if (end != quote + 1) return Progress::malformed;
      ++runs;
    } while (is_quote(end));
    runs == 1 ? add_cell(text + start, end - 1 - start, true)
              : add_without_doubled_quotes({text + start, end - 1 - start});
    start = end + 1;
  }
  return Progress::row;
}

void CsvParser::add_cell(const char* text, std::size_t size, bool is_quoted) {
  cells_.emplace_back(size == 0 && (!is_quoted || quotes_everything_) ? nullptr : text, size);
}

void CsvParser::add_without_doubled_quotes(std::string_view text) {
  const std::size_t start = text_.size();
  for (auto quote = text.find('"'); quote != std::string_view::npos; quote = text.find('"')) {
    text_.append(text.data(), quote + 1);
    text.remove_prefix(quote + 2);
  }
  text_ += text;
  add_cell(text_.data() + start, text_.size() - start, true);
}

void CsvParser::on_cell(void* bytes, std::size_t size, void* self) {
  auto& parser = *static_cast<CsvParser*>(self);
  if (parser.cells_.size() == max_cells) {
    parser.problem_ = "the row has over 100,000 fields";
    return;
  }
  if (size > 0) parser.text_.append(static_cast<const char*>(bytes), size);
  // libcsv gives a null pointer for an empty cell, unless it had quotes.
  parser.add_cell(parser.text_.data(), size, bytes != nullptr);
}

void CsvParser::on_row(int /*end*/, void* self) {
  auto& parser = *static_cast<CsvParser*>(self);
  parser.is_complete_ = true;
  parser.text_.reserve(parser.text_.size() + cell_padding);
  // Only now has the text stopped moving.
  const char* next = parser.text_.data();
  for (CsvCell& cell : parser.cells_) {
    if (!is_null(cell)) cell = {std::exchange(next, next + cell.size()), cell.size()};
  }
}

}  // namespace iskra::detail
