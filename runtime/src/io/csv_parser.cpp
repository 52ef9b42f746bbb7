#include "io/csv_parser.hpp"

#include <algorithm>
#include <new>

namespace iskra::detail {
namespace {

constexpr std::size_t max_cells = 100'000;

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
  if (!is_complete_) {
    csv_free(&parser_);
    open();
  }
  text_.clear();
  cells_.clear();
  bytes_fed_ = 0;
  problem_ = nullptr;
  is_complete_ = false;
  is_blank_ = true;
}

CsvParser::Progress CsvParser::feed(std::string_view line) {
  bytes_fed_ += line.size();
  if (bytes_fed_ == line.size()) {
    if (cut_simple_row(line)) return Progress::row;
    text_.clear();
    cells_.clear();
    is_blank_ = true;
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

// libcsv takes a byte at a time through its states, and copies each. Most rows need none of that: their cells
// have no spaces around them, and no quotes but around the whole.
bool CsvParser::cut_simple_row(std::string_view line) {
  const auto is_space = [](char byte) { return byte == ' ' || byte == '\t'; };
  while (line.ends_with('\n') || line.ends_with('\r')) line.remove_suffix(1);
  if (line.empty() || line.size() >= max_cells || separator_ == ' ') return false;
  text_ = line;
  const char* const text = text_.c_str();
  for (std::size_t start = 0; start <= line.size();) {
    const bool is_quoted = text[start] == '"';
    std::size_t end = start += is_quoted ? 1 : 0;
    while (end < line.size() && text[end] != '"' && (is_quoted || text[end] != separator_)) ++end;
    if (is_quoted != (text[end] == '"')) return false;
    if (!is_quoted && end > start && (is_space(text[start]) || is_space(text[end - 1]))) return false;
    add_cell(start, end - start, is_quoted);
    end += is_quoted ? 1 : 0;
    if (end < line.size() && text[end] != separator_) return false;
    start = end + 1;
  }
  return is_complete_ = true;
}

void CsvParser::add_cell(std::size_t start, std::size_t size, bool is_quoted) {
  const bool is_null = size == 0 && (!is_quoted || quotes_everything_);
  cells_.push_back({start, size, is_null});
  is_blank_ &= is_null;
}

void CsvParser::on_cell(void* bytes, std::size_t size, void* self) {
  auto& parser = *static_cast<CsvParser*>(self);
  if (parser.cells_.size() == max_cells) {
    parser.problem_ = "the row has over 100,000 fields";
    return;
  }
  // libcsv gives a null pointer for an empty cell, unless it had quotes.
  parser.add_cell(parser.text_.size(), size, bytes != nullptr);
  if (size > 0) parser.text_.append(static_cast<const char*>(bytes), size);
}

void CsvParser::on_row(int /*end*/, void* self) { static_cast<CsvParser*>(self)->is_complete_ = true; }

}  // namespace iskra::detail
