// pi [PARTITIONS]: estimates pi from random points in a square, a million for each partition.
#include <iskra/iskra.hpp>

#include <iomanip>
#include <iostream>

#include "count_argument.hpp"

int main(int argc, char** argv) {
  return iskra::run(argc, argv, [](iskra::Context& context) {
    const int partitions = count_argument(context.arguments(), 16, "pi [PARTITIONS]");
    const std::int64_t points = std::int64_t{1'000'000} * partitions;
    const std::int64_t inside = context.range(0, points, 1, partitions)
                                    .filter([](std::int64_t point) {
                                      iskra::Random random(0, static_cast<std::uint64_t>(point));
                                      const double x = random.uniform();
                                      const double y = random.uniform();
                                      return x * x + y * y < 1;
                                    })
                                    .count();
    std::cout << "Pi is roughly " << std::fixed << std::setprecision(6)
              << 4 * static_cast<double>(inside) / static_cast<double>(points) << '\n';
  });
}
