#pragma once

#include <iskra/codec/codec.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

namespace iskra {
namespace detail {

/// No batch is longer, so that a chain of operators works within the first-level cache.
inline constexpr std::size_t batch_records = 512;
/// A batch ends early once its records hold about this much.
inline constexpr std::size_t batch_bytes = std::size_t{64} << 10;

class AnyStream {
 public:
  AnyStream() = default;
  AnyStream(const AnyStream&) = delete;
  AnyStream& operator=(const AnyStream&) = delete;
  virtual ~AnyStream() = default;
};

/// The records of one partition, pulled a batch at a time.
template <class T>
class Stream : public AnyStream {
 public:
  /// Up to batch_records records; none at the end, and at every call after it. They, and any text that
  /// they borrow, are valid until the next call. The caller may move from them.
  virtual std::span<T> next() = 0;

  /// The same for a caller that changes no record, so that they may be given where they are stored.
  virtual std::span<const T> read() { return next(); }

  /// How many records are left. No other call may follow.
  virtual std::uint64_t count() {
    std::uint64_t records = 0;
    for (auto batch = next(); !batch.empty(); batch = next()) records += batch.size();
    return records;
  }
};

template <class T>
using StreamPtr = std::unique_ptr<Stream<T>>;

/// Records that cost nothing to copy one at a time, since the copy stays in registers. It may also lie in a
/// coroutine's frame, which is aligned only as malloc aligns it.
template <class T>
inline constexpr bool is_read_in_place = is_flat<T>&& std::is_trivially_copy_constructible_v<T> &&
                                         sizeof(T) <= batch_bytes / batch_records &&
                                         alignof(T) <= alignof(std::max_align_t);

/// Const for those, and else T itself, which may be moved from.
template <class T>
using Pulled = std::conditional_t<is_read_in_place<T>, const T, T>;

/// The next batch, in the cheaper of the two ways.
template <class T>
std::span<Pulled<T>> pull(Stream<T>& records) {
  if constexpr (is_read_in_place<T>) {
    return records.read();
  } else {
    return records.next();
  }
}

/// A pulled record, or a field of one, as something that may be changed or moved from.
template <class T>
T& writable(T& record) noexcept {
  return record;
}
template <class T>
T writable(const T& record) noexcept {
  return record;
}

/// Where a stream puts its batch. The slots live on from batch to batch, so that assigning or decoding
/// into them reuses their memory.
template <class T>
class Batch {
 public:
  static constexpr std::size_t max_records =
      std::clamp<std::size_t>(batch_bytes / sizeof(T), 1, batch_records);

  /// Starts a batch of up to `wanted` records, and returns the slots for it, which may be fewer.
  std::span<T> start(std::size_t wanted = max_records) {
    wanted = std::min(wanted, max_records);
    if (wanted > capacity_ || is_bloated()) {
      slots_ = std::make_unique<T[]>(wanted);
      capacity_ = wanted;
      largest_heap_bytes_ = 0;
    }
    heap_bytes_ = 0;
    return {slots_.get(), wanted};
  }

  /// To be told of each record once it is in its slot. False if the batch should end with it.
  bool has_room_after(const T& record) {
    if constexpr (holds_heap<T>) {
      const std::size_t bytes = heap_bytes(record);
      heap_bytes_ += bytes;
      largest_heap_bytes_ = std::max(largest_heap_bytes_, bytes);
      return heap_bytes_ < batch_bytes;
    }
    return true;
  }

 private:
  // In time every slot would keep the memory of a large record.
  bool is_bloated() const noexcept { return largest_heap_bytes_ * capacity_ > 64 * batch_bytes; }

  std::unique_ptr<T[]> slots_;
  std::size_t capacity_ = 0;
  std::size_t heap_bytes_ = 0;
  std::size_t largest_heap_bytes_ = 0;
};

/// Hands out a stream's records one by one. If T is const, it reads them in place.
template <class T>
class Upstream {
 public:
  explicit Upstream(StreamPtr<std::remove_const_t<T>> stream) : stream_(std::move(stream)) {}

  /// What is left of the current batch.
  std::span<T> rest() const noexcept { return rest_; }
  /// The same, but pulls the next batch if nothing is left, which ends the last one's life.
  std::span<T> pull() {
    if (!rest_.empty()) return rest_;
    if constexpr (std::is_const_v<T>) {
      return rest_ = stream_->read();
    } else {
      return rest_ = stream_->next();
    }
  }
  void consume(std::size_t records) noexcept { rest_ = rest_.subspan(records); }

 private:
  StreamPtr<std::remove_const_t<T>> stream_;
  std::span<T> rest_;
};

/// Assigns, turning borrowed text into owned text in the memory that `target` has.
template <class Target, class Source>
void assign(Target& target, Source&& source) {
  if constexpr (std::is_assignable_v<Target&, Source>) {
    target = std::forward<Source>(source);
  } else {
    target = Target(std::forward<Source>(source));
  }
}

}  // namespace detail

/// The records of one partition, as a range that can be read once. A record is valid until the iterator
/// moves on, and may be moved from.
template <class T>
class Records {
 public:
  class Iterator {
   public:
    using value_type = T;
    using difference_type = std::ptrdiff_t;

    Iterator() = default;
    explicit Iterator(Records& records) : records_(&records) {}

    T& operator*() const noexcept { return records_->record(); }
    T* operator->() const noexcept { return std::addressof(records_->record()); }
    Iterator& operator++() {
      if (++records_->current_ == records_->end_) [[unlikely]] {
        records_->pull();
      } else {
        records_->arrive();
      }
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t) const noexcept { return records_->current_ == records_->end_; }

   private:
    Records* records_ = nullptr;
  };

  explicit Records(detail::StreamPtr<T> stream) : owned_(std::move(stream)), stream_(owned_.get()) {}
  explicit Records(detail::Stream<T>& stream) : stream_(&stream) {}

  /// At the first record that no iterator has passed.
  Iterator begin() {
    if (current_ == end_) pull();
    return Iterator(*this);
  }
  std::default_sentinel_t end() const noexcept { return {}; }

 private:
  struct NoCopy {};

  T& record() noexcept {
    if constexpr (detail::is_read_in_place<T>) {
      return copy_;
    } else {
      return *current_;
    }
  }

  void arrive() noexcept {
    if constexpr (detail::is_read_in_place<T>) copy_ = *current_;
  }

  void pull() {
    const auto batch = detail::pull(*stream_);
    current_ = batch.data();
    end_ = batch.data() + batch.size();
    if (!batch.empty()) arrive();
  }

  detail::StreamPtr<T> owned_;
  detail::Stream<T>* stream_;
  detail::Pulled<T>* current_ = nullptr;
  detail::Pulled<T>* end_ = nullptr;
  std::conditional_t<detail::is_read_in_place<T>, T, NoCopy> copy_{};
};

}  // namespace iskra
