#include <iskra/rdd/sample.hpp>

#include <iskra/base/text.hpp>
#include <iskra/rdd/reservoir.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <unordered_set>

namespace iskra::detail {
namespace {

/// Positive, and 1 on average.
double exponential(Random& random) { return -std::log(std::max(random.uniform(), 0x1p-53)); }

constexpr std::int64_t max_sample_size = std::numeric_limits<std::int32_t>::max();

/// Floyd's algorithm: one draw for each number, however dense the sample.
std::vector<std::uint64_t> draw_distinct(std::uint64_t total, std::uint64_t size, Random& random) {
  std::unordered_set<std::uint64_t> drawn;
  for (std::uint64_t highest = total - size; highest < total; ++highest) {
    if (!drawn.insert(random.below(highest + 1)).second) drawn.insert(highest);
  }
  return {drawn.begin(), drawn.end()};
}

}  // namespace

ReservoirPicks::ReservoirPicks(std::size_t size, Random random) : size_(size), random_(random) {
  invariant(size > 0, "a reservoir has room");
}

std::size_t ReservoirPicks::take() {
  const std::size_t place = position_ < size_ ? position_ : random_.below(size_);
  if (++position_ >= size_) {
    weight_ *= std::exp(-exponential(random_) / static_cast<double>(size_));
    position_ += static_cast<std::uint64_t>(std::min(exponential(random_) / -std::log1p(-weight_), 0x1p61));
  }
  return place;
}

PoissonCopies::PoissonCopies(double mean, Random random)
    : mean_(mean), random_(random), next_event_(draw_gap()) {}

double PoissonCopies::draw_gap() {
  return mean_ > 0 ? std::min(exponential(random_) / mean_, 0x1p62) : 0x1p62;
}

std::size_t PoissonCopies::skip_to_copy(std::size_t records) {
  const auto whole = static_cast<std::int64_t>(next_event_);
  const std::uint64_t left = static_cast<std::uint64_t>(whole) - skipped_;
  if (left >= records) {
    skipped_ += records;
    return records;
  }
  next_event_ = next_event_ - static_cast<double>(whole) + draw_gap();
  skipped_ = 0;
  return left;
}

std::uint64_t sampling_seed(Driver& driver, std::optional<std::uint64_t> seed) {
  return seed ? *seed : Random(driver.random_seed(), static_cast<std::uint64_t>(driver.new_rdd_id()))();
}

void check_fraction(double fraction, Replacement replacement) {
  const double most = replacement == Replacement::with ? 1e9 : 1;
  if (fraction >= 0 && fraction <= most) return;
  throw Error(ErrorKind::invalid_argument,
              concat("the fraction of this sample must be from 0 to ", most, ", not ", fraction));
}

std::vector<DrawInterval> split_intervals(const std::vector<double>& weights, std::uint64_t seed) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  if (!std::isfinite(total) || total <= 0 || std::ranges::min(weights) < 0) {
    throw Error(
        ErrorKind::invalid_argument,
        "the weights of random_split must not be negative, and their sum must be positive and finite");
  }
  std::vector<DrawInterval> intervals;
  double before = 0;
  for (const double weight : weights) {
    intervals.push_back({before / total, (before + weight) / total, seed});
    before += weight;
  }
  return intervals;
}

std::vector<std::vector<std::uint64_t>> pick_positions(const std::vector<std::int64_t>& counts,
                                                       std::int64_t size, Replacement replacement,
                                                       Random& random) {
  const std::int64_t total = std::accumulate(counts.begin(), counts.end(), std::int64_t{0});
  if (replacement == Replacement::without || total == 0) size = std::min(size, total);
  if (size > max_sample_size) {
    throw Error(ErrorKind::limit,
                concat("take_sample gives at most ", max_sample_size, " records, not ", size));
  }
  std::vector<std::uint64_t> drawn;
  if (replacement == Replacement::without) {
    drawn = draw_distinct(static_cast<std::uint64_t>(total), static_cast<std::uint64_t>(size), random);
  } else {
    while (std::ssize(drawn) < size) drawn.push_back(random.below(static_cast<std::uint64_t>(total)));
  }
  std::ranges::sort(drawn);

  std::vector<std::vector<std::uint64_t>> positions(counts.size());
  std::size_t partition = 0;
  std::uint64_t passed = 0;
  for (const std::uint64_t position : drawn) {
    while (position - passed >= static_cast<std::uint64_t>(counts[partition]))
      passed += static_cast<std::uint64_t>(counts[partition++]);
    positions[partition].push_back(position - passed);
  }
  return positions;
}

}  // namespace iskra::detail
