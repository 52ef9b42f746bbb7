#include <iskra/shuffle/key_index.hpp>

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>

#include "shuffle/key_hash.hpp"

namespace iskra::detail {
namespace {

/// A key that is not in its first slot costs a mispredicted branch, so a table is as sparse as the cache
/// that holds it allows.
std::size_t slots_for(std::size_t keys) {
  const std::size_t rounded = std::bit_ceil(std::max<std::size_t>(keys, 8));
  return std::max(2 * rounded,
                  std::min({8 * rounded, std::max<std::size_t>(4 * rounded, 1 << 14), std::size_t{1} << 20}));
}

/// Keys that take no more than this stay in the second-level cache.
constexpr std::size_t cached_key_bytes = std::size_t{256} << 10;

constexpr std::uint64_t offset_mask = (std::uint64_t{1} << 56) - 1;

}  // namespace

/// The index's algorithms for one form of key.
template <KeyForm form>
class KeyProbe {
 public:
  static void insert(KeyIndex& index, const KeyBatch& batch, KeyId* ids) {
    if (slots_for(index.size_ + batch.size()) > index.slots_.size()) {
      lay_out(index, batch);
    } else if (index.size_ == 0) {
      place_window(index, batch);
    }
    if constexpr (form == KeyForm::word) {
      if (index.is_window_ && insert_in_window(index, batch, ids)) return;
      if (index.is_window_) {
        lay_out(index, batch);
        return insert(index, batch, ids);
      }
    }
    Misses misses;
    try_first_slots(index, batch, ids, misses);
    auto& stored = stored_keys(index);
    for (std::size_t miss = 0; miss < misses.count; ++miss) {
      const std::size_t i = misses.records[miss];
      KeyId& slot = index.slots_[walk(index, batch, i, misses.first_slots[i])];
      if (slot == 0) {
        stored.push_back(keep(index, batch, i));
        slot = static_cast<KeyId>(++index.size_);
      }
      ids[i] = slot - 1;
    }
  }

  static void find(const KeyIndex& index, const KeyBatch& batch, KeyId* ids) {
    if (const KeyWindow window = index.window(); form == KeyForm::word && window.size != 0) {
      for (std::size_t i = 0; i < batch.size(); ++i) ids[i] = window.entry(batch.words()[i]) - 1;
      return;
    }
    Misses misses;
    try_first_slots(index, batch, ids, misses);
    for (std::size_t miss = 0; miss < misses.count; ++miss) {
      const std::size_t i = misses.records[miss];
      ids[i] = index.slots_[walk(index, batch, i, misses.first_slots[i])] - 1;
    }
  }

 private:
  using Key = std::conditional_t<form == KeyForm::word, std::uint64_t, PackedKey>;

  struct Misses {
    PerRecord<std::uint32_t> first_slots;
    PerRecord<std::uint16_t> records;
    std::size_t count;
  };

  template <class Index>
  static auto& stored_keys(Index& index) {
    if constexpr (form == KeyForm::word) {
      return index.words_;
    } else {
      return index.packed_;
    }
  }

  static const Key* keys_of(const KeyBatch& batch) {
    if constexpr (form == KeyForm::word) {
      return batch.words();
    } else {
      return batch.packed();
    }
  }

  static bool is_long([[maybe_unused]] Key key) {
    if constexpr (form == KeyForm::bytes) return key.tag() == PackedKey::long_tag;
    return false;
  }

  /// Never true of long keys, since a stored one has an offset where the other has zeros.
  static bool same_words(Key left, Key right) {
    if constexpr (form == KeyForm::word) {
      return left == right;
    } else {
      return ((left.low ^ right.low) | (left.high ^ right.high)) == 0;
    }
  }

  static int shift_of(const KeyIndex& index) { return 64 - std::countr_zero(index.slots_.size()); }

  static std::uint32_t first_slot(Key key, int shift) {
    return static_cast<std::uint32_t>(table_hash(key) >> shift);
  }

