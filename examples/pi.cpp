// pi [PARTITIONS]: estimates pi from random points in a square, a million for each partition.
#include <iskra/iskra.hpp>

#include <charconv>
#include <iomanip>
#include <iostream>

namespace {

int parse_partitions(const std::vector<std::string>& arguments) {
  if (arguments.empty()) return 16;
  const std::string& text = arguments[0];
  int partitions = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), partitions);
  if (arguments.size() > 1 || parsed.ptr != text.data() + text.size() || partitions < 1) {
    throw std::invalid_argument("usage: pi [PARTITIONS], with a positive number rather than '" + text + "'");
  }
  return partitions;
}

}  // namespace

int main(int argc, char** argv) {
  return iskra::run(argc, argv, [](iskra::Context& context) {
    const int partitions = parse_partitions(context.arguments());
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
