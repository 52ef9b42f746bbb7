#pragma once

#include <cstdint>
#include <limits>
#include <span>

namespace iskra {

/// Running statistics of numbers, which stay accurate when the mean is large. Of no numbers, the variance is
/// NaN.
struct Stats {
  void add(double value) noexcept {
    const double step = value - mean;
    mean += step / static_cast<double>(++count);
    squared_deviations += step * (value - mean);
    note_extremes(value, value);
  }
  void merge(const Stats& other) noexcept;

  double sum() const noexcept { return mean * static_cast<double>(count); }
  double variance() const noexcept;
  double stdev() const noexcept;
  /// These divide by count - 1.
  double sample_variance() const noexcept;
  double sample_stdev() const noexcept;

  std::int64_t count = 0;
  double mean = 0;
  double squared_deviations = 0;
  double min = std::numeric_limits<double>::infinity();
  double max = -std::numeric_limits<double>::infinity();

 private:
  void note_extremes(double low, double high) noexcept {
    if (low < min || __builtin_isnan(low) != 0) min = low;
    if (high > max || __builtin_isnan(high) != 0) max = high;
  }
};

namespace detail {
/// Several times quicker than adding them one by one, for as many as the cache holds.
Stats stats_of(std::span<const double> values) noexcept;
}  // namespace detail

}  // namespace iskra
