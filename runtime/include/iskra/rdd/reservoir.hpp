#pragma once

#include <iskra/base/random.hpp>
#include <iskra/rdd/stream.hpp>

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace iskra::detail {

/// Picks the records of a uniform sample of fixed size from a stream of unknown length. It draws the gaps
/// between them (Li's algorithm L), so the records in between cost nothing.
class ReservoirPicks {
 public:
  ReservoirPicks(std::size_t size, Random random);

  /// The position in the stream of the next record to take.
  std::uint64_t position() const noexcept { return position_; }
  /// Where in the sample that record goes. Moves on to the next.
  std::size_t take();

 private:
  std::size_t size_;
  Random random_;
  std::uint64_t position_ = 0;
  double weight_ = 1;
};

/// How many records there were, and up to `size` of them, each as `select(record)`.
template <class Sampled, class T, class Select>
std::pair<std::uint64_t, std::vector<Sampled>> sample_stream(Stream<T>& records, std::size_t size,
                                                             Random random, const Select& select) {
  ReservoirPicks picks(size, random);
  std::vector<Sampled> sample;
  std::uint64_t seen = 0;
  for (auto batch = records.read(); !batch.empty(); seen += batch.size(), batch = records.read()) {
    while (picks.position() < seen + batch.size()) {
      Sampled taken(select(batch[picks.position() - seen]));
      if (const std::size_t place = picks.take(); place == sample.size()) {
        sample.push_back(std::move(taken));
      } else {
        sample[place] = std::move(taken);
      }
    }
  }
  return {seen, std::move(sample)};
}

}  // namespace iskra::detail