  /// Takes the slots as a window if the keys, with the batch's, span at most half of them. The room to spare
  /// on both sides means that a window moves at most twice before the index grows or turns to hashing.
  static void place_window([[maybe_unused]] KeyIndex& index, [[maybe_unused]] const KeyBatch& batch) {
    if constexpr (form == KeyForm::word) {
      auto lowest = std::numeric_limits<std::int64_t>::max();
      auto highest = std::numeric_limits<std::int64_t>::min();
      const auto span = [&] {
        return static_cast<std::uint64_t>(highest) - static_cast<std::uint64_t>(lowest);
      };
      const auto fit = [&](const std::uint64_t* words, std::size_t count) {
        for (std::size_t i = 0; i < count; ++i) {
          lowest = std::min(lowest, static_cast<std::int64_t>(words[i]));
          highest = std::max(highest, static_cast<std::int64_t>(words[i]));
        }
        return span() <= index.slots_.size() / 2;
      };
      index.is_window_ = fit(batch.words(), batch.size()) && fit(index.words_.data() + 1, index.size_);
      index.window_first_ = static_cast<std::uint64_t>(lowest) - (index.slots_.size() - span()) / 2;
    }
  }

  /// False at a key outside the window. Those before it are in by then.
  static bool insert_in_window(KeyIndex& index, const KeyBatch& batch, KeyId* ids) {
    const KeyWindow window = index.window();
    KeyId* const slots = index.slots_.data();
    for (std::size_t i = 0; i < batch.size(); ++i) {
      const std::uint64_t word = batch.words()[i];
      if (word - window.first >= window.size) return false;
      KeyId& slot = slots[word - window.first];
      if (slot == 0) {
        index.words_.push_back(word);
        slot = static_cast<KeyId>(++index.size_);
      }
      ids[i] = slot - 1;
    }
    return true;
  }

  /// Short loops with no branch on the data, so that the processor has many cache misses in flight.
  static void try_first_slots(const KeyIndex& index, const KeyBatch& batch, KeyId* ids, Misses& misses) {
    const Key* keys = keys_of(batch);
    const Key* stored = stored_keys(index).data();
    const KeyId* slots = index.slots_.data();
    const int shift = shift_of(index);
    const std::size_t size = batch.size();
    const auto compare = [&](const auto& entry_of) {
      std::size_t count = 0;
      for (std::size_t i = 0; i < size; ++i) {
        const KeyId entry = entry_of(i);
        ids[i] = entry - 1;
        misses.records[count] = static_cast<std::uint16_t>(i);
        count += static_cast<std::size_t>(form != KeyForm::bytes && entry == 0) |
                 static_cast<std::size_t>(!same_words(stored[entry], keys[i]));
      }
      misses.count = count;
    };
    const auto note_slot = [&](std::size_t i) { return misses.first_slots[i] = first_slot(keys[i], shift); };
    if (index.size_ * sizeof(Key) <= cached_key_bytes) {
      compare([&](std::size_t i) { return slots[note_slot(i)]; });
    } else {
      for (std::size_t i = 0; i < size; ++i) __builtin_prefetch(slots + note_slot(i));
      for (std::size_t i = 0; i < size; ++i)
        __builtin_prefetch(stored + (ids[i] = slots[misses.first_slots[i]]));
      compare([ids](std::size_t i) { return ids[i]; });
      const std::size_t mask = index.slots_.size() - 1;
      for (std::size_t miss = 0; miss < misses.count; ++miss)
        __builtin_prefetch(stored + slots[(misses.first_slots[misses.records[miss]] + 1) & mask]);
    }
    if constexpr (form == KeyForm::bytes) {
      if (index.long_keys_.size() <= cached_key_bytes) return;
      for (std::size_t miss = 0; miss < misses.count; ++miss) {
        const Key key = stored[ids[misses.records[miss]] + 1];
        const std::size_t start = is_long(key) ? key.high & offset_mask : 0;
        __builtin_prefetch(&index.long_keys_[start]);
        __builtin_prefetch(&index.long_keys_[std::min(start + 64, index.long_keys_.size())]);
      }
    }
  }

  /// The slot that holds key `i`, or the empty one where it belongs.
  static std::size_t walk(const KeyIndex& index, const KeyBatch& batch, std::size_t i, std::size_t slot) {
    const Key key = keys_of(batch)[i];
    const std::size_t mask = index.slots_.size() - 1;
    for (; index.slots_[slot] != 0; slot = (slot + 1) & mask) {
      const Key& stored = stored_keys(index)[index.slots_[slot]];
      if (same_words(stored, key)) break;
      if constexpr (form == KeyForm::bytes) {
        if (stored.low == key.low && is_long(key) && is_long(stored) &&
            index.long_bytes_of(stored) == batch.text(i)) {
          break;
        }
      }
    }
    return slot;
  }

