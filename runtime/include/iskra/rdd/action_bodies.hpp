#pragma once

#include <iskra/rdd/call.hpp>
#include <iskra/rdd/job.hpp>
#include <iskra/rdd/per_partition.hpp>
#include <iskra/rdd/stats.hpp>
#include <iskra/shuffle/combine_table.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <numeric>
#include <optional>
#include <string>
#include <utility>
#include <vector>

// What the tasks of each action do.
namespace iskra::detail {

template <class T, class Visit>
void for_each_in(std::span<T> batch, const Visit& visit) {
  for (T& pulled : batch) {
    auto&& record = writable(pulled);
    visit(record);
  }
}

/// Inlined, so that what `visit` changes of its caller's can stay in registers.
template <class T, class Visit>
[[gnu::always_inline]] inline void for_each_record(Stream<T>& records, const Visit& visit) {
  for (auto batch = pull(records); !batch.empty(); batch = pull(records)) for_each_in(batch, visit);
}

template <class T>
struct Count {
  std::int64_t operator()(Stream<T>& records, TaskContext&) const {
    return static_cast<std::int64_t>(records.count());
  }
};

/// Gives the number of records, then the records.
template <class T>
struct Collect {
  EncodedResult operator()(Stream<T>& records, TaskContext&) const {
    std::uint64_t count = 0;
    std::string result(sizeof count, '\0');
    while (count < max_records) {
      std::span<const T> batch = records.read();
      if (batch.empty()) break;
      batch = batch.first(std::min<std::uint64_t>(batch.size(), max_records - count));
      std::size_t bytes = 0;
      for (const T& record : batch) bytes += encoded_size(record);
      result.resize(result.size() + bytes);
      encode_all_to(result.data() + result.size() - bytes, batch);
      // The driver refuses a result this large, so the rest is not computed. Nor could this count be read.
      count = result.size() > max_bytes ? unlimited : count + batch.size();
    }
    encode_to(result.data(), count);
    return {Bytes(std::move(result))};
  }

  std::uint64_t max_records = unlimited;
  std::uint64_t max_bytes = unlimited;
};

/// How many records the results of Collect hold.
std::uint64_t count_collected(const std::vector<Bytes>& results);

template <class T>
std::vector<T> decode_collected(std::vector<Bytes> results, std::uint64_t max_records = unlimited) {
  std::vector<T> records;
  const std::uint64_t wanted = std::min(count_collected(results), max_records);
  records.reserve(wanted);
  for (Bytes& result : results) {
    Reader reader(result);
    const std::size_t count = std::min(decode<std::uint64_t>(reader), wanted - records.size());
    if constexpr (is_flat<T>) {
      // In runs, which are still in the cache when they are overwritten.
      for (std::size_t left = count, run = 0; left > 0; left -= run) {
        run = std::min(left, Batch<T>::max_records);
        records.resize(records.size() + run);
        std::memcpy(static_cast<void*>(&records[records.size() - run]), reader.take(run * sizeof(T)),
                    run * sizeof(T));
      }
    } else {
      for (std::size_t i = 0; i < count; ++i) records.push_back(decode<T>(reader));
    }
    result = {};
  }
  return records;
}

/// Plans a Collect of at most that many records from each partition.
using PlanCollect = std::function<JobPlan(std::uint64_t max_records)>;

/// Runs jobs over more and more partitions until they have given `count` records.
std::vector<Bytes> take_records(const NodePtr& rdd, std::uint64_t count, const PlanCollect& plan);
std::unique_ptr<PendingResults> submit_take(const NodePtr& rdd, std::uint64_t count, PlanCollect plan);

[[noreturn]] void throw_empty(const char* action);
/// Throws ErrorKind::invalid_argument if it is negative.
std::uint64_t checked_count(std::int64_t count, const char* action);

template <class T, class U, class Fn>
struct Fold {
  U operator()(Stream<T>& records, TaskContext&) const {
    U total = zero;
    for_each_record(records, [&](T& record) { fold_into(function, total, std::move(record)); });
    return total;
  }

  U zero;
  Fn function;
};

/// The blocks have a fixed size, so that the rounding does not depend on where batches end.
template <class T>
struct GatherStats {
  Stats operator()(Stream<T>& records, TaskContext&) const {
    Stats all;
    std::array<double, batch_records> block;
    std::size_t used = 0;
    for (auto batch = records.read(); !batch.empty(); batch = records.read()) {
      for (std::size_t run = 0; !batch.empty(); batch = batch.subspan(run)) {
        run = std::min(batch.size(), block.size() - used);
#pragma GCC unroll 4
        for (std::size_t i = 0; i < run; ++i) block[used + i] = static_cast<double>(batch[i]);
        used += run;
        if (used == block.size()) all.merge(stats_of({block.data(), std::exchange(used, 0)}));
      }
    }
    all.merge(stats_of({block.data(), used}));
    return all;
  }
};

[[noreturn]] void throw_sum_overflow();

template <class Total>
struct CheckedPlus {
  Total operator()(Total total, Total value) const {
    if constexpr (std::is_floating_point_v<Total>) {
      return total + value;
    } else {
      if (__builtin_add_overflow(total, value, &total)) throw_sum_overflow();
      return total;
    }
  }
};

/// Folds into an optional, which the first record starts.
template <class T, class Fn>
struct Reducer {
  void operator()(std::optional<T>& total, T&& record) const {
    if (total) {
      fold_into(function, *total, std::move(record));
    } else {
      total = std::move(record);
    }
  }

