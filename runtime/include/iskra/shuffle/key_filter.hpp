#pragma once

#include <iskra/shuffle/key_index.hpp>
#include <iskra/shuffle/piece_queue.hpp>

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <variant>
#include <vector>

namespace iskra::detail {

enum class KeyFilter : std::uint8_t {
  subtract,   ///< Every pair whose key the second input lacks.
  intersect,  ///< One pair for each key that the second input has too.
};

/// Filters the first input's pairs by the keys of the second, of which it holds each only once.
template <class K, class V, KeyFilter filter>
class KeyFilterStream final : public Stream<std::pair<K, V>> {
 public:
  using Output = std::pair<K, V>;

  KeyFilterStream(const Partition& partition, int pieces) : task_(partition.task()), memory_(task_.blocks()) {
    queue_.add_inputs<K, V, std::monostate>(partition, pieces);
  }

  std::span<Output> next() override {
    while (true) {
      const std::span<Output> batch = candidates_ ? candidates_->next() : std::span<Output>();
      if (!batch.empty()) {
        if (const auto kept = select(batch); !kept.empty()) return kept;
      } else if (queue_.empty()) {
        return {};
      } else {
        start(queue_.pop());
      }
    }
  }

 private:
  void start(PieceQueue::Item item) {
    candidates_.reset();
    if (item.sides[0].empty()) return;
    if (load_keys(item.sides[1], item.level)) {
      is_taken_.assign(index_.size(), false);
      candidates_ = read_piece<Output>(task_, std::move(item.sides[0]));
    } else {
      index_ = KeyIndex(key_form<K>);
      memory_.resize(0);
      queue_.split<K, V, std::monostate>(task_, std::move(item));
    }
  }

  bool load_keys(const Piece& piece, int level) {
    index_.clear();
    DecodedStream<std::pair<KeyView<K>, std::monostate>> records(task_, piece);
    for (auto batch = records.next(); !batch.empty(); batch = records.next()) {
      keys_.load(batch);
      index_.insert(keys_, ids_.data());
      if (!claim(memory_, index_.memory_bytes(), index_.size(), level, "one key")) return false;
    }
    return true;
  }

  std::span<Output> select(std::span<Output> batch) {
    keys_.load(batch);
    index_.find(keys_, ids_.data());
    std::size_t kept = 0;
    for (std::size_t i = 0; i < batch.size(); ++i) {
      const KeyId key = ids_[i];
      if constexpr (filter == KeyFilter::subtract) {
        if (key != KeyIndex::absent) continue;
      } else {
        if (key == KeyIndex::absent || is_taken_[key]) continue;
        is_taken_[key] = true;
      }
      if (kept != i) std::swap(batch[kept], batch[i]);
      ++kept;
    }
    return batch.first(kept);
  }

  TaskContext& task_;
  MemoryReservation memory_;
  PieceQueue queue_;
  KeyBatch keys_;
  PerRecord<KeyId> ids_;
  KeyIndex index_{key_form<K>};
  std::vector<bool> is_taken_;
  StreamPtr<Output> candidates_;
};

}  // namespace iskra::detail
