#pragma once

#include <iskra/rdd/sample.hpp>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

// random_split of an RDD whose order may vary. A draw for each position would put a record into two parts,
// or into none, when the parts see different orders. So equal records are counted, and the draws for their
// copies come from the record itself.
namespace iskra::detail {

/// A partition's number followed by an encoded record, and how often that partition has that record.
using Tally = std::pair<std::string, std::int64_t>;

inline constexpr std::size_t tally_prefix_bytes = fixed_size<int>;

/// The producer of a tally of one for each record.
template <class T>
class TallyEach {
 public:
  explicit TallyEach(const Partition& partition) : index_(partition.index()), input_(partition.stream<T>()) {}

  bool produce(Tally& slot) {
    const T* record = take_one(input_);
    if (record == nullptr) return false;
    slot.first.resize(tally_prefix_bytes + encoded_size(*record));
    encode_to(encode_to(slot.first.data(), index_), *record);
    slot.second = 1;
    return true;
  }

 private:
  int index_;
  Upstream<T> input_;
};

/// Adds up equal tallies, each in its own partition. The shuffle also lets all parts share one computation.
NodePtr sum_tallies(const NodePtr& tallies);

/// How many of a tally's copies draw a number in the interval.
std::int64_t count_drawn(const Tally& tally, const DrawInterval& interval);

template <class T>
struct DrawFromTallies {
  class Repeater {
   public:
    Repeater(const Partition& partition, const DrawInterval& interval)
        : input_(partition.stream<Tally>()), interval_(interval) {}

    bool produce(T& slot) {
      while (copies_ == 0) {
        current_ = take_one(input_);
        if (current_ == nullptr) return false;
        copies_ = count_drawn(*current_, interval_);
      }
      --copies_;
      Reader record(std::string_view(current_->first).substr(tally_prefix_bytes));
      decode_into(record, slot);
      return true;
    }

   private:
    Upstream<Tally> input_;
    DrawInterval interval_;
    const Tally* current_ = nullptr;
    std::int64_t copies_ = 0;
  };

  auto compute(const Partition& partition) const {
    return std::make_unique<ProducedStream<T, Repeater>>(partition, interval);
  }

  DrawInterval interval;
};

}  // namespace iskra::detail
