#pragma once

#include <iskra/base/bytes.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace iskra {

namespace detail {

/// Throws ErrorKind::corrupt.
[[noreturn]] void throw_undecodable(const char* cause);

struct LongLength {
  std::uint64_t value;
  const char* next;
};
LongLength read_long_length(const char* at, const char* end);

/// Assigns text that lies outside `target`. It is quicker if told that bytes after the text may be read.
void set_text(std::string& target, std::string_view text, std::size_t bytes_after = 0);

}  // namespace detail

/// A position in encoded bytes, which it borrows. Reading past their end throws ErrorKind::corrupt.
class Reader {
 public:
  /// How deep a type that contains itself may nest.
  static constexpr int max_depth = 200;

  Reader() = default;
  explicit Reader(std::string_view input) noexcept : at_(input.data()), end_(input.data() + input.size()) {}

  /// A Bytes field that makes up much of `input` shares its memory instead of copying it.
  explicit Reader(const Bytes& input) noexcept : Reader(input.view()) { source_ = &input; }
  explicit Reader(Bytes&&) = delete;

  bool empty() const noexcept { return at_ == end_; }
  std::size_t remaining() const noexcept { return static_cast<std::size_t>(end_ - at_); }
  const char* position() const noexcept { return at_; }
  std::string_view rest() const noexcept { return {at_, remaining()}; }

  /// Steps over `size` bytes and returns their start.
  const char* take(std::size_t size) {
    if (size > remaining()) [[unlikely]] {
      detail::throw_undecodable("it ends too early");
    }
    const char* start = at_;
    at_ += size;
    return start;
  }

  /// Reads what encode_length_to wrote.
  std::uint64_t length() {
    if (at_ != end_ && static_cast<unsigned char>(*at_) < 0x80) [[likely]] {
      return static_cast<unsigned char>(*at_++);
    }
    const detail::LongLength found = detail::read_long_length(at_, end_);
    at_ = found.next;
    return found.value;
  }

  /// Reads the length of a container whose elements take at least `element_size` bytes each.
  std::size_t count(std::size_t element_size) {
    const std::uint64_t elements = length();
    if (elements > remaining() / element_size) [[unlikely]] {
      detail::throw_undecodable("a length reaches past its end");
    }
    return elements;
  }

  /// Reads a string, as a view into the input.
  std::string_view text() {
    const std::size_t size = length();
    return {take(size), size};
  }

  Bytes bytes();

  void expect_end() const {
    if (!empty()) detail::throw_undecodable("bytes are left over after the value");
  }

  void descend() {
    if (++depth_ > max_depth) detail::throw_undecodable("it nests more than 200 levels deep");
  }
  void ascend() noexcept { --depth_; }

 private:
  const char* at_ = nullptr;
  const char* end_ = nullptr;
  const Bytes* source_ = nullptr;
  int depth_ = 0;
};

}  // namespace iskra
