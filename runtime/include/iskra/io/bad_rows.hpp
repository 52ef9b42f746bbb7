#pragma once

#include <iskra/shared/accumulator.hpp>

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace iskra {
namespace detail {

/// What one reading of a partition has skipped so far.
struct BadRowTally {
  int source = 0;
  int partition = 0;
  std::uint64_t count = 0;
  std::string first;
};

/// Keeps each partition's highest count instead of adding, so reading a partition again changes nothing.
struct BadRowTallies {
  using Value = std::map<std::pair<int, int>, BadRowTally>;

  static void add(Value& total, const BadRowTally& tally);
  static void merge(Value& total, const Value& part);
};

}  // namespace detail

/// The rows that CSV or JSON Lines input skipped, from `Context::bad_rows`. Each counts once, however many
/// retries and actions read it. It is a plain id that lasts as long as its context; read it on the driver.
class BadRows {
 public:
  BadRows() = default;
  explicit BadRows(Accumulator<detail::BadRowTallies> tallies) : tallies_(tallies) {}

  /// Among the rows that jobs have read so far.
  std::uint64_t count() const;

  /// The file, line and fault of each partition's first bad row.
  std::vector<std::string> examples() const;

  void report(const detail::BadRowTally& tally) const;

 private:
  friend struct Codec<BadRows>;

  Accumulator<detail::BadRowTallies> tallies_;
};

template <>
struct Codec<BadRows> {
  static Accumulator<detail::BadRowTallies> save(const BadRows& rows) { return rows.tallies_; }
  static BadRows load(Accumulator<detail::BadRowTallies> tallies) { return BadRows(tallies); }
};

}  // namespace iskra
