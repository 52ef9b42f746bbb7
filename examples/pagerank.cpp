// pagerank [LINKS]: prints the ten pages of highest rank. Each line of LINKS names a page, and then pages
// that it links to; one that starts with # is a comment. Without LINKS it ranks a made-up web.
#include <iskra/iskra.hpp>

#include <iostream>

namespace {

using Pages = std::vector<std::string>;
using Share = std::pair<std::string, double>;

constexpr int rounds = 20;
constexpr double damping = 0.85;

/// Page i links to the next one, and to page i / 2.
std::string made_up_line(std::int64_t page) {
  return std::to_string(page) + ' ' + std::to_string((page + 1) % 1000) + ' ' + std::to_string(page / 2);
}

/// Every page that the line names, with the links that it gives that page.
iskra::Generator<std::pair<std::string, Pages>> parse(std::string_view line) {
  const auto words = iskra::words(line);
  Pages targets(words.begin(), words.end());
  if (targets.empty() || targets.front().starts_with('#')) co_return;
  std::string page = std::move(targets.front());
  targets.erase(targets.begin());
  for (const std::string& target : targets) co_yield std::pair(target, Pages());
  co_yield std::pair(std::move(page), std::move(targets));
}

/// A page deals its rank out to its targets. The share of nothing keeps a page that nobody links to.
std::vector<Share> deal(const std::pair<std::string, std::pair<Pages, double>>& page) {
  const auto& [targets, rank] = page.second;
  std::vector<Share> shares{{page.first, 0}};
  for (const std::string& target : targets)
    shares.emplace_back(target, rank / static_cast<double>(targets.size()));
  return shares;
}

}  // namespace

int main(int argc, char** argv) {
  return iskra::run(argc, argv, [](iskra::Context& context) {
    const auto& arguments = context.arguments();
    if (arguments.size() > 1) throw std::invalid_argument("usage: pagerank [LINKS]");
    const auto lines = arguments.empty() ? context.range(1000).map(iskra::fn<made_up_line>)
                                         : context.text_file(arguments[0]).owned();

    const auto extend = [](Pages& all, const Pages& more) {
      all.insert(all.end(), more.begin(), more.end());
    };
    const auto links = lines.flat_map(iskra::fn<parse>).reduce_by_key(extend).cache();

    // The ranks share the links' partitioner, so the join shuffles nothing.
    auto ranks = links.map_values([](const Pages&) { return 1.0; });
    for (int round = 0; round < rounds; ++round) {
      ranks = links.join(ranks)
                  .flat_map(iskra::fn<deal>)
                  .reduce_by_key(std::plus{}, *links.partitioner())
                  .map_values([](double received) { return 1 - damping + damping * received; });
    }

    const auto ranks_lower = [](const Share& left, const Share& right) {
      return std::tie(left.second, right.first) < std::tie(right.second, left.first);
    };
    for (const auto& [page, rank] : ranks.top(10, ranks_lower)) std::cout << page << '\t' << rank << '\n';
  });
}
