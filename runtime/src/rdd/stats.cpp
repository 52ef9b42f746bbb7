#include <iskra/rdd/stats.hpp>

#include <algorithm>
#include <cmath>
#include <cstring>

namespace iskra {
namespace {

double divide(double squared_deviations, std::int64_t by) {
  return by > 0 ? squared_deviations / static_cast<double>(by) : std::numeric_limits<double>::quiet_NaN();
}

using Lanes [[gnu::vector_size(16)]] = double;

/// Several sums at once, since each addition waits for the one before.
constexpr std::size_t chains = 4;
constexpr std::size_t stride = 2 * chains;

Lanes load_lanes(const double* from) {
  Lanes lanes;
  std::memcpy(&lanes, from, sizeof lanes);
  return lanes;
}

double add_up(const Lanes (&sums)[chains]) {
  const Lanes all = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  return all[0] + all[1];
}

/// In two passes, of a whole number of strides. Sums are taken from the first value, which keeps them small.
Stats stats_in_passes(std::span<const double> values) {
  const Lanes first = {values[0], values[0]};
  Lanes sums[chains] = {};
  Lanes lows[chains] = {first, first, first, first};
  Lanes highs[chains] = {first, first, first, first};
  for (std::size_t at = 0; at < values.size(); at += stride) {
#pragma GCC unroll 4
    for (std::size_t chain = 0; chain < chains; ++chain) {
      const Lanes lanes = load_lanes(&values[at + 2 * chain]);
      sums[chain] += lanes - first;
      lows[chain] = lows[chain] < lanes ? lows[chain] : lanes;
      highs[chain] = highs[chain] > lanes ? highs[chain] : lanes;
    }
  }
  Stats stats;
  stats.count = std::ssize(values);
  stats.mean = values[0] + add_up(sums) / static_cast<double>(values.size());
  Lanes squares[chains] = {};
  for (std::size_t at = 0; at < values.size(); at += stride) {
#pragma GCC unroll 4
    for (std::size_t chain = 0; chain < chains; ++chain) {
      const Lanes deviations = load_lanes(&values[at + 2 * chain]) - stats.mean;
      squares[chain] += deviations * deviations;
    }
  }
  stats.squared_deviations = add_up(squares);
  for (std::size_t chain = 0; chain < chains; ++chain) {
    stats.min = std::min({stats.min, lows[chain][0], lows[chain][1]});
    stats.max = std::max({stats.max, highs[chain][0], highs[chain][1]});
  }
  return stats;
}

}  // namespace

Stats detail::stats_of(std::span<const double> values) noexcept {
  Stats stats;
  if (values.size() >= stride) stats = stats_in_passes(values.first(values.size() / stride * stride));
  // A NaN, an infinity or a sum that overflowed.
  if (!std::isfinite(stats.mean)) stats = {};
  for (const double value : values.subspan(static_cast<std::size_t>(stats.count))) stats.add(value);
  return stats;
}

void Stats::merge(const Stats& other) noexcept {
  if (other.count == 0) return;
  const double step = other.mean - mean;
  const double share = static_cast<double>(other.count) / static_cast<double>(count + other.count);
  squared_deviations += other.squared_deviations + static_cast<double>(count) * share * step * step;
  mean += step * share;
  count += other.count;
  note_extremes(other.min, other.max);
}

double Stats::variance() const noexcept { return divide(squared_deviations, count); }
double Stats::stdev() const noexcept { return std::sqrt(variance()); }
double Stats::sample_variance() const noexcept { return divide(squared_deviations, count - 1); }
double Stats::sample_stdev() const noexcept { return std::sqrt(sample_variance()); }

}  // namespace iskra
