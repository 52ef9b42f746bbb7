#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "benchmarks/wide/numbers.hpp"

namespace bench::wide {
namespace {

using iskra::Context;
using Half = std::vector<std::int64_t>;

std::string numbers_digest_sql(const std::string& select) {
  return digest_sql(number_weight_sql, "(" + select + ")");
}

/// Engines draw different samples, so the check is the sample's size, in whole hundredths of the input's.
std::string share(std::int64_t part, std::int64_t whole) {
  return std::to_string(std::lround(100.0 * static_cast<double>(part) / static_cast<double>(whole)));
}

/// Copies a half into eight buckets, and reads those.
template <class Bucket>
std::int64_t through_buckets(const Half& half, Bucket bucket_of) {
  std::array<Half, 8> buckets;
  for (Half& bucket : buckets) bucket.reserve(half.size() / 7);
  for (const std::int64_t number : half) buckets[bucket_of(number)].push_back(number);
  std::int64_t total = 0;
  for (const Half& bucket : buckets) total += total_weight(bucket);
  return total;
}

void add_per_record(Suite& suite) {
  const std::int64_t rows = 4 * suite.rows;
  add_beside_sql(
      suite, "records/map", rows, numbers_digest_sql("SELECT x * 3 + 1 x FROM t"),
      [](Context&, const Numbers& t) { return digest(t.map([](std::int64_t x) { return x * 3 + 1; })); });
  add_beside_sql(suite, "records/filter", rows, numbers_digest_sql("FROM t WHERE x & 4 = 0"),
                 [](Context&, const Numbers& t) {
                   return digest(t.filter([](std::int64_t x) { return (x & 4) == 0; }));
                 });
  add_beside_sql(suite, "records/flat_map", suite.rows,
                 numbers_digest_sql("SELECT unnest([x, x + 1, x + 2]) x FROM t"),
                 [](Context&, const Numbers& t) {
                   return digest(t.flat_map([](std::int64_t x) { return std::array{x, x + 1, x + 2}; }));
                 });
  add_beside_sql(
      suite, "records/key_by", rows, digest_sql(pair_weight_sql, "(SELECT x >> 3 k, x v FROM t)"),
      [](Context&, const Numbers& t) { return digest(t.key_by([](std::int64_t x) { return x >> 3; })); });
  add_beside_sql(suite, "records/group_by", suite.rows,
                 digest_sql("len(g) * len(g)", "(SELECT list(x) g FROM t GROUP BY x >> 16)"),
                 [](Context&, const Numbers& t) {
                   return digest(t.group_by([](std::int64_t x) { return x >> 16; }), [](const auto& group) {
                     return std::ssize(group.second) * std::ssize(group.second);
                   });
                 });
  add_beside_sql(
      suite, "records/sort_by", suite.rows,
      "CREATE OR REPLACE TABLE s AS FROM t ORDER BY x / 3 DESC;" + digest_sql(number_weight_sql, "s"),
      [](Context&, const Numbers& t) {
        return digest(
            t.sort_by([](std::int64_t x) { return static_cast<double>(x) / 3; }, iskra::Order::descending)
                .cache());
      });
  const std::string share_sql =
      "SELECT round(100 * count(*) / (SELECT count(*) FROM t))::INT FROM t USING SAMPLE ";
  add_beside_sql(suite, "records/sample", rows, share_sql + "10% (bernoulli)",
                 [](Context&, const Numbers& t) { return share(t.sample(0.1).count(), t.count()); });
  add_beside_loop(
      suite, "records/sample_with_replacement", rows,
      [](const Halves& halves) {
        const std::int64_t drawn = on_two_threads([&](int half) {
          iskra::Random random(1, static_cast<std::uint64_t>(half));
          const auto gap = [&random] { return -10 * std::log(1 - random.uniform()); };
          const Half& numbers = halves[static_cast<std::size_t>(half)];
          Half sample;
          for (double at = gap(); at < static_cast<double>(numbers.size()); at += gap())
            sample.push_back(numbers[static_cast<std::size_t>(at)]);
          return std::ssize(sample);
        });
        return share(drawn, std::ssize(halves[0]) + std::ssize(halves[1]));
      },
      [](Context&, const Numbers& t) {
        return share(t.sample(0.1, iskra::Replacement::with).count(), t.count());
      });
  add_beside_sql(suite, "records/random_split", rows, share_sql + "70% (bernoulli)",
                 [](Context&, const Numbers& t) {
                   return share(t.random_split({7, 3})[0].count(), t.count());
                 });
}

void add_combinations(Suite& suite) {
  const std::int64_t rows = 4 * suite.rows;
  add_beside_sql(suite, "records/union", rows, numbers_digest_sql("FROM t UNION ALL FROM t"),
                 [](Context&, const Numbers& t) { return digest(t + t); });
  std::string thousand = "FROM t";
  for (int more = 1; more < 1000; ++more) thousand += " UNION ALL FROM t";
  add_beside_sql(
      suite, "records/union_of_1000", 8000,
      "SET max_expression_depth = 10000;" + numbers_digest_sql(thousand),
      [](Context& context, const Numbers& t) { return digest(context.union_of(std::vector(1000, t))); });
  add_beside_sql(suite, "records/cartesian", std::lround(std::sqrt(rows)),
                 digest_sql("(a.x & 1023) * (b.x & 1023)", "t a, t b"),
                 [](Context&, const Numbers& t) { return digest(t.cartesian(t)); });
  add_beside_sql(suite, "records/zip", rows,
                 digest_sql("(a.x & 1023) * (b.x & 1023)", "t a POSITIONAL JOIN t b"),
                 [](Context&, const Numbers& t) { return digest(t.zip(t)); });
  const std::string numbered = "(SELECT x k, row_number() OVER () - 1 v FROM t)";
  add_beside_sql(suite, "records/zip_with_index", rows, digest_sql(pair_weight_sql, numbered),
                 [](Context&, const Numbers& t) { return digest(t.zip_with_index()); });
  add_beside_sql(suite, "records/zip_with_unique_id", rows,
                 digest_sql("(k & 1023) + (v >= 0)::INT", numbered), [](Context&, const Numbers& t) {
                   return digest(t.zip_with_unique_id(), [](NumberPair pair) {
                     return weight(pair.first) + (pair.second >= 0 ? 1 : 0);
                   });
                 });
}

void add_per_partition(Suite& suite) {
  const std::int64_t rows = 4 * suite.rows;
  const auto scan = [](const Halves& halves) {
    return digest_halves(halves, [](const Half& half) { return total_weight(half); });
  };
  add_beside_loop(suite, "records/map_partitions", rows, scan, [](Context&, const Numbers& t) {
    const auto total = t.map_partitions(
        [](iskra::Records<std::int64_t>& numbers) { return std::array{total_weight(numbers)}; });
    return Digest{t.count(), total.sum()}.text();
  });
  add_beside_loop(suite, "records/map_partitions_with_index", rows, scan, [](Context&, const Numbers& t) {
    const auto total = t.map_partitions_with_index([](int index, iskra::Records<std::int64_t>& numbers) {
      return std::array{NumberPair{index, total_weight(numbers)}};
    });
    return Digest{t.count(), total.values().sum()}.text();
  });
  add_beside_loop(
      suite, "records/zip_partitions", rows,
      [](const Halves& halves) {
        return digest_halves(halves,
                             [](const Half& half) { return total_weight(half) + total_weight(half); });
      },
      [](Context&, const Numbers& t) {
        const auto total =
            t.zip_partitions(t, [](iskra::Records<std::int64_t>& left, iskra::Records<std::int64_t>& right) {
              return std::array{total_weight(left) + total_weight(right)};
            });
        return Digest{t.count(), total.sum()}.text();
      });
  add_beside_loop(suite, "records/coalesce", rows, scan,
                  [](Context&, const Numbers& t) { return digest(t.coalesce(2)); });
  add_beside_loop(
      suite, "records/glom", rows,
      [](const Halves& halves) {
        return digest_halves(halves, [](const Half& half) { return total_weight(Half(half)); });
      },
      [](Context&, const Numbers& t) {
        return Digest{t.count(), t.glom().map([](const Half& all) { return total_weight(all); }).sum()}
            .text();
      });
  add_beside_loop(
      suite, "records/repartition", rows,
      [](const Halves& halves) {
        return digest_halves(halves, [](const Half& half) {
          return through_buckets(half, [turn = std::size_t{0}](std::int64_t) mutable { return turn++ % 8; });
        });
      },
      [](Context&, const Numbers& t) { return digest(t.repartition(8)); });
  add_beside_loop(
      suite, "records/partition_by", rows,
      [](const Halves& halves) {
        return digest_halves(halves, [](const Half& half) {
          return through_buckets(
              half, [](std::int64_t x) { return static_cast<std::uint64_t>(x) * 0xd6e8feb86659fd93 >> 61; });
        });
      },
      [](Context&, const Numbers& t) {
        return digest(t.map([](std::int64_t x) { return std::pair{x, true}; }).partition_by(8).keys());
      });
  // The loop only prints and parses, and is spared the other program.
  add_beside_loop(
      suite, "records/pipe", suite.rows,
      [](const Halves& halves) {
        return digest_halves(halves, [](const Half& half) {
          std::string text;
          for (const std::int64_t number : half) (text += std::to_string(number)) += '\n';
          std::int64_t total = 0;
          for (const char *at = text.data(), *end = at + text.size(); at != end; ++at) {
            std::int64_t number = 0;
            at = std::from_chars(at, end, number).ptr;
            total += weight(number);
          }
          return total;
        });
      },
      [](Context&, const Numbers& t) {
        return digest(t.pipe({{"cat"}}), [](const std::string& line) {
          std::int64_t number = 0;
          std::from_chars(line.data(), line.data() + line.size(), number);
          return weight(number);
        });
      });
}

}  // namespace

void add_record_operators(Suite& suite) {
  add_per_record(suite);
  add_combinations(suite);
  add_per_partition(suite);
}

}  // namespace bench::wide
