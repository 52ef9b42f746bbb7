#include <iskra/shuffle/key_batch.hpp>

#include <xxhash.h>

#include <bit>
#include <cstring>

#include "shuffle/key_hash.hpp"

namespace iskra::detail {
namespace {

static_assert(std::endian::native == std::endian::little, "a packed key's last byte is its high byte");

constexpr auto masks_by_length = [] {
  std::array<PackedKey, PackedKey::inline_bytes + 1> masks{};
  for (std::size_t length = 1; length < masks.size(); ++length) {
    masks[length] = masks[length - 1];
    (length <= 8 ? masks[length].low : masks[length].high) |= std::uint64_t{0xff} << (length - 1) % 8 * 8;
  }
  return masks;
}();

[[gnu::noinline]] PackedKey pack_carefully(const char* data, std::size_t size) {
  if (size > PackedKey::inline_bytes) return {XXH3_64bits(data, size), PackedKey::long_tag << 56};
  PackedKey key{};
  if (size != 0) std::memcpy(&key, data, size);
  key.high |= size << 56;
  return key;
}

}  // namespace

// A branch on each word's length would cost more than all else in a word count. So this reads 16 bytes
// wherever they lie within the key's page, which cannot fault, and masks off what is not the key's.
__attribute__((no_sanitize("address", "thread"))) void KeyBatch::pack_texts() {
  using Unaligned [[gnu::aligned(1), gnu::may_alias]] = std::uint64_t;
  constexpr std::size_t page = 4096;
  const std::size_t count = size_;
  for (std::size_t i = 0; i < count; ++i) {
    const auto [data, size] = texts_[i];
    if (size - 1 >= PackedKey::inline_bytes || reinterpret_cast<std::uintptr_t>(data) % page > page - 16)
        [[unlikely]] {
      packed_[i] = pack_carefully(data, size);
    } else {
      const auto* words = reinterpret_cast<const Unaligned*>(data);
      const PackedKey& mask = masks_by_length[size];
      packed_[i] = {words[0] & mask.low, (words[1] & mask.high) | size << 56};
    }
  }
}

void KeyBatch::hash(std::uint64_t* hashes) const {
  const std::size_t count = size_;
  if (form_ == KeyForm::word) {
    for (std::size_t i = 0; i < count; ++i) hashes[i] = hash_key(words_[i]);
  } else {
    for (std::size_t i = 0; i < count; ++i) hashes[i] = hash_key(packed_[i]);
  }
}

}  // namespace iskra::detail