  Fn function;
};

/// The total stays out of its optional while the records pass, so that it can stay in a register.
template <class T, class Fn>
struct Fold<T, std::optional<T>, Reducer<T, Fn>> {
  std::optional<T> operator()(Stream<T>& records, TaskContext&) const {
    auto batch = pull(records);
    if (batch.empty()) return zero;
    T total = std::move(batch.front());
    const auto add = [&](T& record) { fold_into(reducer.function, total, std::move(record)); };
    for_each_in(batch.subspan(1), add);
    for_each_record(records, add);
    return std::optional<T>(std::move(total));
  }

  std::optional<T> zero;
  Reducer<T, Fn> reducer;
};

template <class T, class Fn>
struct MergeReduced {
  void operator()(std::optional<T>& total, std::optional<T>&& other) const {
    if (other) reducer(total, *std::move(other));
  }

  Reducer<T, Fn> reducer;
};

template <class Compare>
struct Reversed {
  template <class T>
  bool operator()(const T& left, const T& right) const {
    return compare(right, left);
  }

  Compare compare;
};

/// Drops all but the `count` least records, and of equal ones the later. The rest keep their order. Gives the
/// place of the greatest that is left, if any were dropped.
template <class T, class Compare>
std::size_t keep_least(std::vector<T>& records, std::uint64_t count, const Compare& compare) {
  if (records.size() <= count) return 0;
  const auto precedes = [&](std::size_t left, std::size_t right) {
    const T& first = std::as_const(records)[std::min(left, right)];
    const T& second = std::as_const(records)[std::max(left, right)];
    return left != right && static_cast<bool>(compare(second, first)) == (right < left);
  };
  std::vector<std::size_t> places(records.size());
  std::iota(places.begin(), places.end(), std::size_t{0});
  std::nth_element(places.begin(), places.begin() + static_cast<std::ptrdiff_t>(count - 1), places.end(),
                   precedes);
  std::vector<char> is_kept(records.size());
  for (std::size_t i = 0; i < count; ++i) is_kept[places[i]] = 1;
  std::size_t kept = 0;
  std::size_t greatest = 0;
  for (std::size_t place = 0; place < records.size(); ++place) {
    if (is_kept[place] == 0) continue;
    if (place == places[count - 1]) greatest = kept;
    if (kept != place) records[kept] = std::move(records[place]);
    ++kept;
  }
  records.resize(count);
  return greatest;
}

/// The least records, in the order in which they came.
template <class T, class Compare>
struct TakeLeast {
  std::vector<T> operator()(Stream<T>& records, TaskContext&) const {
    std::vector<T> least;
    std::optional<T> bound;
    for (auto batch = pull(records); !batch.empty(); batch = pull(records)) {
      for (auto record = batch.begin(); record != batch.end(); ++record) {
        if (bound)
          record = std::find_if(record, batch.end(),
                                [&](const T& each) { return compare(each, std::as_const(*bound)); });
        if (record == batch.end()) break;
        least.push_back(std::move(*record));
        // With some slack, or rising input would be sifted at each record when the count is small.
        if (least.size() / 2 >= count + 32) bound = std::as_const(least)[keep_least(least, count, compare)];
      }
    }
    keep_least(least, count, compare);
    return least;
  }

  std::uint64_t count = 1;
  Compare compare;
};

/// Of equal records it keeps the earlier.
template <class Compare>
struct KeepLesser {
  template <class T>
  void operator()(T& least, T&& record) const {
    if (compare(std::as_const(record), std::as_const(least))) least = std::forward<T>(record);
  }

  Compare compare;
};

template <class T, class Fn>
struct ForEach {
  void operator()(Stream<T>& records, TaskContext&) const {
    for_each_record(records, [this](T& record) { call_with(function, record); });
  }

  Fn function;
};

/// Calls a user's function with a partition's records, after the task's context if it takes one.
template <class T, class Fn>
struct OnRecords {
  auto operator()(Stream<T>& stream, [[maybe_unused]] TaskContext& task) const {
    Records<T> records(stream);
    if constexpr (std::is_invocable_v<const Fn&, TaskContext&, Records<T>&>) {
      return function(task, records);
    } else {
      return call_with_records(function, records);
    }
  }

  Fn function;
};

/// Runs an action's body as an operator, whose one record is the body's result under the partition's number.
template <class T, class U, class Body>
struct Summarise {
  std::optional<std::pair<int, U>> compute(const Partition& partition) const {
    return std::pair<int, U>(partition.index(), body(*partition.stream<T>(), partition.task()));
  }

  Body body;
};

}  // namespace iskra::detail
