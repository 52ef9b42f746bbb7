#include <simdjson.h>

#include <algorithm>
#include <array>
#include <bitset>
#include <cmath>
#include <utility>

#include "io/row_lines.hpp"
#include "io/scalars.hpp"
#include "iskra/base/error.hpp"
#include "iskra/io/row_formats.hpp"

namespace iskra::detail {
namespace {

using Kind = RowLayout::Kind;
using Json = simdjson::dom::element;

static_assert(LineReader::padding >= simdjson::SIMDJSON_PADDING);

// JSON has no such numbers, so they are text, spelled as Spark spells them.
constexpr std::string_view not_a_number = "NaN";
constexpr std::string_view infinity = "Infinity";
constexpr std::string_view minus_infinity = "-Infinity";

constexpr double largest_exact_integer = 0x1p53;

bool is_object(const RowLayout& record) { return !record.fields.front().name.empty(); }

/// Fills values from parsed JSON. After a `false`, `problem` says what was wrong and where.
class JsonDecoder {
 public:
  bool read(Json json, const RowLayout& layout, void* value) {
    if (layout.kind == Kind::optional && json.is_null()) {
      layout.clear(value);
      return true;
    }
    if (layout.kind == Kind::optional || layout.kind == Kind::custom) return add(json, layout, value, {});
    if (layout.kind == Kind::record && is_object(layout) && json.is_object())
      return read_fields(json, layout, value);
    if (layout.kind == Kind::map && json.is_object()) return read_map(json, layout, value);
    if (layout.kind == Kind::list && json.is_array()) return read_array(json, layout, value);
    if (layout.kind == Kind::record && !is_object(layout) && json.is_array() &&
        simdjson::dom::array(json).size() == layout.fields.size()) {
      return read_array(json, layout, value);
    }
    if (read_scalar(json, layout, value)) return true;
    auto found = simdjson::minify(json);
    if (found.size() > 60) found.replace(60, std::string::npos, "...");
    return refuse(concat("expected ", describe_kind(layout), " but found ", one_line(found)));
  }

  std::string problem() const { return where_.empty() ? why_ : concat("at ", one_line(where_), ": ", why_); }

 private:
  bool refuse(std::string why) {
    why_ = std::move(why);
    where_.clear();
    return false;
  }

  bool inside(const std::string& step) {
    where_.insert(0, step);
    return false;
  }

  bool add(Json json, const RowLayout& layout, void* value, std::string_view key) {
    bool is_good = false;
    layout.add(value, key, ElementVisitor([&](std::string_view, void* element) {
                 is_good = read(json, layout.element(), element);
               }));
    return is_good;
  }

  bool read_fields(simdjson::dom::object object, const RowLayout& layout, void* value) {
    const auto fields = layout.fields;
    std::bitset<RowLayout::max_fields> seen;
    std::size_t likely = 0;  // Keys mostly come in the fields' order.
    for (const auto member : object) {
      auto index = likely;
      if (index == fields.size() || fields[index].name != member.key) {
        index = static_cast<std::size_t>(std::ranges::find(fields, member.key, &RowLayout::Field::name) -
                                         fields.begin());
        if (index == fields.size()) continue;
      }
      if (seen[index]) return refuse(concat("the key ", member.key, " occurs twice"));
      seen[index] = true;
      likely = index + 1;
      if (!read(member.value, fields[index].layout(), fields[index].locate(value)))
        return inside(concat(".", member.key));
    }
    for (std::size_t index = 0; index < fields.size(); ++index) {
      if (seen[index]) continue;
      const RowLayout& field = fields[index].layout();
      if (field.kind != Kind::optional) return refuse(concat("the key ", fields[index].name, " is missing"));
      field.clear(fields[index].locate(value));
    }
    return true;
  }

