#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <fstream>

#include "benchmarks/workloads.hpp"

namespace bench {
namespace {

struct Digest {
  std::int64_t count = 0;
  std::int64_t total = 0;
  std::int64_t squares = 0;
};

std::string digest(const iskra::Rdd<std::int64_t>& sums) {
  const Digest all =
      sums.map([](std::int64_t sum) {
            return Digest{1, sum, sum * sum};
          })
          .reduce([](const Digest& left, const Digest& right) {
            return Digest{left.count + right.count, left.total + right.total, left.squares + right.squares};
          });
  return fmt::format("{}/{}/{}", all.count, all.total, all.squares);
}

template <std::int64_t keys>
std::string sum_by_key(iskra::Context& context, std::int64_t count) {
  return digest(rows(context, count)
                    .map([](std::int64_t i) {
                      return std::pair{mix(i) % keys, i % 100};
                    })
                    .reduce_by_key(std::plus{})
                    .values());
}

}  // namespace

std::string wordcount(iskra::Context& context, const std::string& text) {
  return digest(context.text_file(text)
                    .flat_map([](std::string_view line) { return iskra::words(line); })
                    .map([](std::string_view word) {
                      return std::pair{word, 1L};
                    })
                    .reduce_by_key(std::plus{})
                    .values());
}

std::string reduce_few(iskra::Context& context) { return sum_by_key<1000>(context, 100'000'000); }

std::string reduce_many(iskra::Context& context) { return sum_by_key<5'000'000>(context, 20'000'000); }

std::string sort(iskra::Context& context) {
  using Pair = std::pair<std::int64_t, std::int64_t>;
  const auto count_in_order = [](iskra::Records<Pair>& records) {
    std::int64_t count = 0;
    std::int64_t last = 0;
    for (const Pair& record : records) {
      if (record.first < last) throw std::logic_error("the records are out of order");
      last = record.first;
      ++count;
    }
    return std::array{count};
  };
  return std::to_string(rows(context, 20'000'000)
                            .map([](std::int64_t i) {
                              return Pair{mix(i), i};
                            })
                            .sort_by_key()
                            .map_partitions(count_in_order)
                            .sum());
}

std::string join(iskra::Context& context) {
  const auto facts = rows(context, 20'000'000).map([](std::int64_t i) {
    return std::pair{mix(mix(i) % 2'000'000), i % 100};
  });
  const auto dimension = rows(context, 2'000'000).map([](std::int64_t i) {
    return std::pair{mix(i), i % 7};
  });
  return std::to_string(facts.join(dimension)
                            .map([](const auto& match) { return match.second.first * match.second.second; })
                            .sum());
}

// Lines of twelve words, Zipf-distributed over some 265,000 words of 2 to 11 letters.
void write_text(const std::string& path) {
  constexpr std::int64_t bytes = std::int64_t{512} << 20;
  std::ofstream out;
  out.exceptions(std::ios::failbit | std::ios::badbit);
  out.open(path, std::ios::binary);
  std::int64_t written = 0;
  for (std::int64_t word = 0; written < bytes;) {
    std::string line;
    for (int column = 1; column <= 12; ++column, ++word) {
      const auto rank =
          static_cast<std::int64_t>(std::pow(2, static_cast<double>(mix(word) % 1'000'000) / 50'000));
      std::int64_t letters = mix(rank);
      const auto magnitude = static_cast<std::int64_t>(std::bit_width(static_cast<std::uint64_t>(rank))) - 1;
      for (std::int64_t left = 2 + letters % 4 + magnitude / 3; left > 0; --left) {
        letters /= 26;
        line += static_cast<char>('a' + letters % 26);
      }
      line += column == 12 ? '\n' : ' ';
    }
    out << line;
    written += std::ssize(line);
  }
  out.close();
}

}  // namespace bench
