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

std::optional<std::string_view> CsvParser::operator[](std::size_t index) const {
  const Cell& cell = cells_[index];
  if (cell.is_null) return std::nullopt;
  return std::string_view(text_.data() + cell.start, cell.size);
}

void CsvParser::on_cell(void* bytes, std::size_t size, void* self) {
  auto& parser = *static_cast<CsvParser*>(self);
  if (parser.cells_.size() == max_cells) {
    parser.problem_ = "the row has over 100,000 fields";
    return;
  }
  const bool is_null = bytes == nullptr || (size == 0 && parser.quotes_everything_);
  parser.cells_.push_back({parser.text_.size(), size, is_null});
  if (is_null) return;
  parser.text_.append(static_cast<const char*>(bytes), size);
  parser.is_blank_ = false;
}

void CsvParser::on_row(int /*end*/, void* self) { static_cast<CsvParser*>(self)->is_complete_ = true; }

}  // namespace iskra::detail
