#pragma once

#include <iskra/base/error.hpp>
#include <iskra/codec/codec.hpp>
#include <iskra/rdd/stream.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

// Keys are hashed and compared as their canonical encoding. So they need no hash function and no
// operator==, they hash alike in every process, and the code that probes for them is compiled once.
namespace iskra::detail {

enum class KeyForm : std::uint8_t {
  word,       ///< A fixed size of up to 8 bytes.
  two_words,  ///< A fixed size of up to 16.
  bytes,
};

template <class K>
inline constexpr KeyForm key_form = (fixed_size<K> == 0 || fixed_size<K> > 16) ? KeyForm::bytes
                                    : fixed_size<K> > 8                        ? KeyForm::two_words
                                                                               : KeyForm::word;

/// Text is its own key, without a length before it.
template <class K>
inline constexpr bool is_text = std::is_same_v<K, std::string> || std::is_same_v<K, std::string_view>;

/// The type as which to decode keys or values that are only looked up, or copied once.
template <class K>
using KeyView = std::conditional_t<is_text<K>, std::string_view, K>;

/// A key of two words. In the form `bytes`, the last byte is the length of a key that fits in the other 15,
/// or else `long_tag`, and then `low` is the key's hash.
struct PackedKey {
  static constexpr std::size_t inline_bytes = 15;
  static constexpr std::uint64_t long_tag = 0xff;

  std::uint64_t tag() const noexcept { return high >> 56; }

  std::uint64_t low;
  std::uint64_t high;
};

/// `Packed` is a word or a PackedKey.
template <class Packed, class K>
Packed pack_fixed(const K& key) {
  Packed packed{};
  encode_key_to(reinterpret_cast<char*>(&packed), key);
  return packed;
}

template <class K>
std::string key_bytes(const K& key) {
  std::string bytes(key_size(key), '\0');
  encode_key_to(bytes.data(), key);
  return bytes;
}

template <class K>
bool has_key_bytes(const K& key, std::string_view bytes) {
  constexpr std::size_t small = 256;
  if (key_size(key) != bytes.size()) return false;
  if constexpr (key_form<K> == KeyForm::word) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes.data(), fixed_size<K>);
    return pack_fixed<std::uint64_t>(key) == word;
  }
  if (bytes.size() > small) return key_bytes(key) == bytes;
  std::array<char, small> buffer;
  encode_key_to(buffer.data(), key);
  return std::string_view(buffer.data(), bytes.size()) == bytes;
}

template <class T>
using PerRecord = std::array<T, batch_records>;

/// The keys of a batch of pairs. It may borrow their text.
class KeyBatch {
 public:
  KeyBatch() noexcept {}  // NOLINT(modernize-use-equals-default): that would zero the arrays.

  template <class Pair>
  void load(std::span<Pair> records) {
    using K = typename Pair::first_type;
    static_assert(KeyType<K>,
                  "use std::set or std::map in a key: equal unordered containers differ in order");
    invariant(records.size() <= batch_records, "a batch is not longer than batch_records");
    form_ = key_form<K>;
    size_ = records.size();
    if constexpr (key_form<K> == KeyForm::word) {
      encode_fixed(records, words_.data());
    } else if constexpr (key_form<K> == KeyForm::two_words) {
      encode_fixed(records, packed_.data());
    } else if constexpr (is_text<K>) {
      for (std::size_t i = 0; i < records.size(); ++i) {
        texts_[i] = {records[i].first.data(), records[i].first.size()};
      }
      pack_texts();
    } else {
      encode_variable(records);
      pack_texts();
    }
  }

  KeyForm form() const noexcept { return form_; }
  std::size_t size() const noexcept { return size_; }
  const std::uint64_t* words() const noexcept { return words_.data(); }
  const PackedKey* packed() const noexcept { return packed_.data(); }
  std::string_view text(std::size_t i) const noexcept { return {texts_[i].data, texts_[i].size}; }

  void hash(std::uint64_t* hashes) const;

 private:
  struct Text {
    const char* data;
    std::size_t size;
  };

  template <class Record, class Key>
  static void encode_fixed(std::span<Record> records, Key* keys) {
    for (const Record& record : records) *keys++ = pack_fixed<Key>(record.first);
  }

  template <class Record>
  void encode_variable(std::span<Record> records) {
    std::size_t total = 0;
    for (const Record& record : records) total += key_size(record.first);
    if (total > encoded_.size()) encoded_.resize(total);
    char* out = encoded_.data();
    for (std::size_t i = 0; i < records.size(); ++i) {
      char* const end = encode_key_to(out, records[i].first);
      texts_[i] = {out, static_cast<std::size_t>(end - out)};
      out = end;
    }
  }

  void pack_texts();

  KeyForm form_ = KeyForm::word;
  std::size_t size_ = 0;
  PerRecord<std::uint64_t> words_;
  PerRecord<PackedKey> packed_;
  PerRecord<Text> texts_;
  std::string encoded_;
};

}  // namespace iskra::detail
