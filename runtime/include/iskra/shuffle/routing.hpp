#pragma once

#include <iskra/rdd/function_table.hpp>
#include <iskra/rdd/node.hpp>
#include <iskra/rdd/partition.hpp>
#include <iskra/shuffle/block_streams.hpp>
#include <iskra/shuffle/key_batch.hpp>
#include <iskra/storage/block_writer.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

// Sends pairs to pieces. A partition is cut into several, each small enough for the cache and for the
// memory budget, and the operations on keys take them one at a time.
namespace iskra::detail {

/// One field of each record of an array.
template <class T>
struct Strided {
  const T& operator[](std::size_t i) const noexcept {
    return *reinterpret_cast<const T*>(reinterpret_cast<const char*>(first) + i * stride);
  }

  const T* first;
  std::size_t stride;
  std::size_t size;
};

/// A partitioner other than the hash partitioner, on the executor.
class Router {
 public:
  virtual ~Router() = default;
  /// Into how many ordered ranges it divides each partition.
  virtual int ranges_per_partition() const { return 1; }
};

template <class K>
class KeyRouter : public Router {
 public:
  /// Gives each key's range. Negative numbers arrive as large ones, and are refused.
  virtual void route(Strided<K> keys, std::uint32_t* ranges) const = 0;
};

/// How a shuffle or a split cuts its records.
struct Layout {
  int partitions = 1;
  Bytes router;                    ///< A shipped Router, or empty to hash.
  int pieces = 1;                  ///< In each partition.
  bool pieces_are_ranges = false;  ///< The router's; else they go by hash.
  int level = 0;                   ///< How often these records were cut by hash before.
};

/// The number of pieces for each of that many partitions: spark.iskra.shuffle.pieces, shared out.
int pieces_per_partition(const Driver& driver, int partitions);

/// The part of PieceChooser that needs no key type.
class AnyPieceChooser {
 protected:
  explicit AnyPieceChooser(const Layout& layout);

  bool needs_hashes() const noexcept {
    return !router_ || (layout_.pieces > 1 && !layout_.pieces_are_ranges);
  }
  /// Turns the router's ranges, if there is one, and the keys, if they are needed, into pieces.
  void choose(std::size_t records);

  Layout layout_;
  std::shared_ptr<const Router> router_;
  KeyBatch keys_;
  PerRecord<std::uint32_t> pieces_;
};

[[noreturn]] void throw_wrong_key_type();

template <class K>
class PieceChooser : AnyPieceChooser {
 public:
  explicit PieceChooser(const Layout& layout)
      : AnyPieceChooser(layout), typed_router_(dynamic_cast<const KeyRouter<Owned<K>>*>(router_.get())) {
    if (router_ && typed_router_ == nullptr) throw_wrong_key_type();
  }

  /// The piece of each record, counted over all partitions. Valid until the next call.
  template <class V>
  const std::uint32_t* pieces_of(std::span<const std::pair<K, V>> records) {
    if (typed_router_ != nullptr) typed_router_->route(owned_keys(records), pieces_.data());
    if (needs_hashes()) keys_.load(records);
    choose(records.size());
    return pieces_.data();
  }

 private:
  template <class Record>
  Strided<Owned<K>> owned_keys(std::span<Record> records) {
    if constexpr (is_borrowed<K>) {
      copies_.resize(records.size());
      for (std::size_t i = 0; i < records.size(); ++i) assign(copies_[i], records[i].first);
      return {copies_.data(), sizeof(Owned<K>), records.size()};
    } else {
      return {&records.front().first, sizeof(Record), records.size()};
    }
  }

  const KeyRouter<Owned<K>>* typed_router_;
  std::vector<Owned<K>> copies_;
};

/// Writes pairs to the pieces of a new block.
template <class K, class V>
class PairWriter {
 public:
  PairWriter(TaskContext& task, const Layout& layout)
      : chooser_(layout), writer_(task.blocks(), layout.partitions * layout.pieces) {}

  void write(std::span<const std::pair<K, V>> records) {
    const std::uint32_t* piece = chooser_.pieces_of(records);
    for (const std::pair<K, V>& record : records) {
      char* const end = encode_to(writer_.append(static_cast<int>(*piece++), encoded_size(record)), record);
      // The processor's own prefetching cannot follow hundreds of pieces.
      prefetch_ahead<true>(end, 64);
    }
  }

  void write_all(Stream<std::pair<K, V>>& records) {
    for (auto batch = records.read(); !batch.empty(); batch = records.read()) write(batch);
  }

  std::shared_ptr<const Block> finish() { return writer_.finish(); }

 private:
  PieceChooser<K> chooser_;
  BlockWriter writer_;
};

std::vector<Piece> pieces_of(const std::shared_ptr<const Block>& block);

/// How to cut again what did not fit in memory after `level` cuts.
Layout split_layout(int level);

/// Past this level, more cuts would not help: the keys left share their whole hash.
inline constexpr int deepest_level = 12;

template <class K, class V>
std::shared_ptr<const Block> write_pairs(TaskContext& task, const Layout& layout,
                                         Stream<std::pair<K, V>>& records) {
  const auto writer = std::make_unique<PairWriter<K, V>>(task, layout);
  writer->write_all(records);
  return writer->finish();
}

}  // namespace iskra::detail
