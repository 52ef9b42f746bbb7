#include "io/csv_cells.hpp"

#include <strings.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <utility>

#include "io/byte_search.hpp"
#include "io/scalars.hpp"
#include "iskra/base/error.hpp"

namespace iskra::detail {
namespace {

using Kind = RowLayout::Kind;
constexpr auto npos = std::string_view::npos;
constexpr std::string_view minus_sign = "\u2212";

void collect_columns(const RowLayout& layout, CsvColumn column, std::vector<CsvColumn>& columns) {
  if (layout.kind != Kind::record) {
    const Kind kind = innermost(layout).kind;
    if (kind == Kind::record || kind == Kind::list || kind == Kind::map) {
      throw Error(ErrorKind::invalid_argument,
                  concat("column ", columns.size() + 1, " cannot be CSV, which holds only numbers and text. ",
                         "Use JSON Lines for containers and optional structs"));
    }
    column.layout = &layout;
    columns.push_back(std::move(column));
    return;
  }
  for (const auto& field : layout.fields) {
    CsvColumn inner = column;
    inner.name = column.name.empty() || field.name.empty() ? std::string(field.name)
                                                           : concat(column.name, ".", field.name);
    inner.path.push_back(field.locate);
    collect_columns(field.layout(), std::move(inner), columns);
  }
}

/// Whether a spreadsheet would calculate the text, were it not for the apostrophes that it may start with.
bool is_formula(std::string_view text) {
  while (text.starts_with('\'') || text.starts_with(' ')) text.remove_prefix(1);
  const char first = text.empty() ? '\0' : text.front();
  return first == '=' || first == '+' || first == '-' || first == '@' || first == '\t' || first == '\r';
}

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [text](std::string_view word) {
    return text.size() == word.size() && ::strncasecmp(text.data(), word.data(), word.size()) == 0;
  });
}

bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

std::size_t leading_digits(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::find_if_not(text, is_digit) - text.begin());
}

/// As in 1,234,567: up to three digits that do not start with 0, then threes, with `mark` before each.
bool is_grouped(std::string_view text, char mark) {
  const auto first = leading_digits(text);
  if (first == 0 || first > 3 || first == text.size() || text[0] == '0' || (text.size() - first) % 4 != 0)
    return false;
  for (auto at = first; at < text.size(); at += 4) {
    if (text[at] != mark || leading_digits(text.substr(at + 1, 3)) != 3) return false;
  }
  return true;
}

/// For a number without its sign. Empty if the value reads both ways.
std::optional<char> find_decimal_mark(std::string_view text, const CellSyntax& syntax) {
  if (syntax.decimal_mark) return syntax.decimal_mark;
  auto last = text.size();
  do {
    if (last-- == 0) return '.';
  } while (text[last] != '.' && text[last] != ',');
  const char mark = text[last];
  if (!is_grouped(text, mark)) return mark;
  if (text.find(mark) != last) return mark == '.' ? ',' : '.';
  // Spreadsheets separate with semicolons where the comma is the decimal mark, and the point groups
  // thousands.
  if (mark == '.' && syntax.separator != ';') return mark;
  return std::nullopt;
}

template <class Number>
bool parse_whole(std::string_view text, Number& number) {
  const auto result = std::from_chars(text.data(), text.data() + text.size(), number);
  return result.ec == std::errc{} && result.ptr == text.data() + text.size();
}

template <class Real>
bool store_parsed(std::string_view text, bool is_negative, void* value) {
  Real number = 0;
  if (text.starts_with('-') || !parse_whole(text, number)) return false;
  *static_cast<Real*>(value) = is_negative ? -number : number;
  return true;
}

/// For a number without its sign or groups, whose decimal mark is a point.
bool store_number(std::string_view text, bool is_negative, const RowLayout& layout, void* value) {
  if (layout.kind == Kind::real) {
    return layout.size == sizeof(float) ? store_parsed<float>(text, is_negative, value)
                                        : store_parsed<double>(text, is_negative, value);
  }
  std::uint64_t magnitude = 0;
  const auto result = std::from_chars(text.data(), text.data() + text.size(), magnitude);
  const std::string_view rest(result.ptr, text.data() + text.size());
  return result.ec == std::errc{} &&
         (rest.empty() || (rest[0] == '.' && rest.find_first_not_of('0', 1) == npos)) &&
         store_integer(layout, value, is_negative, magnitude);
}

