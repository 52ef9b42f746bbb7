#include <simdjson.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>
#include <vector>

#include "io/byte_search.hpp"
#include "io/json_forms.hpp"
#include "io/scalars.hpp"
#include "iskra/base/error.hpp"
#include "iskra/io/row_formats.hpp"

namespace iskra::detail {
namespace {

using namespace json_forms;
using Kind = RowLayout::Kind;

constexpr auto needs_escape = [](auto byte) { return (byte < 0x20) | (byte == '"') | (byte == '\\'); };
constexpr auto is_beyond_ascii = [](auto byte) { return byte >= 0x80; };

[[gnu::noinline]] void check_utf8(std::string_view text) {
  if (simdjson::validate_utf8(text)) return;
  throw Error(ErrorKind::invalid_argument,
              concat("JSON holds only UTF-8 text, which ", to_text(text), " is not"));
}

void append_escape(RowText& out, char letter) {
  if (letter == '"' || letter == '\\' || letter == '\n' || letter == '\t') {
    (out += '\\') += letter == '\n' ? 'n' : letter == '\t' ? 't' : letter;
  } else {
    (out += letter < 0x10 ? "\\u000" : "\\u001") += "0123456789abcdef"[letter & 0xf];
  }
}

[[gnu::flatten]] void append_string(RowText& out, std::string_view text) {
  const auto plain = bytes_before(text, [](auto byte) { return needs_escape(byte) | is_beyond_ascii(byte); });
  (out += '"') += text.substr(0, plain);
  std::string_view rest = text.substr(plain);
  if (bytes_before(rest, is_beyond_ascii) < rest.size()) check_utf8(text);
  while (!rest.empty()) {
    const auto run = bytes_before(rest, needs_escape);
    out += rest.substr(0, run);
    if (run == rest.size()) break;
    append_escape(out, rest[run]);
    rest.remove_prefix(run + 1);
  }
  out += '"';
}

void append_real(RowText& out, const RowLayout& layout, const void* value) {
  const double number = load_real(layout, value);
  if (!std::isfinite(number))
    return append_string(out, std::isnan(number) ? not_a_number : number > 0 ? infinity : minus_infinity);
  const auto start = out.size();
  append_scalar(out, layout, value);
  // Otherwise readers take it for an integer, which has no -0 and ends at 64 bits.
  if (std::ranges::none_of(out.view().substr(start), [](char each) { return each == '.' || each == 'e'; }))
    out += ".0";
}

/// A layout with the text that all its values have in common.
struct JsonForm {
  struct Field {
    std::string opening;  ///< The bracket or comma before the value, and the key.
    const JsonForm* form;
    void* (*locate)(void* record);
  };

  const RowLayout* layout = nullptr;
  std::vector<Field> fields;
  const JsonForm* element = nullptr;
};

void append_json(RowText& out, const JsonForm& form, const void* value);

/// For a container, an optional or a custom type.
void append_elements(RowText& out, const JsonForm& form, const void* value) {
  const bool has_keys = form.layout->kind == Kind::map;
  const bool has_brackets = has_keys || form.layout->kind == Kind::list;
  if (has_brackets) out += has_keys ? '{' : '[';
  const auto start = out.size();
  form.layout->each(value, ElementVisitor([&](std::string_view key, void* element) {
                      if (out.size() > start) out += ',';
                      if (has_keys) {
                        append_string(out, key);
                        out += ':';
                      }
                      append_json(out, *form.element, element);
                    }));
  if (has_brackets) {
    out += has_keys ? '}' : ']';
  } else if (out.size() == start) {
    out += "null";
  }
}

void append_json(RowText& out, const JsonForm& form, const void* value) {
  const RowLayout& layout = *form.layout;
  if (holds_text(layout)) return append_string(out, load_text(layout, value));
  if (layout.kind == Kind::real) return append_real(out, layout, value);
  if (form.element != nullptr) return append_elements(out, form, value);
  if (layout.kind != Kind::record) return append_scalar(out, layout, value);
  for (const auto& field : form.fields)
    append_json(out += field.opening, *field.form, field.locate(const_cast<void*>(value)));
  out += is_object(layout) ? '}' : ']';
}

class JsonLinesWriter final : public RowWriter {
 public:
  explicit JsonLinesWriter(const RowLayout& layout) : form_(form_of(layout)) {}

  void append(std::string& out, const void* record) const override {
    row_.clear();
    append_json(row_, form_, record);
    row_ += '\n';
    out += row_.view();
  }

 private:
  /// Each layout has one form, since a type may contain itself.
  const JsonForm& form_of(const RowLayout& layout) {
    JsonForm& form = forms_[&layout];
    if (std::exchange(form.layout, &layout) != nullptr) return form;
    if (layout.element != nullptr) form.element = &form_of(layout.element());
    for (const auto& field : layout.fields) {
      RowText opening;
      opening += !form.fields.empty() ? ',' : is_object(layout) ? '{' : '[';
      if (is_object(layout)) {
        append_string(opening, field.name);
        opening += ':';
      }
      form.fields.push_back({std::string(opening.view()), &form_of(field.layout()), field.locate});
    }
    return form;
  }

  std::map<const RowLayout*, JsonForm> forms_;
  const JsonForm& form_;
  mutable RowText row_;
};

}  // namespace

std::unique_ptr<RowWriter> JsonLinesSink::open(const RowLayout& layout) const {
  return std::make_unique<JsonLinesWriter>(layout);
}

}  // namespace iskra::detail
