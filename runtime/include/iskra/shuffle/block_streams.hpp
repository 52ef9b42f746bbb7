#pragma once

#include <iskra/codec/codec.hpp>
#include <iskra/rdd/partition.hpp>
#include <iskra/rdd/stream.hpp>
#include <iskra/storage/block.hpp>
#include <iskra/storage/block_writer.hpp>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

// Records into blocks, and out of them again.
namespace iskra {
namespace detail {

/// The place may lie outside any object.
template <bool for_writing = false>
void prefetch_ahead(const char* from, std::size_t bytes) noexcept {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  __builtin_prefetch(reinterpret_cast<const char*>(reinterpret_cast<std::uintptr_t>(from) + bytes),
                     for_writing ? 1 : 0);
}

template <class T>
void encode_all_to(char* out, std::span<T> records) {
  if constexpr (is_flat<T>) {
    std::memcpy(out, static_cast<const void*>(records.data()), records.size_bytes());
  } else {
    for (const T& record : records) out = encode_to(out, record);
  }
}

/// Appends the records to one piece.
template <class T>
void write_records(BlockWriter& writer, int piece, std::span<T> records) {
  using Record = std::remove_const_t<T>;
  if constexpr (fixed_size<Record> != 0) {
    // Short enough runs that little of a segment is left unused.
    constexpr std::size_t run = std::max<std::size_t>(4096 / fixed_size<Record>, 1);
    for (std::size_t done = 0; done < records.size(); done += run) {
      const std::size_t count = std::min(run, records.size() - done);
      char* out = writer.append(piece, count * fixed_size<Record>, static_cast<std::uint32_t>(count));
      encode_all_to(out, records.subspan(done, count));
    }
  } else {
    for (const Record& record : records) encode_to(writer.append(piece, encoded_size(record)), record);
  }
}

/// The rest of a stream, as a block of one piece.
template <class T>
std::shared_ptr<const Block> write_block(BlockManager& blocks, Stream<T>& records) {
  BlockWriter writer(blocks, 1);
  for (auto batch = records.read(); !batch.empty(); batch = records.read()) write_records(writer, 0, batch);
  return writer.finish();
}

std::uint64_t count_records(const Piece& piece);
std::uint64_t count_bytes(const Piece& piece);
Piece concatenate(std::vector<Piece> pieces);

/// The segments of a piece, and the position in the current one.
class SegmentCursor {
 public:
  SegmentCursor(const TaskContext& task, Piece piece);

  /// Moves on to the next segment if this one is used up. False at the end.
  bool find_records();

  std::uint64_t unread;    ///< Records of the whole piece.
  std::uint32_t left = 0;  ///< Records of this segment.
  Reader bytes;

 private:
  const TaskContext& task_;
  PieceReader segments_;
};

/// Whether a function that gets a `T&` can change nothing: T is const and flat, and no field is mutable.
template <class T>
constexpr bool is_frozen() {
  using Plain = std::remove_const_t<T>;
  if constexpr (!std::is_const_v<T> || !is_flat<T>) {
    return false;
  } else if constexpr (shape<Plain> == Shape::array) {
    return is_frozen<const typename T::value_type>();
  } else if constexpr (shape<Plain> == Shape::fields) {
    return []<class... Fields>(std::type_identity<std::tuple<Fields&...>>) {
      return (is_frozen<Fields>() && ...);
    }(std::type_identity<decltype(fields_of(std::declval<T&>()))>{});
  } else {
    return true;
  }
}

template <class T>
class DecodedStream final : public Stream<T> {
 public:
  DecodedStream(const TaskContext& task, Piece piece) : cursor_(task, std::move(piece)) {}

  std::span<T> next() override {
    const std::span<T> slots = batch_.start(cursor_.unread);
    std::size_t used = 0;
    while (used < slots.size() && cursor_.find_records()) {
      const std::size_t wanted = std::min<std::size_t>(cursor_.left, slots.size() - used);
      const auto [count, is_full] = decode(slots.subspan(used, wanted));
      cursor_.left -= static_cast<std::uint32_t>(count);
      used += count;
      // Borrowed text lives only as long as its segment.
      if (is_full || is_borrowed<T>) break;
    }
    cursor_.unread -= used;
    return slots.first(used);
  }

  std::span<const T> read() override {
    // Whether a stricter alignment holds would differ from run to run.
    if constexpr (is_frozen<const T>() && alignof(T) <= alignof(std::max_align_t)) {
      // Short segments are better gathered into one batch.
      constexpr std::size_t shortest = Batch<T>::max_records / 8;
      if (cursor_.find_records() && cursor_.left >= std::min<std::uint64_t>(shortest, cursor_.unread) &&
          reinterpret_cast<std::uintptr_t>(cursor_.bytes.position()) % alignof(T) == 0) {
        const std::size_t count = std::min<std::size_t>(cursor_.left, Batch<T>::max_records);
        cursor_.left -= static_cast<std::uint32_t>(count);
        cursor_.unread -= count;
        return {reinterpret_cast<const T*>(cursor_.bytes.take(count * sizeof(T))), count};
      }
    }
    return next();
  }

  std::uint64_t count() override { return cursor_.unread; }

 private:
  std::pair<std::size_t, bool> decode(std::span<T> slots) {
    if constexpr (is_flat<T>) {
      std::memcpy(static_cast<void*>(slots.data()), cursor_.bytes.take(slots.size_bytes()),
                  slots.size_bytes());
    } else if constexpr (fixed_size<T> != 0) {
      const char* in = cursor_.bytes.take(slots.size() * fixed_size<T>);
      for (T& slot : slots) in = decode_fixed(in, slot);
    } else {
      for (std::size_t i = 0; i < slots.size(); ++i) {
        // Where a record starts depends on the one before, so each miss of the cache would be waited for.
        prefetch_ahead(cursor_.bytes.position(), 960);
        prefetch_ahead(cursor_.bytes.position(), 1024);
        decode_into(cursor_.bytes, slots[i]);
        if (!batch_.has_room_after(slots[i])) return {i + 1, true};
      }
    }
    return {slots.size(), false};
  }

  SegmentCursor cursor_;
  Batch<T> batch_;
};

template <class T>
StreamPtr<T> read_piece(const TaskContext& task, Piece piece) {
  return std::make_unique<DecodedStream<T>>(task, std::move(piece));
}

}  // namespace detail

template <class T>
Records<T> Partition::shuffled(int dependency) const {
  return Records<T>(detail::read_piece<T>(task(), detail::concatenate(fetch(dependency, 1))));
}

}  // namespace iskra