/// Spells the spaces and apostrophes that some locales put between thousands as `group`.
std::string with_group_mark(std::string_view text, char group) {
  constexpr std::array<std::string_view, 5> marks{" ", "\u00A0", "\u202F", "'", "\u2019"};
  std::string plain;
  while (!text.empty()) {
    const auto* mark = std::ranges::find_if(
        marks, [text](std::string_view one) { return text.front() == one.front() && text.starts_with(one); });
    plain += mark == marks.end() ? text.front() : group;
    text.remove_prefix(mark == marks.end() ? 1 : mark->size());
  }
  return plain;
}

/// For 1 to 8 digits in a cell. Unlike from_chars, it has no branch that their number decides.
std::optional<std::uint64_t> parse_few_digits(CsvCell text) {
  constexpr std::uint64_t ones = 0x01010101'01010101;
  std::uint64_t word = 0;
  if (text.empty() || text.size() > sizeof word) return std::nullopt;
  std::memcpy(&word, text.data(), sizeof word);
  // Each digit becomes its value, and zeros come in before the first.
  word = (word ^ (ones * '0')) << (8 * (sizeof word - text.size()));
  if (((word | (word + ones * 6)) & (ones * 0xf0)) != 0) return std::nullopt;
  word = (word * 10 + (word >> 8)) & 0x00ff00ff'00ff00ff;
  word = (word * 100 + (word >> 16)) & 0x0000ffff'0000ffff;
  return (word * 10'000 + (word >> 32)) & 0xffffffff;
}

CellVerdict verdict(bool is_good) { return is_good ? CellVerdict::good : CellVerdict::bad; }

/// For a number without its sign that may have groups or a decimal comma.
[[gnu::noinline]] CellVerdict read_local_number(std::string_view text, bool is_negative,
                                                const RowLayout& layout, void* value,
                                                const CellSyntax& syntax) {
  const auto mark = find_decimal_mark(text, syntax);
  if (!mark) return CellVerdict::ambiguous;
  // Digits with at most a decimal mark are the usual case, and need no search for groups.
  const auto whole_digits = leading_digits(text);
  if (whole_digits == text.size()) return verdict(store_number(text, is_negative, layout, value));
  if (std::array<char, 32> copy; text.size() <= copy.size() && text[whole_digits] == *mark) {
    text.copy(copy.data(), text.size());
    copy[whole_digits] = '.';
    if (store_number({copy.data(), text.size()}, is_negative, layout, value)) return CellVerdict::good;
  }
  const char group = *mark == '.' ? ',' : '.';
  std::string plain = with_group_mark(text, group);
  const auto whole = std::string_view(plain).substr(0, plain.find(*mark));
  if (plain.find(group) != npos && (!is_grouped(whole, group) || plain.find(group, whole.size()) != npos)) {
    return CellVerdict::bad;
  }
  std::erase(plain, group);
  std::ranges::replace(plain, *mark, '.');
  return verdict(store_number(plain, is_negative, layout, value));
}

CellVerdict read_number(std::string_view text, const RowLayout& layout, void* value,
                        const CellSyntax& syntax) {
  bool is_negative = text.starts_with('-');
  text.remove_prefix(is_negative ? 1 : 0);
  if (layout.kind != Kind::real) {
    if (const auto magnitude = parse_few_digits(text))
      return verdict(store_integer(layout, value, is_negative, *magnitude));
  }
  if (!is_negative) {
    is_negative = text.starts_with(minus_sign);
    if (is_negative || text.starts_with('+')) text.remove_prefix(is_negative ? minus_sign.size() : 1);
  }
  const bool takes_point = syntax.decimal_mark ? *syntax.decimal_mark == '.' : syntax.separator != ';';
  if (takes_point && store_number(text, is_negative, layout, value)) return CellVerdict::good;
  return read_local_number(text, is_negative, layout, value, syntax);
}

[[gnu::noinline]] CellVerdict read_boolean(std::string_view text, void* value) {
  const bool is_true = is_one_of(text, {"true", "1", "yes"});
  *static_cast<bool*>(value) = is_true;
  return verdict(is_true || is_one_of(text, {"false", "0", "no"}));
}

std::string_view trimmed(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

/// For an optional or a custom type.
[[gnu::noinline]] CellVerdict read_held(CsvCell cell, const RowLayout& layout, void* value,
                                        const CellSyntax& syntax) {
  if (layout.kind == Kind::optional &&
      (is_null(cell) || (trimmed(cell).empty() && !holds_text(innermost(layout))))) {
    layout.clear(value);
    return CellVerdict::good;
  }
  auto result = CellVerdict::good;
  layout.add(value, {}, ElementVisitor([&](std::string_view, void* element) {
               result = read_cell(cell, layout.element(), element, syntax);
             }));
  return result;
}

bool needs_quotes(std::string_view text, char separator) {
  // Quotes tell "" from no value, keep spaces, and let a spreadsheet take 007 as text. Every likely separator
  // is quoted, since a spreadsheet that cuts at another one would start a new cell there.
  return text.empty() || text.front() == ' ' || text.back() == ' ' || is_digit(text.front()) ||
         text.starts_with("\xEF\xBB\xBF") ||
         bytes_before(text, [own = static_cast<unsigned char>(separator)](auto byte) {
           return (byte == own) | (byte == '"') | (byte == ',') | (byte == ';') | (byte == '\t') |
                  (byte == '\n') | (byte == '\r');
         }) < text.size();
}

}  // namespace

const RowLayout& innermost(const RowLayout& layout) {
  return layout.kind == Kind::optional || layout.kind == Kind::custom ? innermost(layout.element()) : layout;
}

std::vector<CsvColumn> csv_columns(const RowLayout& record, const std::vector<std::string>& names,
                                   bool needs_names) {
  std::vector<CsvColumn> columns;
  collect_columns(record, {}, columns);
  if (!names.empty() && names.size() != columns.size()) {
    throw Error(ErrorKind::invalid_argument,
                concat("the CSV options name ", names.size(), " columns, but a record has ", columns.size()));
  }
  for (std::size_t index = 0; index < names.size(); ++index) columns[index].name = names[index];
  for (auto column = columns.begin(); needs_names && column != columns.end(); ++column) {
    if (column->name.empty()) {
      throw Error(ErrorKind::invalid_argument,
                  "a CSV header needs a name for each column: give the struct field_names, or set the option "
                  ".columns, or .header = false");
    }
    if (std::ranges::find(columns.begin(), column, column->name, &CsvColumn::name) != column) {
      throw Error(ErrorKind::invalid_argument, concat("two CSV columns are named ", column->name));
    }
  }
  return columns;
}

void check_separator(char separator) {
  if (std::string_view("\t,;:|~^!#$%&*/\\ \x01\x1f").find(separator) != npos) return;
  throw Error(ErrorKind::invalid_argument, concat(to_text(separator), " cannot separate CSV fields"));
}

[[gnu::flatten]] CellVerdict read_cell(CsvCell cell, const RowLayout& layout, void* value,
                                       const CellSyntax& syntax) {
  if (layout.kind == Kind::optional || layout.kind == Kind::custom)
    return read_held(cell, layout, value, syntax);
  if (holds_text(layout)) {
    if (cell.starts_with('\'') && syntax.guard_formulas && is_formula(cell)) cell.remove_prefix(1);
    return verdict(store_text(layout, value, cell));
  }
  return layout.kind == Kind::boolean ? read_boolean(trimmed(cell), value)
                                      : read_number(trimmed(cell), layout, value, syntax);
}

[[gnu::flatten]] void append_text_cell(RowText& out, std::string_view text, const CellSyntax& syntax) {
  const bool is_guarded = syntax.guard_formulas && is_formula(text);
  if (!is_guarded && !needs_quotes(text, syntax.separator)) {
    out += text;
    return;
  }
  out += is_guarded ? "\"'" : "\"";
  for (auto quote = text.find('"'); quote != npos; quote = text.find('"')) {
    (out += text.substr(0, quote + 1)) += '"';
    text.remove_prefix(quote + 1);
  }
  (out += text) += '"';
}

void append_cell(RowText& out, const RowLayout& layout, const void* value, const CellSyntax& syntax) {
  if (layout.kind == Kind::optional || layout.kind == Kind::custom) {
    layout.each(value, ElementVisitor([&](std::string_view, void* element) {
                  append_cell(out, layout.element(), element, syntax);
                }));
  } else if (holds_text(layout)) {
    append_text_cell(out, load_text(layout, value), syntax);
  } else {
    const auto start = out.size();
    append_scalar(out, layout, value);
    // Between semicolons 1.234 may be a thousand and more; 1.2340 cannot.
    if (layout.kind == Kind::real && syntax.separator == ';' &&
        !find_decimal_mark(out.view().substr(start + (out.view()[start] == '-' ? 1 : 0)), syntax)) {
      out += '0';
    }
  }
}

}  // namespace iskra::detail
