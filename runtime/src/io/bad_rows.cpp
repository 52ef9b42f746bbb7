#include "iskra/io/bad_rows.hpp"

namespace iskra {
namespace detail {

void BadRowTallies::add(Value& total, const BadRowTally& tally) {
  BadRowTally& known = total[{tally.source, tally.partition}];
  if (tally.count > known.count) known = tally;
}

void BadRowTallies::merge(Value& total, const Value& part) {
  for (const auto& [partition, tally] : part) add(total, tally);
}

}  // namespace detail

std::uint64_t BadRows::count() const {
  std::uint64_t count = 0;
  for (const auto& [partition, tally] : tallies_.value()) count += tally.count;
  return count;
}

std::vector<std::string> BadRows::examples() const {
  std::vector<std::string> examples;
  for (auto& [partition, tally] : tallies_.value()) examples.push_back(std::move(tally.first));
  return examples;
}

void BadRows::report(const detail::BadRowTally& tally) const { tallies_.add(tally); }

}  // namespace iskra