  static Key keep([[maybe_unused]] KeyIndex& index, const KeyBatch& batch, std::size_t i) {
    Key key = keys_of(batch)[i];
    if constexpr (form == KeyForm::bytes) {
      if (is_long(key)) {
        const std::uint64_t length = batch.text(i).size();
        index.long_keys_.append(reinterpret_cast<const char*>(&length), sizeof length);
        key.high |= index.long_keys_.size();
        index.long_keys_ += batch.text(i);
      }
    }
    return key;
  }

  /// Fills new slots, enough for the batch's keys too.
  static void lay_out(KeyIndex& index, const KeyBatch& batch) {
    const std::size_t keys = index.size_ + batch.size();
    if (keys >= KeyIndex::absent / 4)
      throw Error(ErrorKind::limit, "a task has over a billion keys in memory");
    const std::size_t slots = std::max(slots_for(keys), index.slots_.size());
    index.slots_ = std::vector<KeyId>();
    index.slots_.resize(slots);
    auto& stored = stored_keys(index);
    stored.resize(index.size_ + 1);
    // What an empty slot leads to. No text has this tag.
    if constexpr (form == KeyForm::bytes) stored[0] = {0, (PackedKey::long_tag - 1) << 56};
    place_window(index, batch);
    const int shift = shift_of(index);
    const std::size_t mask = index.slots_.size() - 1;
    for (std::size_t entry = 1; entry < stored.size(); ++entry) {
      Key key = stored[entry];
      if constexpr (form == KeyForm::bytes) {
        if (is_long(key)) key.high &= ~offset_mask;
      }
      std::size_t slot = first_slot(key, shift);
      if constexpr (form == KeyForm::word) {
        if (index.is_window_) slot = key - index.window_first_;
      }
      while (index.slots_[slot] != 0) slot = (slot + 1) & mask;
      index.slots_[slot] = static_cast<KeyId>(entry);
    }
  }
};

void KeyIndex::insert(const KeyBatch& keys, KeyId* ids) {
  switch (form_) {
    case KeyForm::word:
      return KeyProbe<KeyForm::word>::insert(*this, keys, ids);
    case KeyForm::two_words:
      return KeyProbe<KeyForm::two_words>::insert(*this, keys, ids);
    case KeyForm::bytes:
      return KeyProbe<KeyForm::bytes>::insert(*this, keys, ids);
  }
}

void KeyIndex::find(const KeyBatch& keys, KeyId* ids) const {
  if (size_ == 0) {
    std::fill_n(ids, keys.size(), absent);
    return;
  }
  switch (form_) {
    case KeyForm::word:
      return KeyProbe<KeyForm::word>::find(*this, keys, ids);
    case KeyForm::two_words:
      return KeyProbe<KeyForm::two_words>::find(*this, keys, ids);
    case KeyForm::bytes:
      return KeyProbe<KeyForm::bytes>::find(*this, keys, ids);
  }
}

std::size_t KeyIndex::memory_bytes() const noexcept {
  const std::size_t key_bytes = size_ * (form_ == KeyForm::word ? sizeof(std::uint64_t) : sizeof(PackedKey));
  // An array that doubles holds three times its content for a moment.
  return 2 * slots_for(size_) * sizeof(KeyId) + 3 * (key_bytes + long_keys_.size());
}

void KeyIndex::clear() {
  if (size_ == 0) return;
  // Else one large piece would have every small one after it pay for clearing.
  if (slots_.size() > 8 * slots_for(size_)) {
    slots_.clear();
  } else {
    std::ranges::fill(slots_, 0);
  }
  size_ = 0;
  words_.resize(1);
  packed_.resize(1);
  long_keys_.clear();
}

std::string_view KeyIndex::long_bytes_of(const PackedKey& stored) const noexcept {
  const char* start = long_keys_.data() + (stored.high & offset_mask);
  std::uint64_t length = 0;
  std::memcpy(&length, start - sizeof length, sizeof length);
  return {start, length};
}

}  // namespace iskra::detail
