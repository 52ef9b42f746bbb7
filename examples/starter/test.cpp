// test.cpp
#include <iskra/sim/explore.hpp>

#include <iostream>

#include "job.hpp"

void counts_are_right(iskra::Simulation& cluster) {
  cluster.files().write_file("/fish.txt", "one fish\ntwo fish\nred fish\nblue fish\n");
  const auto counts =
      cluster.run([](iskra::Context& context) { return count_words(context, "/fish.txt").collect_as_map(); });
  cluster.check(counts.size() == 5 && counts.at("fish") == 4, "there are four fish");
}

int main() {
  using Kind = iskra::Fault::Kind;
  const iskra::ExploreOptions options{
      .seeds = 1000,
      .cluster = {.executors = 3},
      .faults = {.most_faults = 3, .kinds = {Kind::crash, Kind::partition, Kind::pause}}};
  const iskra::Exploration result = iskra::explore(options, counts_are_right);
  std::cout << result.passed << " runs passed\n";
  return result ? 0 : 1;
}