  bool read_map(simdjson::dom::object object, const RowLayout& layout, void* value) {
    layout.clear(value);
    for (const auto member : object) {
      if (!add(member.value, layout, value, member.key)) return inside(concat(".", member.key.substr(0, 60)));
    }
    return true;
  }

  bool read_array(simdjson::dom::array array, const RowLayout& layout, void* value) {
    if (layout.kind == Kind::list) layout.clear(value);
    std::size_t index = 0;
    for (const Json element : array) {
      const bool is_good = layout.kind == Kind::list ? add(element, layout, value, {})
                                                     : read(element, layout.fields[index].layout(),
                                                            layout.fields[index].locate(value));
      if (!is_good) return inside(concat("[", index, "]"));
      ++index;
    }
    return true;
  }

  static bool read_integer(Json json, const RowLayout& layout, void* value) {
    if (std::uint64_t number = 0; json.get(number) == simdjson::SUCCESS)
      return store_integer(layout, value, false, number);
    if (std::int64_t number = 0; json.get(number) == simdjson::SUCCESS) {
      return store_integer(layout, value, true, 0 - static_cast<std::uint64_t>(number));
    }
    double number = 0;
    return json.get(number) == simdjson::SUCCESS && std::abs(number) < largest_exact_integer &&
           std::trunc(number) == number &&
           store_integer(layout, value, number < 0, static_cast<std::uint64_t>(std::abs(number)));
  }

  static bool read_scalar(Json json, const RowLayout& layout, void* value) {
    if (layout.kind == Kind::boolean) return json.get(*static_cast<bool*>(value)) == simdjson::SUCCESS;
    if (layout.kind == Kind::signed_integer || layout.kind == Kind::unsigned_integer)
      return read_integer(json, layout, value);
    std::string_view text;
    const bool is_string = json.get(text) == simdjson::SUCCESS;
    if (layout.kind != Kind::real) return is_string && store_text(layout, value, text);
    if (text == not_a_number) return store_real(layout, value, std::nan(""));
    if (text == infinity || text == minus_infinity)
      return store_real(layout, value, text == infinity ? HUGE_VAL : -HUGE_VAL);
    double number = 0;
    return json.get(number) == simdjson::SUCCESS && store_real(layout, value, number);
  }

  std::string why_;
  std::string where_;
};

class JsonLinesReader final : public RowReader {
 public:
  JsonLinesReader(const Partition& partition, const JsonLinesSource& source, const RowLayout& layout)
      : layout_(layout), lines_(partition, source.input, source.id, source.options.skip_bad_rows) {
    if (parser_.allocate(4096, Reader::max_depth) != simdjson::SUCCESS) throw std::bad_alloc();
  }

  bool read(void* record) override {
    while (const auto line = lines_.next()) {
      if (line->find_first_not_of(" \t") == std::string_view::npos) continue;
      Json json;
      const auto error = parser_.parse(line->data(), line->size(), false).get(json);
      if (error == simdjson::MEMALLOC) throw std::bad_alloc();
      if (error != simdjson::SUCCESS) {
        lines_.reject(lines_.index(), concat("expected one whole JSON value on the line but found ",
                                             to_text(*line), ": ", simdjson::error_message(error)));
      } else if (decoder_.read(json, layout_, record)) {
        return true;
      } else {
        lines_.reject(lines_.index(), decoder_.problem());
      }
    }
    return false;
  }

