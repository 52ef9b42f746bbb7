#include <iskra/base/error.hpp>
#include <iskra/codec/reader.hpp>

#include <string>

namespace iskra {

void detail::throw_undecodable(const char* cause) {
  throw Error(ErrorKind::corrupt, std::string("cannot decode the data: ") + cause);
}

// A copy of a fixed size has no branch on the text's length, which cannot be predicted.
[[gnu::flatten]] void detail::set_text(std::string& target, std::string_view text, std::size_t bytes_after) {
  constexpr std::size_t short_bytes = 15;  // What every string has room for.
  target.clear();
  if (text.size() <= short_bytes && text.size() + bytes_after >= short_bytes) {
    target.append(text.data(), short_bytes);
    target.erase(text.size());
  } else {
    target.append(text);
  }
}

detail::LongLength detail::read_long_length(const char* at, const char* end) {
  std::uint64_t value = 0;
  for (int shift = 0; at != end; shift += 7) {
    const auto byte = static_cast<unsigned char>(*at++);
    if (shift == 63 && byte > 1) throw_undecodable("a length has more than 64 bits");
    if (shift > 0 && byte == 0) throw_undecodable("a length is not in its shortest form");
    value |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return {value, at};
  }
  throw_undecodable("it ends too early");
}

Bytes Reader::bytes() {
  const std::string_view found = text();
  // A small field must not keep a large input alive.
  if (source_ != nullptr && found.size() >= source_->size() / 4) {
    return source_->slice(static_cast<std::size_t>(found.data() - source_->view().data()), found.size());
  }
  return Bytes(std::string(found));
}

}  // namespace iskra
