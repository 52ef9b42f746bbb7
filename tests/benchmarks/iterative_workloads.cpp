#include <fmt/core.h>

#include <array>
#include <limits>
#include <vector>

#include "benchmarks/workloads.hpp"

namespace bench {
namespace {

constexpr int rounds = 10;
constexpr std::size_t dimensions = 8;
constexpr std::size_t clusters = 16;

using Point = std::array<double, dimensions>;
using Centres = std::array<Point, clusters>;
/// For each centre, the sum of its points, then their number.
using Sums = std::array<std::array<double, dimensions + 1>, clusters>;

Point point(std::int64_t index) {
  Point coordinates{};
  std::int64_t state = index * std::int64_t{dimensions};
  for (double& coordinate : coordinates) coordinate = static_cast<double>(mix(state++) % 1'000'000) / 1e6;
  return coordinates;
}

void add_to_nearest(Sums& sums, const Point& point, const Centres& centres) {
  std::size_t nearest = 0;
  double least = std::numeric_limits<double>::max();
  for (std::size_t centre = 0; centre < clusters; ++centre) {
    double distance = 0;
    for (std::size_t d = 0; d < dimensions; ++d) {
      distance += (point[d] - centres[centre][d]) * (point[d] - centres[centre][d]);
    }
    if (distance < least) {
      least = distance;
      nearest = centre;
    }
  }
  for (std::size_t d = 0; d < dimensions; ++d) sums[nearest][d] += point[d];
  ++sums[nearest][dimensions];
}

void add_sums(Sums& sums, const Sums& more) {
  for (std::size_t centre = 0; centre < clusters; ++centre) {
    for (std::size_t d = 0; d <= dimensions; ++d) sums[centre][d] += more[centre][d];
  }
}

}  // namespace

std::string pagerank(iskra::Context& context) {
  const iskra::HashPartitioner by_vertex(partitions);
  const auto links = rows(context, 10'000'000)
                         .map([](std::int64_t i) {
                           return std::pair{i % 1'000'000, mix(i) % 1'000'000};
                         })
                         .group_by_key(by_vertex)
                         .cache();
  auto ranks = links.map_values([](const auto&) { return 1.0; });
  for (int round = 0; round < rounds; ++round) {
    ranks = links.join(ranks)
                .values()
                .flat_map([](const auto& vertex) {
                  const auto& [targets, rank] = vertex;
                  std::vector<std::pair<std::int64_t, double>> shares;
                  shares.reserve(targets.size());
                  for (const std::int64_t target : targets)
                    shares.emplace_back(target, rank / static_cast<double>(targets.size()));
                  return shares;
                })
                .reduce_by_key(std::plus{}, by_vertex)
                .map_values([](double sum) { return 0.15 + 0.85 * sum; });
  }
  return fmt::format("{:.1f}", ranks.values().map([](double rank) { return rank * rank; }).sum());
}

std::string kmeans(iskra::Context& context) {
  const auto points = rows(context, 4'000'000).map(iskra::fn<point>).cache();
  Centres centres{};
  for (std::size_t centre = 0; centre < clusters; ++centre)
    centres[centre] = point(static_cast<std::int64_t>(centre));
  for (int round = 0; round < rounds; ++round) {
    const Sums sums =
        points.aggregate(Sums{}, iskra::with(iskra::fn<add_to_nearest>, centres), iskra::fn<add_sums>);
    for (std::size_t centre = 0; centre < clusters; ++centre) {
      for (std::size_t d = 0; d < dimensions; ++d)
        centres[centre][d] = sums[centre][d] / sums[centre][dimensions];
    }
  }
  double check = 0;
  for (const Point& centre : centres) {
    for (const double coordinate : centre) check += coordinate * coordinate;
  }
  return fmt::format("{:.4f}", check);
}

}  // namespace bench
