#pragma once

#include <functional>
#include <stdexcept>
#include <string>

#include "benchmarks/wide/inputs.hpp"

// The four operations on keys from which the others are built, for any kinds of key and value.
namespace bench::wide {

template <class KeyKind, class ValueKind = Number>
class KeyedCases {
 public:
  /// The cases are named `label`/OPERATION.
  KeyedCases(Suite& suite, std::string label, Input input)
      : suite_(suite), label_(std::move(label)), input_(input) {}

  const KeyedCases& reduce() const {
    return add(
        "reduce_by_key",
        digest_sql(pair_weight(), fmt::format("(SELECT {0}, sum(v)::BIGINT v FROM t GROUP BY {0})", keys())),
        [](const Pairs& pairs) { return digest(pairs.reduce_by_key(std::plus{}), weigh_pair); });
  }

  const KeyedCases& group() const {
    const std::string values = sql_of(ValueKind::names, "v");
    const std::string groups = fmt::format("(SELECT {0}, list({1}) g FROM t GROUP BY {0})", keys(),
                                           values == "v" ? values : "row(" + values + ")");
    return add("group_by_key", digest_sql(sql_of(KeyKind::weight, "k") + " * len(g)", groups),
               [](const Pairs& pairs) {
                 return digest(pairs.group_by_key(), [](const auto& group) {
                   return weight(group.first) * std::ssize(group.second);
                 });
               });
  }

  /// Both engines keep the sorted rows, and then read them.
  const KeyedCases& sort() const {
    return add("sort_by_key",
               fmt::format("CREATE OR REPLACE TABLE s AS FROM t ORDER BY {}; {}", keys(),
                           digest_sql(pair_weight(), "s")),
               [](const Pairs& pairs) {
                 return digest(pairs.sort_by_key().persist(iskra::StorageLevel::memory_and_disk), weigh_pair);
               });
  }

  const KeyedCases& join() const {
    const std::string joined = fmt::format("t JOIN (SELECT {0}, v AS w FROM d) USING ({0})", keys());
    suite_.cases.push_back(
        {label_ + "/join",
         {table_sql<KeyKind, ValueKind>("t", input_) + table_sql<KeyKind>("d", input_.dimension()),
          digest_sql(sql_of(ValueKind::weight, "v") + " * w", joined)},
         [input = input_](iskra::Context& context) {
           return Jobs{[left = load_pairs<KeyKind, ValueKind>(context, input),
                        right = load_pairs<KeyKind, Number>(context, input.dimension())] {
             return digest(left.join(right), [](const auto& match) { return weigh_pair(match.second); });
           }};
         }});
    return *this;
  }

 private:
  using Pairs = iskra::Rdd<PairOf<KeyKind, ValueKind>>;

  static std::string keys() { return sql_of(KeyKind::names, "k"); }
  static std::string pair_weight() {
    return sql_of(KeyKind::weight, "k") + " * " + sql_of(ValueKind::weight, "v");
  }

  const KeyedCases& add(const std::string& operation, const std::string& query,
                        std::string (*job)(const Pairs&)) const {
    suite_.cases.push_back(
        {label_ + "/" + operation,
         {table_sql<KeyKind, ValueKind>("t", input_), query},
         [job, input = input_](iskra::Context& context) {
           return Jobs{[job, pairs = load_pairs<KeyKind, ValueKind>(context, input)] { return job(pairs); }};
         }});
    return *this;
  }

  Suite& suite_;
  std::string label_;
  Input input_;
};

template <class KeyKind>
void add_keyed(Suite& suite, const std::string& label, const Input& input) {
  KeyedCases<KeyKind>(suite, label, input).reduce().group().sort().join();
}

}  // namespace bench::wide
