#include <algorithm>
#include <functional>
#include <optional>
#include <unordered_map>

#include "benchmarks/wide/inputs.hpp"

namespace bench::wide {
namespace {

using Pairs = iskra::Rdd<NumberPair>;

/// The job gets the tables t and d. Half of the keys of t are in d.
void add_on_pairs(Suite& suite, const std::string& name, const std::string& query,
                  std::string (*job)(const Pairs&, const Pairs&)) {
  const Input left{suite.rows};
  const Input right{suite.rows / 4, 8, Spread::each_once, 1};
  suite.cases.push_back(
      {"pairs/" + name, {table_sql("t", left) + table_sql("d", right), query}, [=](iskra::Context& context) {
         return Jobs{[job, t = load_number_pairs(context, left), d = load_number_pairs(context, right)] {
           return job(t, d);
         }};
       }});
}

std::string pairs_sql(const std::string& select) { return digest_sql(pair_weight_sql, "(" + select + ")"); }

std::int64_t or_one(std::int64_t value) { return value; }
std::int64_t or_one(const std::optional<std::int64_t>& value) { return value.value_or(1); }

constexpr auto weigh_match = [](const auto& match) {
  return or_one(match.second.first) * or_one(match.second.second);
};

std::string outer_join_sql(std::string_view kind) {
  return digest_sql("coalesce(t.v, 1) * coalesce(d.v, 1)", fmt::format("t {} JOIN d USING (k)", kind));
}

template <class Map>
std::string digest_map(const Map& map) {
  Digest all{std::ssize(map)};
  for (const auto& entry : map) all.total += weigh_pair(entry);
  return all.text();
}

void add_aggregations(Suite& suite) {
  add_on_pairs(
      suite, "fold_by_key", pairs_sql("SELECT k, max(v) v FROM t GROUP BY k"),
      [](const Pairs& t, const Pairs&) {
        return digest(t.fold_by_key(0, [](std::int64_t a, std::int64_t b) { return std::max(a, b); }));
      });
  add_on_pairs(
      suite, "aggregate_by_key",
      digest_sql("n * s", "(SELECT count(*) n, sum(v)::BIGINT s FROM t GROUP BY k)"),
      [](const Pairs& t, const Pairs&) {
        const auto add = [](Digest all, std::int64_t v) { return Digest{all.count + 1, all.total + v}; };
        const auto merge = [](Digest a, Digest b) { return Digest{a.count + b.count, a.total + b.total}; };
        return digest(t.aggregate_by_key(Digest{}, add, merge),
                      [](const auto& pair) { return pair.second.count * pair.second.total; });
      });
  add_on_pairs(
      suite, "combine_by_key", digest_sql("len(g) * len(g)", "(SELECT list(v) g FROM t GROUP BY k)"),
      [](const Pairs& t, const Pairs&) {
        using List = std::vector<std::int64_t>;
        const auto lists = t.combine_by_key(
            [](std::int64_t v) { return List{v}; }, [](List& list, std::int64_t v) { list.push_back(v); },
            [](List& list, const List& more) { list.insert(list.end(), more.begin(), more.end()); });
        return digest(lists,
                      [](const auto& pair) { return std::ssize(pair.second) * std::ssize(pair.second); });
      });
  add_on_pairs(suite, "count_by_key", pairs_sql("SELECT k % 1000 k, count(*) v FROM t GROUP BY 1"),
               [](const Pairs& t, const Pairs&) {
                 return digest_map(t.map([](NumberPair pair) {
                                      return NumberPair{pair.first % 1000, 0};
                                    }).count_by_key());
               });
  add_on_pairs(suite, "count_by_many_keys", pairs_sql("SELECT k, count(*) v FROM t GROUP BY 1"),
               [](const Pairs& t, const Pairs&) { return digest_map(t.count_by_key()); });
  add_on_pairs(suite, "count_by_value", pairs_sql("SELECT v k, count(*) v FROM t GROUP BY 1"),
               [](const Pairs& t, const Pairs&) { return digest_map(t.values().count_by_value()); });
  add_on_pairs(suite, "distinct", digest_sql("k & 1023", "(SELECT DISTINCT k FROM t)"),
               [](const Pairs& t, const Pairs&) { return digest(t.keys().distinct()); });
}

void add_joins(Suite& suite) {
  add_on_pairs(suite, "left_outer_join", outer_join_sql("LEFT"),
               [](const Pairs& t, const Pairs& d) { return digest(t.left_outer_join(d), weigh_match); });
  add_on_pairs(suite, "right_outer_join", outer_join_sql("RIGHT"),
               [](const Pairs& t, const Pairs& d) { return digest(t.right_outer_join(d), weigh_match); });
  add_on_pairs(suite, "full_outer_join", outer_join_sql("FULL"),
               [](const Pairs& t, const Pairs& d) { return digest(t.full_outer_join(d), weigh_match); });
  add_on_pairs(suite, "cogroup",
               digest_sql("len(a) * len(b)",
                          "(SELECT k, list(v) a FROM t GROUP BY k) FULL JOIN (SELECT k, list(v) b FROM d "
                          "GROUP BY k) USING (k)"),
               [](const Pairs& t, const Pairs& d) {
                 return digest(t.cogroup(d), [](const auto& groups) {
                   return std::ssize(groups.second.first) * std::ssize(groups.second.second);
                 });
               });
  add_on_pairs(suite, "subtract_by_key", digest_sql(pair_weight_sql, "t ANTI JOIN d USING (k)"),
               [](const Pairs& t, const Pairs& d) { return digest(t.subtract_by_key(d)); });
  add_on_pairs(suite, "subtract", digest_sql("k & 1023", "t ANTI JOIN d USING (k)"),
               [](const Pairs& t, const Pairs& d) { return digest(t.keys().subtract(d.keys())); });
  add_on_pairs(suite, "intersection", digest_sql("k & 1023", "(SELECT k FROM t INTERSECT SELECT k FROM d)"),
               [](const Pairs& t, const Pairs& d) { return digest(t.keys().intersection(d.keys())); });
}

/// The job of spread/few/join, without its shuffle.
void add_broadcast_join(Suite& suite) {
  const Input left{suite.rows, 8, Spread::few};
  const Input right{1000, 8, Spread::each_once};
  const Sql sql{table_sql("t", left) + table_sql("d", right), digest_sql("t.v * d.v", "t JOIN d USING (k)")};
  suite.cases.push_back(
      {"pairs/join_by_broadcast", sql, [=](iskra::Context& context) {
         return Jobs{[&context, t = load_number_pairs(context, left), d = load_number_pairs(context, right)] {
           using Table = std::unordered_map<std::int64_t, std::int64_t>;
           const auto rows = d.collect();
           const auto look_up = [](NumberPair pair, const Table& table) {
             return NumberPair{pair.second, table.at(pair.first)};
           };
           return digest(t.map(look_up, context.broadcast(Table(rows.begin(), rows.end()))));
         }};
       }});
}

}  // namespace

void add_pair_operators(Suite& suite) {
  add_aggregations(suite);
  add_joins(suite);
  add_broadcast_join(suite);
  add_on_pairs(suite, "map_values", pairs_sql("SELECT k, v * 3 v FROM t"), [](const Pairs& t, const Pairs&) {
    return digest(t.map_values([](std::int64_t v) { return v * 3; }));
  });
  add_on_pairs(suite, "flat_map_values", pairs_sql("SELECT k, unnest([v, v + 1]) v FROM t"),
               [](const Pairs& t, const Pairs&) {
                 return digest(t.flat_map_values([](std::int64_t v) { return std::array{v, v + 1}; }));
               });
  add_on_pairs(suite, "lookup", digest_sql("v", "t WHERE k = 77"), [](const Pairs& t, const Pairs&) {
    Digest all;
    for (const std::int64_t value : t.lookup(77)) all = {all.count + 1, all.total + value};
    return all.text();
  });
  add_on_pairs(suite, "repartition_and_sort_within_partitions",
               "CREATE OR REPLACE TABLE s AS FROM t ORDER BY k % 8, k;" + digest_sql(pair_weight_sql, "s"),
               [](const Pairs& t, const Pairs&) {
                 return digest(t.repartition_and_sort_within_partitions(8).cache());
               });
}

}  // namespace bench::wide
