#include <map>

#include "fixtures.hpp"

namespace iskra::test {
namespace {

Strings split_plainly(std::string_view text) {
  Strings words(1);
  for (const char byte : text) {
    if (std::string_view(" \t\n\v\f\r").find(byte) == std::string_view::npos) {
      words.back() += byte;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  if (words.back().empty()) words.pop_back();
  return words;
}

Strings split(std::string_view text) {
  Strings found;
  for (const std::string_view word : words(text)) found.emplace_back(word);
  return found;
}

TEST_CASE("words splits as a plain loop does at every length and alignment, with each scan") {
  const detail::WordScan chosen = detail::word_bytes;
  for (const detail::WordScan scan : {chosen, &detail::scan_portably}) {
    detail::word_bytes = scan;
    Random random(1);
    int wrong = 0;
    for (std::size_t length = 0; length <= 200; ++length) {
      for (std::size_t offset = 0; offset < 64; ++offset) {
        // The text ends with its allocation, so that the address sanitizer sees a read past it.
        std::vector<char> bytes(offset + length, 'x');
        const double spaces = std::array{0.0, 0.02, 0.3, 1.0}[random.below(4)];
        for (char& byte : std::span(bytes).subspan(offset)) {
          byte = random.chance(spaces) ? " \t\n\v\f\r"[random.below(6)]
                                       : static_cast<char>(random.chance(0.9) ? 'w' : random());
        }
        const std::string_view text(bytes.data() + offset, length);
        wrong += split(text) == split_plainly(text) ? 0 : 1;
      }
    }
    CHECK(wrong == 0);
    for (int byte = 0; byte < 256; ++byte) {
      const std::string text{'a', static_cast<char>(byte), 'b'};
      CHECK(split(text) == split_plainly(text));
    }
  }
  detail::word_bytes = chosen;
}

TEST_CASE("borrowed text survives every operator that keeps it") {
  Random random(2);
  Strings lines(300);
  Strings all;
  std::map<std::string, Number> counts;
  for (std::string& line : lines) {
    for (auto left = random.below(12); left > 0; --left) {
      all.push_back(std::string(random.below(25), 'w') + std::to_string(random.below(5)));
      ++counts[all.back()];
      line += all.back() + " ";
    }
  }
  for (const char* poison : {"true", "false"}) {
    Context context(master("local[2]").set("spark.iskra.poisonBatches", poison));
    const Rdd<std::string_view> views =
        context.parallelize(lines, 3).flat_map([](const std::string& line) { return words(line); });
    const auto ones = views.map([](std::string_view word) { return std::pair{word, Number{1}}; });
    CHECK(views.collect() == all);
    CHECK(views.map([](const std::string& word) { return word; }).collect() == all);
    CHECK(views.filter([](auto word) { return !word.empty(); }).coalesce(1).cache().collect() == all);
    CHECK(views.map_partitions([](Records<std::string>& kept) -> Records<std::string>& { return kept; })
              .collect() == all);
    CHECK(views.zip(views).values().collect() == all);
    CHECK(views.max() == counts.rbegin()->first);
    CHECK(sorted((views + views.owned()).repartition(2).distinct().collect()) ==
          sorted(views.distinct().collect()));
    CHECK(sorted(views.take_sample(std::ssize(all))) == sorted(all));
    CHECK(views.sort_by([](std::string_view word) { return word; }).collect() == sorted(all));
    CHECK((ones.reduce_by_key(std::plus{}).collect_as_map() == counts));
    CHECK((views.count_by_value() == counts));
    CHECK(ones.join(ones.reduce_by_key(std::plus{})).count() == std::ssize(all));
    CHECK(std::ssize(ones.lookup(all[0])) == counts[all[0]]);
  }
}

TEST_CASE("with poisoning, a view that is kept past its batch reads as garbage") {
  Context context(master("local").set("spark.iskra.poisonBatches", "true"));
  static std::string_view kept;
  const Strings seen = context.parallelize(Strings(600, "word"), 1)
                           .map([](const std::string& text) { return std::string_view(text); })
                           .map([](std::string_view word) { return std::string(std::exchange(kept, word)); })
                           .collect();
  kept = {};
  CHECK(seen[1] == "word");
  CHECK(std::ranges::count(seen, "\xdd\xdd\xdd\xdd") > 0);
}

#ifndef __clang__
// clang refuses this when it compiles.
TEST_CASE("a captured array that holds an address is refused by the call") {
  Context context(master("local"));
  const auto rdd = context.range(3);
  static const Number global = 1;
  const Number local = 1;
  const auto heap = std::make_unique<Number>(1);
  for (const Number* address : {&global, &local, static_cast<const Number*>(heap.get())}) {
    const std::array<const Number*, 2> addresses{nullptr, address};
    check_fails(ErrorKind::invalid_argument, {"captures an address", "extra arguments"},
                [&] { rdd.map([addresses](Number i) { return i + *addresses[1]; }); });
  }
}
#endif

struct Scale {
  char unit;
  Number factor;
};

struct Reading {
  Number doubled() const { return 2 * value; }

  Number value = 0;
};

Reading read(Number value, const Numbers& offsets) { return {value + offsets[0]}; }

TEST_CASE("captures, extra arguments and named functions reach another process") {
  Context context(master("local-cluster[1,1,1024]"));
  const auto rdd = context.range(3);
  const Scale scale{'m', 10};
  const std::array<Number, 2> large{Number{1} << 46, -1};
  CHECK(rdd.map([scale, large](Number i) { return i * scale.factor + large[1]; }).collect() ==
        Numbers{-1, 9, 19});
  const auto readings = rdd.map(fn<read>, context.broadcast(Numbers{5}));
  CHECK(readings.map(fn<&Reading::value>).collect() == Numbers{5, 6, 7});
  CHECK(readings.map(fn<&Reading::doubled>).collect() == Numbers{10, 12, 14});
  const auto join = [](const std::string& x, const std::string& y, const std::string& glue) {
    return x + glue + y;
  };
  CHECK(context.parallelize({"a", "b", "c"}, 2).reduce(with(join, ", ")) == "a, b, c");
}

}  // namespace
}  // namespace iskra::test
