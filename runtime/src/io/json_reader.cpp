#include <simdjson.h>

#include <algorithm>
#include <bitset>
#include <cmath>
#include <utility>

#include "io/json_forms.hpp"
#include "io/row_lines.hpp"
#include "io/scalars.hpp"
#include "iskra/base/error.hpp"
#include "iskra/io/row_formats.hpp"

namespace iskra::detail {
namespace {

using namespace json_forms;
using Kind = RowLayout::Kind;
using Json = simdjson::dom::element;

static_assert(LineReader::padding >= simdjson::SIMDJSON_PADDING);

constexpr double largest_exact_integer = 0x1p53;

/// Fills values from parsed JSON. After a `false`, `problem` says what was wrong and where.
class JsonDecoder {
 public:
  [[gnu::flatten]] bool read(const Json& json, const RowLayout& layout, void* value) {
    if (layout.kind >= Kind::record) return read_compound(json, layout, value);
    return read_scalar(json, layout, value) || refuse_value(json, layout);
  }

  std::string problem() const { return where_.empty() ? why_ : concat("at ", one_line(where_), ": ", why_); }

 private:
  [[gnu::noinline, gnu::flatten]] bool read_compound(const Json& json, const RowLayout& layout, void* value) {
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
    return refuse_value(json, layout);
  }

  [[gnu::noinline]] bool refuse_value(const Json& json, const RowLayout& layout) {
    auto found = simdjson::minify(json);
    if (found.size() > 60) found.replace(60, std::string::npos, "...");
    return refuse("expected ", describe_kind(layout), " but found ", one_line(found));
  }

  template <class... Parts>
  [[gnu::noinline]] bool refuse(const Parts&... why) {
    why_ = concat(why...);
    where_.clear();
    return false;
  }

  template <class... Parts>
  [[gnu::noinline]] bool inside(const Parts&... step) {
    where_ = concat(step..., where_);
    return false;
  }

  bool add(const Json& json, const RowLayout& layout, void* value, std::string_view key) {
    bool is_good = false;
    layout.add(value, key, ElementVisitor([&](std::string_view, void* element) {
                 is_good = read(json, layout.element(), element);
               }));
    return is_good;
  }

  bool read_fields(const Json& json, const RowLayout& layout, void* value) {
    const simdjson::dom::object object = json.get_object().value_unsafe();
    const auto fields = layout.fields;
    std::bitset<RowLayout::max_fields> seen;
    std::size_t likely = 0;  // Keys mostly come in the fields' order.
    std::size_t count = 0;
    for (auto at = object.begin(), end = object.end(); at != end; ++at) {
      const std::string_view key = at.key();
      auto index = likely;
      if (index == fields.size() || fields[index].name != key) {
        index = static_cast<std::size_t>(std::ranges::find(fields, key, &RowLayout::Field::name) -
                                         fields.begin());
        if (index == fields.size()) continue;
      }
      if (seen[index]) return refuse("the key ", key, " occurs twice");
      seen[index] = true;
      ++count;
      likely = index + 1;
      if (!read(at.value(), fields[index].layout(), fields[index].locate(value))) return inside(".", key);
    }
    for (std::size_t index = 0; count < fields.size() && index < fields.size(); ++index) {
      if (seen[index]) continue;
      const RowLayout& field = fields[index].layout();
      if (field.kind != Kind::optional) return refuse("the key ", fields[index].name, " is missing");
      field.clear(fields[index].locate(value));
    }
    return true;
  }

  bool read_map(simdjson::dom::object object, const RowLayout& layout, void* value) {
    layout.clear(value);
    for (const auto member : object) {
      if (!add(member.value, layout, value, member.key)) return inside(".", member.key.substr(0, 60));
    }
    return true;
  }

  bool read_array(const Json& json, const RowLayout& layout, void* value) {
    const simdjson::dom::array array = json.get_array().value_unsafe();
    if (layout.kind == Kind::list) layout.clear(value);
    std::size_t index = 0;
    for (const Json element : array) {
      const bool is_good = layout.kind == Kind::list ? add(element, layout, value, {})
                                                     : read(element, layout.fields[index].layout(),
                                                            layout.fields[index].locate(value));
      if (!is_good) return inside("[", index, "]");
      ++index;
    }
    return true;
  }

  static bool read_integer(const Json& json, const RowLayout& layout, void* value) {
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

  static bool read_scalar(const Json& json, const RowLayout& layout, void* value) {
    if (layout.kind == Kind::boolean) return json.get(*static_cast<bool*>(value)) == simdjson::SUCCESS;
    if (layout.kind == Kind::signed_integer || layout.kind == Kind::unsigned_integer)
      return read_integer(json, layout, value);
    std::string_view text;
    const bool is_string = json.get(text) == simdjson::SUCCESS;
    if (layout.kind != Kind::real) return is_string && store_text(layout, value, text);
    if (double number = 0; json.get(number) == simdjson::SUCCESS) return store_real(layout, value, number);
    if (text == not_a_number) return store_real(layout, value, std::nan(""));
    return (text == infinity || text == minus_infinity) &&
           store_real(layout, value, text == infinity ? HUGE_VAL : -HUGE_VAL);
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
      if (std::ranges::all_of(*line, [](char byte) { return byte == ' ' || byte == '\t'; })) continue;
      const auto parsed = parser_.parse(line->data(), line->size(), false);
      const auto error = parsed.error();
      if (error == simdjson::MEMALLOC) throw std::bad_alloc();
      if (error != simdjson::SUCCESS) {
        lines_.reject(lines_.index(), concat("expected one whole JSON value on the line but found ",
                                             to_text(*line), ": ", simdjson::error_message(error)));
      } else if (decoder_.read(parsed.value_unsafe(), layout_, record)) {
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

}  // namespace

JsonLinesSource JsonLinesSource::make(Driver& driver, const std::string& paths, JsonLinesOptions options,
                                      const RowLayout& /*layout*/) {
  auto input = split_input(driver, paths, options.min_partitions);
  return {std::move(input), options, options.skip_bad_rows ? driver.new_rdd_id() : 0};
}

std::unique_ptr<RowReader> JsonLinesSource::open(const Partition& partition, const RowLayout& layout) const {
  return std::make_unique<JsonLinesReader>(partition, *this, layout);
}

}  // namespace iskra::detail
