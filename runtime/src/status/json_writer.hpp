#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>

namespace iskra::detail::status {

/// `text` with U+FFFD for each byte that is no part of a UTF-8 character.
std::string valid_utf8(std::string_view text);

/// Appends JSON without blanks to a string, which may also hold earlier lines. It builds no tree, since a
/// log or an answer may hold a million tasks.
class JsonWriter {
 public:
  explicit JsonWriter(std::string& out) : out_(out) {}

  /// A string, a number or a bool; a map with text keys or another range of values; or a function that
  /// writes the fields of an object.
  template <class T>
  void value(const T& content) {
    separate();
    if constexpr (std::convertible_to<T, std::string_view>) {
      text(content);
    } else if constexpr (std::same_as<T, bool>) {
      out_ += content ? "true" : "false";
    } else if constexpr (std::integral<T>) {
      integer(static_cast<std::int64_t>(content));
    } else if constexpr (std::floating_point<T>) {
      real(content);
    } else if constexpr (std::invocable<const T&>) {
      out_ += '{';
      content();
      out_ += '}';
    } else if constexpr (requires { typename T::mapped_type; }) {
      value([&] {
        for (const auto& entry : content) field(entry.first, entry.second);
      });
    } else {
      array(content, [this](const auto& each) { this->value(each); });
    }
  }

  /// `write(element)` writes any number of values.
  template <std::ranges::range Elements, class Write>
  void array(const Elements& elements, const Write& write) {
    separate();
    out_ += '[';
    for (const auto& element : elements) write(element);
    out_ += ']';
  }

  JsonWriter& key(std::string_view name);

  template <class T>
  JsonWriter& field(std::string_view name, const T& content) {
    key(name).value(content);
    return *this;
  }

  /// Leaves the field out if it has no value.
  template <class T>
  JsonWriter& field(std::string_view name, const std::optional<T>& content) {
    return content ? field(name, *content) : *this;
  }

  /// A field with an array of objects, whose fields `write(element)` writes.
  template <std::ranges::range Elements, class Write>
  JsonWriter& objects(std::string_view name, const Elements& elements, const Write& write) {
    key(name).array(elements, [&](const auto& element) { value([&] { write(element); }); });
    return *this;
  }

  /// A value or fields that are JSON already.
  JsonWriter& raw(std::string_view json);

 private:
  void separate();
  void text(std::string_view content);
  void integer(std::int64_t number);
  void real(double number);

  std::string& out_;
};

}  // namespace iskra::detail::status
