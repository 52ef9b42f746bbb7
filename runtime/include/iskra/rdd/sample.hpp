#pragma once

#include <iskra/base/random.hpp>
#include <iskra/rdd/per_partition.hpp>
#include <iskra/rdd/per_record.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace iskra {

enum class Replacement : std::uint8_t { without, with };

namespace detail {

/// Keeps the records whose draw falls in [from, to). Equal seeds and disjoint intervals split an RDD.
struct DrawInterval {
  bool holds(double draw) const noexcept { return draw >= from && draw < to; }

  double from = 0;
  double to = 0;
  std::uint64_t seed = 0;
};

template <class T>
class BernoulliStream final : public Stream<T> {
 public:
  BernoulliStream(const Partition& partition, StreamPtr<T> input, const DrawInterval& interval)
      : input_(std::move(input)),
        interval_(interval),
        random_(interval.seed, static_cast<std::uint64_t>(partition.index())) {}

  std::span<T> next() override {
    return input_.next([this](const T&) { return interval_.holds(random_.uniform()); });
  }

 private:
  Sieve<T> input_;
  DrawInterval interval_;
  Random random_;
};

/// How often each record comes in a sample with replacement: the events of a Poisson process in unit steps.
class PoissonCopies {
 public:
  PoissonCopies(double mean, Random random);
  /// Passes over as many of the next `records` as have no more copies, and gives their number. If that is not
  /// all, the one after them is to be given once more.
  std::size_t skip_to_copy(std::size_t records);

 private:
  double draw_gap();

  double mean_;
  Random random_;
  std::uint64_t skipped_ = 0;  ///< Of the records before the next event.
  double next_event_;          ///< In records, from the start of the one that had the last.
};

template <class T>
struct SampleWithReplacement {
  class Repeater {
   public:
    Repeater(const Partition& partition, const SampleWithReplacement& sample)
        : input_(partition.stream<T>()),
          copies_(sample.mean, Random(sample.seed, static_cast<std::uint64_t>(partition.index()))) {}

    bool produce(T& slot) {
      while (!input_.pull().empty()) {
        input_.consume(copies_.skip_to_copy(input_.rest().size()));
        if (input_.rest().empty()) continue;
        slot = input_.rest().front();
        return true;
      }
      return false;
    }

   private:
    Upstream<const T> input_;
    PoissonCopies copies_;
  };

  auto compute(const Partition& partition) const {
    return std::make_unique<ProducedStream<T, Repeater>>(partition, *this);
  }

  double mean = 0;
  std::uint64_t seed = 0;
};

/// The given seed, or one that no other call in this application gets.
std::uint64_t sampling_seed(Driver& driver, std::optional<std::uint64_t> seed);

/// Throws ErrorKind::invalid_argument for a fraction that cannot be.
void check_fraction(double fraction, Replacement replacement);

/// Intervals that share out [0, 1) by weight.
std::vector<DrawInterval> split_intervals(const std::vector<double>& weights, std::uint64_t seed);

/// For each partition, the sorted positions of its records in a sample of `size`.
std::vector<std::vector<std::uint64_t>> pick_positions(const std::vector<std::int64_t>& counts,
                                                       std::int64_t size, Replacement replacement,
                                                       Random& random);

template <class T>
struct CollectPositions {
  std::vector<Owned<T>> operator()(Stream<T>& records, TaskContext& task) const {
    std::vector<Owned<T>> picked;
    std::span<const T> batch;
    std::uint64_t passed = 0;
    for (const std::uint64_t position : positions.at(static_cast<std::size_t>(task.partition()))) {
      while (position >= passed + batch.size()) {
        passed += batch.size();
        batch = records.read();
        if (batch.empty()) throw_recounted("take_sample", task.partition());
      }
      picked.push_back(Owned<T>(batch[position - passed]));
    }
    return picked;
  }

  std::vector<std::vector<std::uint64_t>> positions;
};

}  // namespace detail
}  // namespace iskra
