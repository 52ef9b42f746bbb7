#include <iskra/rdd/stats.hpp>

#include <cmath>

namespace iskra {
namespace {

double divide(double squared_deviations, std::int64_t by) {
  return by > 0 ? squared_deviations / static_cast<double>(by) : std::numeric_limits<double>::quiet_NaN();
}

}  // namespace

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