 private:
  const RowLayout& layout_;
  RowLines lines_;
  simdjson::dom::parser parser_;
  JsonDecoder decoder_;
};

constexpr auto is_plain_in_json = [] {
  std::array<bool, 256> is_plain{};
  for (std::size_t byte = 0x20; byte < 0x80; ++byte) is_plain[byte] = byte != '"' && byte != '\\';
  return is_plain;
}();

[[gnu::flatten]] void append_string(std::string& out, std::string_view text) {
  const auto is_plain = [](char letter) { return is_plain_in_json[static_cast<unsigned char>(letter)]; };
  const std::string_view start(text.begin(), std::ranges::find_if_not(text, is_plain));
  const std::string_view rest = text.substr(start.size());
  if (!rest.empty() && !simdjson::validate_utf8(rest)) {
    throw Error(ErrorKind::invalid_argument,
                concat("JSON holds only UTF-8 text, which ", to_text(text), " is not"));
  }
  out += '"';
  std::size_t copied = 0;
  for (std::size_t at = start.size(); at < text.size(); ++at) {
    const char letter = text[at];
    if (is_plain(letter) || static_cast<unsigned char>(letter) >= 0x80) continue;
    out += text.substr(copied, at - copied);
    copied = at + 1;
    if (letter == '"' || letter == '\\' || letter == '\n' || letter == '\t') {
      (out += '\\') += letter == '\n' ? 'n' : letter == '\t' ? 't' : letter;
    } else {
      (out += letter < 0x10 ? "\\u000" : "\\u001") += "0123456789abcdef"[letter & 0xf];
    }
  }
  (out += text.substr(copied)) += '"';
}

void append_real(std::string& out, const RowLayout& layout, const void* value) {
  const double number = load_real(layout, value);
  if (!std::isfinite(number))
    return append_string(out, std::isnan(number) ? not_a_number : number > 0 ? infinity : minus_infinity);
  const auto start = out.size();
  append_scalar(out, layout, value);
  // Otherwise readers take it for an integer, which has no -0 and ends at 64 bits.
  if (std::ranges::none_of(std::string_view(out).substr(start),
                           [](char each) { return each == '.' || each == 'e'; }))
    out += ".0";
}

void append_json(std::string& out, const RowLayout& layout, const void* value) {
  if (holds_text(layout)) return append_string(out, load_text(layout, value));
  if (layout.kind == Kind::real) return append_real(out, layout, value);
  if (layout.kind != Kind::record && layout.each == nullptr) return append_scalar(out, layout, value);

  const bool has_keys = layout.kind == Kind::map || (layout.kind == Kind::record && is_object(layout));
  const bool has_brackets = layout.kind != Kind::optional && layout.kind != Kind::custom;
  if (has_brackets) out += has_keys ? '{' : '[';
  const auto start = out.size();
  const auto append_member = [&](std::string_view key, const RowLayout& inner, const void* element) {
    if (out.size() > start) out += ',';
    if (has_keys) {
      append_string(out, key);
      out += ':';
    }
    append_json(out, inner, element);
  };
  for (const auto& field : layout.fields)
    append_member(field.name, field.layout(), field.locate(const_cast<void*>(value)));
  if (layout.each != nullptr) {
    layout.each(value, ElementVisitor([&](std::string_view key, void* element) {
                  append_member(key, layout.element(), element);
                }));
  }
  if (has_brackets) {
    out += has_keys ? '}' : ']';
  } else if (out.size() == start) {
    out += "null";
  }
}

class JsonLinesWriter final : public RowWriter {
 public:
  explicit JsonLinesWriter(const RowLayout& layout) : layout_(layout) {}

  void append(std::string& out, const void* record) const override {
    append_json(out, layout_, record);
    out += '\n';
  }

 private:
  const RowLayout& layout_;
};

}  // namespace

JsonLinesSource JsonLinesSource::make(Driver& driver, const std::string& paths, JsonLinesOptions options,
                                      const RowLayout& /*layout*/) {
  auto input = split_input(driver, paths, options.min_partitions);
  return {std::move(input), options, options.skip_bad_rows ? driver.new_rdd_id() : 0};
}

std::unique_ptr<RowReader> JsonLinesSource::open(const Partition& partition, const RowLayout& layout) const {
  return std::make_unique<JsonLinesReader>(partition, *this, layout);
}

std::unique_ptr<RowWriter> JsonLinesSink::open(const RowLayout& layout) const {
  return std::make_unique<JsonLinesWriter>(layout);
}

}  // namespace iskra::detail
