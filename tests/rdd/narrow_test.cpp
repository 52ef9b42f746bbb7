#include <map>
#include <numeric>

#include "fixtures.hpp"

namespace iskra::test {
namespace {

using Parts = std::vector<Strings>;

/// Texts in partitions, some of them empty, on either side of a batch's length.
Parts draw_parts(Random& random) {
  constexpr std::array<std::uint64_t, 7> sizes{0, 0, 1, 5, 511, 513, 1200};
  Parts parts(1 + random.below(5));
  for (Strings& part : parts) {
    part.resize(sizes[random.below(sizes.size())]);
    for (std::string& text : part)
      text = std::string(random.below(30), 'x') + std::to_string(random.below(100));
    if (!part.empty() && random.chance(0.3)) part[0].resize(100'000, 'y');
  }
  return parts;
}

Rdd<std::string> load(Context& context, const Parts& parts) {
  return context.parallelize(parts, static_cast<int>(parts.size())).flat_map([](Strings part) {
    return part;
  });
}

/// The model of an operator: `add(output, record)` for each record, partition by partition.
template <class Add>
Parts each_record(const Parts& parts, Add add) {
  Parts result;
  for (const Strings& part : parts) {
    result.emplace_back();
    for (const std::string& text : part) add(result.back(), text);
  }
  return result;
}

Strings flatten(const Parts& parts) {
  Strings all;
  for (const Strings& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

bool has_parts(const Rdd<std::string>& rdd, const Parts& parts) { return rdd.glom().collect() == parts; }

void for_each_trial(const std::function<void(Context&, const Parts&, const Rdd<std::string>&)>& check) {
  Context context(master("local[2]"));
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const Parts parts = draw_parts(random);
    check(context, parts, load(context, parts));
  }
}

Generator<std::string> repeat(const std::string& text) {
  for (std::size_t i = 0; i < text.size() % 4; ++i) co_yield text;
}

TEST_CASE("operators on each record agree with the model") {
  for_each_trial([](Context&, const Parts& parts, const Rdd<std::string>& rdd) {
    CHECK(has_parts(rdd, parts));
    CHECK(has_parts(
        rdd.map([](const std::string& text, const std::string& end) { return text + end; }, "!"),
        each_record(parts, [](Strings& out, const std::string& text) { out.push_back(text + "!"); })));

    const Parts odd = each_record(parts, [](Strings& out, const std::string& text) {
      if (text.size() % 2 == 1) out.push_back(text);
    });
    CHECK(has_parts(rdd.filter([](std::string_view text) { return text.size() % 2 == 1; }), odd));
    CHECK(has_parts(rdd.flat_map([](const std::string& text) {
      return text.size() % 2 == 1 ? std::optional(text) : std::nullopt;
    }),
                    odd));

    const Parts repeated = each_record(
        parts, [](Strings& out, const std::string& text) { out.insert(out.end(), text.size() % 4, text); });
    CHECK(has_parts(rdd.flat_map(fn<repeat>), repeated));

    const auto keyed = rdd.key_by([](const std::string& text) { return text.substr(1); });
    const Parts tails =
        each_record(parts, [](Strings& out, const std::string& text) { out.push_back(text.substr(1)); });
    CHECK(has_parts(keyed.keys(), tails));
    CHECK(has_parts(keyed.values(), parts));
    CHECK(
        has_parts(keyed.map_values([](const std::string& text) { return text.substr(1); }).values(), tails));
    CHECK(has_parts(keyed.flat_map_values(fn<repeat>).values(), repeated));
    CHECK(has_parts(
        keyed.flat_map_values(fn<repeat>).keys(),
        each_record(repeated, [](Strings& out, const std::string& text) { out.push_back(text.substr(1)); })));
  });
}

TEST_CASE("operators on partitions agree with the model") {
  for_each_trial([](Context&, const Parts& parts, const Rdd<std::string>& rdd) {
    Parts reversed = parts;
    Parts numbered = parts;
    for (std::size_t i = 0; i < parts.size(); ++i) {
      std::ranges::reverse(reversed[i]);
      numbered[i].insert(numbered[i].begin(), std::to_string(i));
    }
    CHECK(has_parts(rdd.map_partitions([](Records<std::string>& texts) {
      Strings all;
      for (std::string& text : texts) all.push_back(std::move(text));
      std::ranges::reverse(all);
      return all;
    }),
                    reversed));
    CHECK(has_parts(
        rdd.map_partitions_with_index([](int index, Records<std::string>& texts) -> Generator<std::string> {
          co_yield std::to_string(index);
          for (const std::string& text : texts) co_yield text;
        }),
        numbered));
    CHECK(has_parts(
        rdd.zip_partitions(
            rdd,
            [](Records<std::string>& left, Records<std::string>& right) -> Generator<std::string> {
              auto other = right.begin();
              for (const std::string& text : left) {
                co_yield text + *other;
                ++other;
              }
            }),
        each_record(parts, [](Strings& out, const std::string& text) { out.push_back(text + text); })));
  });
}

TEST_CASE("union, coalesce and repartition agree with the model") {
  for_each_trial([](Context& context, const Parts& parts, const Rdd<std::string>& rdd) {
    Parts twice = parts;
    twice.insert(twice.end(), parts.begin(), parts.end());
    CHECK(has_parts(rdd + rdd, twice));
    CHECK(has_parts(context.union_of<std::string>({rdd, context.empty_rdd<std::string>(), rdd}), twice));
    for (const int count : {1, 2, 7}) {
      CHECK(rdd.coalesce(count).num_partitions() == std::min(count, rdd.num_partitions()));
      CHECK(rdd.coalesce(count).collect() == flatten(parts));

      const Parts dealt = rdd.repartition(count).glom().collect();
      REQUIRE(std::ssize(dealt) == count);
      CHECK(sorted(flatten(dealt)) == sorted(flatten(parts)));
      const auto [least, most] = std::ranges::minmax(dealt, {}, &Strings::size);
      CHECK(most.size() - least.size() <= parts.size());
    }
  });
}

TEST_CASE("zips and cartesian agree with the model") {
  for_each_trial([](Context& context, const Parts& parts, const Rdd<std::string>& rdd) {
    using Numbered = std::vector<std::pair<std::string, Number>>;
    Numbered lengths;
    Numbered indices;
    Numbered ids;
    Numbered product;
    for (Number part = 0; part < std::ssize(parts); ++part) {
      Number id = part;
      for (const std::string& text : parts[static_cast<std::size_t>(part)]) {
        lengths.emplace_back(text, text.size());
        indices.emplace_back(text, indices.size());
        ids.emplace_back(text, std::exchange(id, id + std::ssize(parts)));
        for (const Number number : {0, 1, 2}) product.emplace_back(text, number);
      }
    }
    CHECK((rdd.zip(rdd.map([](const std::string& text) -> Number { return std::ssize(text); })).collect() ==
           lengths));
    CHECK((rdd.zip_with_index().collect() == indices));
    CHECK((rdd.zip_with_unique_id().collect() == ids));

    const auto three = context.range(0, 3, 1, 2);
    CHECK(rdd.cartesian(three).num_partitions() == 2 * rdd.num_partitions());
    CHECK((sorted(rdd.cartesian(three).collect()) == sorted(product)));
    Numbered mirrored;
    for (auto& [number, text] : three.cartesian(rdd).collect())
      mirrored.emplace_back(std::move(text), number);
    CHECK((sorted(mirrored) == sorted(product)));
  });
}

TEST_CASE("group_by, sort_by and the aggregations by key agree with the model") {
  for_each_trial([](Context&, const Parts& parts, const Rdd<std::string>& rdd) {
    const auto length = [](const std::string& text) -> Number { return std::ssize(text); };
    Strings by_length = flatten(parts);
    std::ranges::stable_sort(by_length, std::greater{}, length);
    CHECK(rdd.sort_by(length, Order::descending, 3).collect() == by_length);

    std::map<Number, Strings> groups;
    std::map<Number, std::string> greatest;
    std::map<Number, Number> counts;
    for (const std::string& text : flatten(parts)) {
      groups[length(text)].push_back(text);
      greatest[length(text)] = std::max(greatest[length(text)], text);
      ++counts[length(text)];
    }
    const auto keyed = rdd.key_by(length);
    CHECK((rdd.group_by(length).collect_as_map() == groups));
    CHECK((keyed.count_by_key() == counts));
    const auto larger = [](const std::string& x, const std::string& y) { return std::max(x, y); };
    const auto append = [](Strings& group, std::string text) { group.push_back(std::move(text)); };
    const auto extend = [](Strings& group, const Strings& more) {
      group.insert(group.end(), more.begin(), more.end());
    };
    for (const auto combine : {MapSideCombine::on, MapSideCombine::off}) {
      CHECK((keyed.fold_by_key("", larger, 2, combine).collect_as_map() == greatest));
      CHECK((keyed.aggregate_by_key(Strings(), append, extend, 2, combine).collect_as_map() == groups));
      CHECK((keyed
                 .combine_by_key([](const std::string& text) { return Strings{text}; }, append, extend, 2,
                                 combine)
                 .collect_as_map() == groups));
    }
  });
}

TEST_CASE("cogroup takes three RDDs") {
  Context context(master("local[2]"));
  const auto groups =
      pairs(context, 4, 2, 2).cogroup(pairs(context, 1, 1, 1), pairs(context, 3, 3, 3)).collect_as_map();
  using Three = std::tuple<Numbers, Numbers, Numbers>;
  CHECK((groups ==
         std::map<Number, Three>{{0, {{0, 2}, {0}, {0}}}, {1, {{1, 3}, {}, {1}}}, {2, {{}, {}, {2}}}}));
}

TEST_CASE("bool is a record, a key and a value") {
  Context context(master("local[2]"));
  const std::vector<bool> flags{true, false, true};
  const auto rdd = context.parallelize(flags, 2);
  CHECK((rdd.collect() == flags));
  CHECK((rdd.top(2) == std::vector{true, true}));
  CHECK(rdd.take_sample(5).size() == 3);
  CHECK((rdd.zip(rdd).group_by_key().sort_by_key().values().collect() ==
         std::vector<std::vector<bool>>{{false}, {true, true}}));
}

TEST_CASE("range and parallelize cut their records as Spark does") {
  Context context(master("local[2]"));
  constexpr Number most = std::numeric_limits<Number>::max();
  CHECK((context.range(0, 10, 1, 3).glom().collect() ==
         std::vector<Numbers>{{0, 1, 2}, {3, 4, 5}, {6, 7, 8, 9}}));
  CHECK((context.parallelize(Numbers{7, 8}, 3).glom().collect() == std::vector<Numbers>{{}, {7}, {8}}));
  CHECK(context.range(5, -4, -3).collect() == Numbers{5, 2, -1});
  CHECK(context.range(5, 5).is_empty());
  CHECK(context.range(5, 0).is_empty());
  CHECK(context.range(-most - 1, most, most).collect() == Numbers{-most - 1, -1, most - 1});
  CHECK(context.range(3).num_partitions() == 2);
  CHECK(context.parallelize(from_to(0, 50'000), 7).collect() == from_to(0, 50'000));
  CHECK(context.parallelize({"a", "b"}).collect() == Strings{"a", "b"});
  CHECK(context.parallelize(std::map<Number, Number>{{1, 2}}).lookup(1) == Numbers{2});
}

TEST_CASE("arguments that cannot be right are refused by the call") {
  Context context(master("local[2]"));
  const auto rdd = context.range(0, 10, 1, 2);
  constexpr auto invalid = ErrorKind::invalid_argument;
  check_fails(invalid, {"step"}, [&] { context.range(0, 1, 0); });
  check_fails(invalid, {"partitions", "not 0"}, [&] { context.range(0, 1, 1, 0); });
  check_fails(invalid, {"partitions", "not -1"}, [&] { rdd.repartition(-1); });
  check_fails(invalid, {"partitions", "not 0"}, [&] { rdd.coalesce(0); });
  check_fails(ErrorKind::limit, {"at most"},
              [&] { context.range(0, 1, 1, 100'000).cartesian(context.range(0, 1, 1, 100'000)); });
  check_fails(invalid, {"zip", "2 and 3"}, [&] { rdd.zip(context.range(0, 10, 1, 3)); });
  check_fails(ErrorKind::job_failed, {"equally many records"},
              [&] { rdd.zip(context.range(0, 11, 1, 2)).count(); });

  Context other(master("local"));
  check_fails(invalid, {"another context"}, [&] { rdd.union_with(other.range(3)); });
}

}  // namespace
}  // namespace iskra::test
