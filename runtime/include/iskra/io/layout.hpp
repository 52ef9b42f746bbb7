#pragma once

#include <iskra/codec/codec.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace iskra {

/// The names of a struct's fields in CSV and JSON Lines, in order. A struct declares them as
///
///     static constexpr std::array field_names{"user", "seconds"};
///
/// and for one that you cannot edit:
///
///     template <> inline constexpr std::array iskra::field_names<Visit>{"user", "seconds"};
template <class T>
inline constexpr auto field_names = [] {
  if constexpr (requires { T::field_names.size(); }) {
    return T::field_names;
  } else {
    return std::array<const char*, 0>{};
  }
}();

namespace detail {

/// Borrows a callable of `(std::string_view key, void* element)`.
class ElementVisitor {
 public:
  template <class F>
  explicit ElementVisitor(const F& function)
      : function_(&function), call_([](const void* held, std::string_view key, void* element) {
          (*static_cast<const F*>(held))(key, element);
        }) {}

  void operator()(std::string_view key, const void* element) const {
    call_(function_, key, const_cast<void*>(element));
  }

 private:
  const void* function_;
  void (*call_)(const void*, std::string_view, void*);
};

/// A type described at run time, so that the parsers are compiled once and stay out of users' programs.
struct RowLayout {
  enum class Kind : std::uint8_t {
    boolean,
    signed_integer,
    unsigned_integer,
    real,
    character,
    text,
    text_view,
    record,
    // These hold elements.
    custom,
    optional,
    list,
    map,
  };

  struct Field {
    std::string_view name;  ///< Empty in a pair, a tuple or an array.
    const RowLayout& (*layout)();
    void* (*locate)(void* record);
  };

  static constexpr std::size_t max_fields = 256;

  Kind kind;
  std::size_t size = 0;
  std::span<const Field> fields{};
  const RowLayout& (*element)() = nullptr;
  void (*clear)(void* value) = nullptr;
  /// Makes an element, has `fill` overwrite it, and puts it into the value.
  void (*add)(void* value, std::string_view key, const ElementVisitor& fill) = nullptr;
  void (*each)(const void* value, const ElementVisitor& visit) = nullptr;
};

template <class T>
const RowLayout& layout_of();

template <std::size_t I, class T>
auto& part_of(T& record) {
  if constexpr (is_std_array<T>) {
    return std::get<I>(record);
  } else {
    return detail::field<I>(record);
  }
}

template <class T, std::size_t... I>
RowLayout record_layout(std::index_sequence<I...>) {
  constexpr std::size_t named = field_names<T>.size();
  static_assert(named == 0 || named == sizeof...(I),
                "field_names must have one name for each field, in order");
  static_assert(named > 0 || is_pair_or_tuple<T> || is_std_array<T>,
                "a struct in CSV or JSON Lines must name its fields: add "
                "static constexpr std::array field_names{\"first\", \"second\"};");
  static_assert(sizeof...(I) <= RowLayout::max_fields,
                "an array this long has no CSV or JSON form; use a std::vector");
  static constexpr std::array<RowLayout::Field, sizeof...(I)> fields{
      RowLayout::Field{I < named ? std::string_view(field_names<T>[I]) : std::string_view(),
                       &layout_of<std::remove_cvref_t<decltype(part_of<I>(std::declval<T&>()))>>,
                       [](void* record) -> void* { return &part_of<I>(*static_cast<T*>(record)); }}...};
  return {RowLayout::Kind::record, sizeof(T), fields};
}

/// The parts of a RowLayout for a type that holds elements.
template <class T, class Element>
struct Elements {
  /// A vector keeps its memory for the next row, and its elements are filled in place.
  static constexpr bool is_vector = std::is_same_v<T, std::vector<Element>> && !std::is_same_v<Element, bool>;

  static void clear(void* value) {
    if constexpr (is_vector) {
      static_cast<T*>(value)->clear();
    } else if constexpr (shape<T> != Shape::custom) {
      *static_cast<T*>(value) = T();
    }
  }

  static void add(void* value, [[maybe_unused]] std::string_view key, const ElementVisitor& fill) {
    T& holder = *static_cast<T*>(value);
    if constexpr (shape<T> == Shape::optional) {
      fill({}, holder ? &*holder : &holder.emplace());
    } else if constexpr (is_vector) {
      fill({}, &holder.emplace_back());
    } else {
      Element element{};
      fill({}, &element);
      if constexpr (shape<T> == Shape::custom) {
        holder = Codec<T>::load(std::move(element));
      } else if constexpr (Mapped<T>) {
        holder.emplace(key, std::move(element));
      } else {
        holder.insert(holder.end(), std::move(element));
      }
    }
  }

  static void each(const void* value, const ElementVisitor& visit) {
    const T& holder = *static_cast<const T*>(value);
    if constexpr (shape<T> == Shape::custom) {
      const Element& saved = Codec<T>::save(holder);
      visit({}, &saved);
    } else if constexpr (shape<T> == Shape::optional) {
      if (holder) visit({}, &*holder);
    } else if constexpr (Mapped<T>) {
      for (const auto& entry : holder) visit(entry.first, &entry.second);
    } else {
      for (const Element& element : holder) visit({}, &element);
    }
  }

  static RowLayout layout(RowLayout::Kind kind) {
    return {kind, sizeof(T), {}, &layout_of<Element>, &clear, &add, &each};
  }
};

template <class T>
RowLayout make_layout() {
  using Kind = RowLayout::Kind;
  constexpr Shape kind = shape<T>;
  if constexpr (kind == Shape::custom) {
    return Elements<T, Saved<T>>::layout(Kind::custom);
  } else if constexpr (std::is_enum_v<T>) {
    return make_layout<std::underlying_type_t<T>>();
  } else if constexpr (kind == Shape::boolean || std::is_same_v<T, char>) {
    return {kind == Shape::boolean ? Kind::boolean : Kind::character, sizeof(T)};
  } else if constexpr (std::is_floating_point_v<T>) {
    return {Kind::real, sizeof(T)};
  } else if constexpr (kind == Shape::number) {
    return {std::is_signed_v<T> ? Kind::signed_integer : Kind::unsigned_integer, sizeof(T)};
  } else if constexpr (std::is_same_v<T, std::string> || kind == Shape::text_view) {
    return {kind == Shape::text_view ? Kind::text_view : Kind::text, sizeof(T)};
  } else if constexpr (kind == Shape::fields) {
    return record_layout<T>(FieldIndices<T>{});
  } else if constexpr (kind == Shape::array) {
    return record_layout<T>(std::make_index_sequence<std::tuple_size_v<T>>{});
  } else if constexpr (kind == Shape::optional) {
    return Elements<T, typename T::value_type>::layout(Kind::optional);
  } else if constexpr (kind == Shape::container && Mapped<T>) {
    static_assert(std::is_same_v<typename T::key_type, std::string>,
                  "a map in JSON must have std::string keys");
    return Elements<T, typename T::mapped_type>::layout(Kind::map);
  } else if constexpr (kind == Shape::container && !SinglyLinked<T>) {
    return Elements<T, typename T::value_type>::layout(Kind::list);
  } else {
    static_assert(
        sizeof(T) == 0,
        "CSV and JSON Lines hold numbers, text, optionals, structs and containers. Map this type to "
        "those first, or use an object file");
  }
}

template <class T>
const RowLayout& layout_of() {
  static const RowLayout layout = make_layout<T>();
  return layout;
}

}  // namespace detail
}  // namespace iskra
