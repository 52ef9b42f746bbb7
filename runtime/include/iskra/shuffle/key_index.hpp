#pragma once

#include <iskra/codec/codec.hpp>
#include <iskra/shuffle/key_batch.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace iskra::detail {

using KeyId = std::uint32_t;

/// The slots of an index whose keys are numbers that lie close together: each number has its own.
struct KeyWindow {
  /// The key's number plus 1, or 0 if the index lacks it.
  KeyId entry(std::uint64_t word) const noexcept { return word - first < size ? slots[word - first] : 0; }

  const KeyId* slots;
  std::uint64_t first;
  std::size_t size;
};

/// The hash table behind every operation on keys. It numbers distinct keys from 0, in the order in which
/// they first come, and its users keep what belongs to a key in arrays. Frequent keys come early, so they
/// lie together in those arrays, and sit in the slot that is tried first.
class KeyIndex {
 public:
  static constexpr KeyId absent = ~KeyId{0};

  explicit KeyIndex(KeyForm form) : form_(form) {}

  /// Gives each key's number in `ids`, adding the keys that are new.
  void insert(const KeyBatch& keys, KeyId* ids);
  /// Gives each key's number, or `absent`.
  void find(const KeyBatch& keys, KeyId* ids) const;

  /// Valid until the index changes. Its size is 0 while the keys are hashed.
  KeyWindow window() const noexcept { return {slots_.data(), window_first_, is_window_ ? slots_.size() : 0}; }

  std::size_t size() const noexcept { return size_; }
  /// What it may take at the height of its next growth.
  std::size_t memory_bytes() const noexcept;
  /// Keeps its memory for the next keys.
  void clear();

  /// A view in `key` is valid until the index changes.
  template <class K>
  void load_key(KeyId id, K& key) const {
    if constexpr (key_form<K> == KeyForm::word) {
      decode_fixed(reinterpret_cast<const char*>(&words_[id + 1]), key);
    } else if constexpr (key_form<K> == KeyForm::two_words) {
      decode_fixed(reinterpret_cast<const char*>(&packed_[id + 1]), key);
    } else if constexpr (std::is_same_v<K, std::string>) {
      const std::string_view text = bytes_of(packed_[id + 1]);
      set_text(key, text, sizeof(PackedKey) - std::min(text.size(), sizeof(PackedKey)));
    } else if constexpr (is_text<K>) {
      key = bytes_of(packed_[id + 1]);
    } else {
      Reader reader(bytes_of(packed_[id + 1]));
      decode_into(reader, key);
    }
  }

 private:
  template <KeyForm form>
  friend class KeyProbe;

  std::string_view bytes_of(const PackedKey& stored) const noexcept {
    if (stored.tag() == PackedKey::long_tag) return long_bytes_of(stored);
    return {reinterpret_cast<const char*>(&stored), stored.tag()};
  }
  std::string_view long_bytes_of(const PackedKey& stored) const noexcept;

  KeyForm form_;
  bool is_window_ = false;
  std::uint64_t window_first_ = 0;
  std::size_t size_ = 0;
  /// A key's number plus 1, or 0 for an empty slot. So the keys below start at index 1.
  std::vector<KeyId> slots_;
  std::vector<std::uint64_t> words_;
  std::vector<PackedKey> packed_;
  std::string long_keys_;
};

}  // namespace iskra::detail
