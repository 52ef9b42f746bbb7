// kmeans [POINTS K]: prints the centres of K clusters. POINTS is a CSV file with the columns x and y. Without
// arguments it finds the three clusters of made-up points.
#include <iskra/iskra.hpp>

#include <algorithm>
#include <charconv>
#include <iostream>

namespace {

struct Point {
  static constexpr std::array field_names{"x", "y"};
  double x = 0;
  double y = 0;
};
using Centres = std::vector<Point>;

struct Cluster {
  Point sum;
  double points = 0;
};

constexpr int max_rounds = 100;

/// Around (0, 0), (10, 5) and (20, 20).
Point made_up_point(std::int64_t number) {
  iskra::Random random(0, static_cast<std::uint64_t>(number));
  const auto cluster = static_cast<double>(number % 3);
  return {10 * cluster + random.uniform() - 0.5, 5 * cluster * cluster + random.uniform() - 0.5};
}

double squared_distance(Point a, Point b) { return (a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y); }

std::size_t nearest(Point point, const Centres& centres) {
  const auto distance = [point](Point centre) { return squared_distance(point, centre); };
  return static_cast<std::size_t>(std::ranges::min_element(centres, {}, distance) - centres.begin());
}

/// From a sample, each time the point that is farthest from those chosen so far.
Centres first_centres(const iskra::Rdd<Point>& points, std::size_t count) {
  const Centres sample =
      points.take_sample(static_cast<std::int64_t>(20 * count), iskra::Replacement::without, 1);
  if (sample.size() < count) throw std::invalid_argument("there are fewer points than clusters");
  Centres centres{sample.front()};
  const auto gap = [&centres](Point point) {
    return squared_distance(point, centres[nearest(point, centres)]);
  };
  while (centres.size() < count) centres.push_back(std::ranges::max(sample, {}, gap));
  return centres;
}

std::size_t parse_clusters(const std::vector<std::string>& arguments) {
  if (arguments.empty()) return 3;
  const std::string& text = arguments.back();
  std::uint16_t clusters = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), clusters);
  if (arguments.size() != 2 || parsed.ptr != text.data() + text.size() || clusters == 0) {
    throw std::invalid_argument("usage: kmeans [POINTS K], with K from 1 to 65535");
  }
  return clusters;
}

}  // namespace

int main(int argc, char** argv) {
  return iskra::run(argc, argv, [](iskra::Context& context) {
    const auto& arguments = context.arguments();
    const std::size_t clusters = parse_clusters(arguments);
    const auto points = arguments.empty() ? context.range(30'000).map(iskra::fn<made_up_point>)
                                          : context.csv_file<Point>(arguments[0]);
    Centres centres = first_centres(points.cache(), clusters);

    const auto assign = [](Point point, const Centres& all) {
      return std::pair{nearest(point, all), Cluster{point, 1}};
    };
    const auto merge = [](Cluster a, Cluster b) {
      return Cluster{{a.sum.x + b.sum.x, a.sum.y + b.sum.y}, a.points + b.points};
    };
    bool has_moved = true;
    for (int round = 0; round < max_rounds && has_moved; ++round) {
      has_moved = false;
      for (const auto& [index, cluster] : points.map(assign, centres).reduce_by_key(merge).collect()) {
        const Point mean{cluster.sum.x / cluster.points, cluster.sum.y / cluster.points};
        has_moved |= squared_distance(std::exchange(centres[index], mean), mean) > 0;
      }
    }

    std::ranges::sort(centres, iskra::Less{});
    for (const Point centre : centres) std::cout << centre.x << '\t' << centre.y << '\n';
  });
}
