#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string>
#include <string_view>

namespace iskra {
namespace detail {

/// A bit for each of the first 64 bytes, set where the byte exists and is not ASCII white space.
using WordScan = std::uint64_t (*)(const char* text, std::size_t size) noexcept;

/// Sixteen bytes at a time, in whatever vectors the machine has.
std::uint64_t scan_portably(const char* text, std::size_t size) noexcept;

/// The fastest scan that this processor has, chosen before main.
extern WordScan word_bytes;

}  // namespace detail

/// The words of a text, as views into it. A word is a run of bytes other than ASCII white space.
class Words {
 public:
  class Iterator {
   public:
    using value_type = std::string_view;
    using difference_type = std::ptrdiff_t;
    using reference = std::string_view;
    using pointer = void;
    using iterator_category = std::input_iterator_tag;
    using iterator_concept = std::forward_iterator_tag;

    Iterator() = default;
    explicit Iterator(std::string_view text) : block_(text.data()), left_(text.size()) {
      scan(0);
      ++*this;
    }

    std::string_view operator*() const noexcept { return {start_, static_cast<std::size_t>(end_ - start_)}; }

    Iterator& operator++() noexcept {
      while (edges_ == 0) {
        if (left_ < block_bytes) {
          start_ = nullptr;
          return *this;
        }
        advance(0);
      }
      start_ = take_edge();
      while (edges_ == 0) advance(1);
      end_ = take_edge();
      return *this;
    }
    Iterator operator++(int) noexcept {
      const Iterator before = *this;
      ++*this;
      return before;
    }

    bool operator==(const Iterator& other) const noexcept { return start_ == other.start_; }

   private:
    static constexpr std::size_t block_bytes = 64;

    void scan(std::uint64_t is_in_word) noexcept {
      const std::uint64_t in_word = detail::word_bytes(block_, left_);
      edges_ = in_word ^ (in_word << 1 | is_in_word);
    }
    void advance(std::uint64_t is_in_word) noexcept {
      block_ += block_bytes;
      left_ -= block_bytes;
      scan(is_in_word);
    }
    const char* take_edge() noexcept {
      const char* edge = block_ + std::countr_zero(edges_);
      edges_ &= edges_ - 1;
      return edge;
    }

    const char* block_ = nullptr;
    std::size_t left_ = 0;     // Bytes from block_ on.
    std::uint64_t edges_ = 0;  // Where in the block the words that are left start and end.
    const char* start_ = nullptr;
    const char* end_ = nullptr;
  };

  explicit Words(std::string_view text) noexcept : text_(text) {}

  Iterator begin() const noexcept { return Iterator(text_); }
  Iterator end() const noexcept { return {}; }

 private:
  std::string_view text_;
};

inline Words words(std::string_view text) noexcept { return Words(text); }

template <class Temporary>
requires std::same_as<std::remove_const_t<Temporary>, std::string> Words words(Temporary&&) {
  static_assert(
      sizeof(Temporary) == 0,
      "words() borrows its text, and this string is a temporary: make the string in a map, and call "
      "words() in a flat_map after it");
  return Words({});
}

}  // namespace iskra
