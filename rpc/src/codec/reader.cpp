#include <iskra/base/error.hpp>
#include <iskra/codec/reader.hpp>

#include <string>

namespace iskra {

void detail::throw_undecodable(const char* cause) {
  throw Error(ErrorKind::corrupt, std::string("cannot decode the data: ") + cause);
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
