#include <doctest/doctest.h>
#include <iskra/base/error.hpp>
#include <iskra/base/random.hpp>
#include <iskra/config/properties.hpp>
#include <iskra/config/settings.hpp>

#include <cstdlib>
#include <fstream>
#include <iterator>
#include <set>
#include <string>

#include "support/paths.hpp"

using namespace iskra;
using namespace std::chrono_literals;
using doctest::Contains;

TEST_CASE("sizes and times are read as Spark writes them") {
  const auto bytes = [](const char* key, const char* value) { return Conf{{key, value}}.get_bytes(key); };
  CHECK(bytes("spark.driver.maxResultSize", "512") == 512);
  CHECK(bytes("spark.executor.memory", "512") == 512U << 20);
  CHECK(bytes("spark.executor.memory", " 2G ") == 2ULL << 30);
  CHECK(bytes("spark.executor.memory", "64kb") == 64U << 10);
  CHECK(bytes("my.size", "3t") == 3ULL << 40);

  const auto time = [](const char* key, const char* value) { return Conf{{key, value}}.get_duration(key); };
  CHECK(time("spark.network.timeout", "30") == 30s);
  CHECK(time("spark.locality.wait", "30") == 30ms);
  CHECK(time("spark.locality.wait", "2m") == 2min);
  CHECK(time("spark.locality.wait", "2min") == 2min);
  CHECK(time("my.time", "1d") == 24h);
}

TEST_CASE("a key that is not set has its default, or that of the key it follows") {
  Conf conf;
  CHECK(conf.get_int("spark.task.maxFailures") == 4);
  CHECK(conf.get_duration("spark.locality.wait.rack") == 3s);
  conf.set("spark.locality.wait", "7s");
  CHECK(conf.get_duration("spark.locality.wait.rack") == 7s);
  CHECK_FALSE(conf.contains("spark.locality.wait.rack"));
  CHECK_FALSE(conf.find("spark.default.parallelism"));
  CHECK_THROWS_WITH_AS(conf.get("my.key"), Contains("my.key"), Error);
}

TEST_CASE("a bad value is refused with its key and itself") {
  for (const auto& bad : Conf::Entries{{"spark.executor.memory", "1.5g"},
                                       {"spark.driver.memory", "0"},
                                       {"spark.driver.maxResultSize", "99999999999999999t"},
                                       {"spark.network.timeout", "soon"},
                                       {"spark.locality.wait", "-1s"},
                                       {"spark.executor.heartbeatInterval", "0s"},
                                       {"spark.task.maxFailures", "0"},
                                       {"spark.task.cpus", "4294967297"},
                                       {"spark.speculation", "yes"},
                                       {"spark.speculation.quantile", "1.1"},
                                       {"spark.speculation.multiplier", "nan"},
                                       {"spark.scheduler.mode", "FIFO|FAIR"}}) {
    CHECK_THROWS_WITH_AS(Conf().set(bad.first, bad.second), Contains(bad.first.c_str()), Error);
    CHECK_THROWS_WITH_AS(Conf().set(bad.first, bad.second), Contains(bad.second.c_str()), Error);
  }
}

TEST_CASE("masters") {
  for (const char* good : {"local", "local[3]", "local[*]", "local[*, 4]", "local-cluster[2, 1, 1024]"}) {
    CHECK_NOTHROW(Conf().set_master(good));
  }
  for (const char* bad :
       {"locale", "local[]", "local[0]", "local[-1]", "local[2", "local[2,0]", "local[1,2,3]",
        "local-cluster[2,1]", "local-cluster[2,*,1024]", "yarn-client", "k8s:x"}) {
    CHECK_THROWS_WITH_AS(Conf().set_master(bad), Contains(bad), Error);
  }
}

TEST_CASE("a mistyped key gets the nearest real one, and a program's own keys get no warning") {
  const auto warnings = unknown_key_warnings({{"spark.executor.memroy", "1g"},
                                              {"spark.task.maxfailures", "2"},
                                              {"spark.shop.database", "orders"},
                                              {"spark.executorEnv.LANG", "C"},
                                              {"threshold", "3"}});
  REQUIRE(warnings.size() == 2);
  CHECK(warnings[0].ends_with("spark.executor.memory"));
  CHECK(warnings[1].ends_with("spark.task.maxFailures"));
}

TEST_CASE("properties follow Java's syntax") {
  const auto entries = parse_properties(
      "# comment \\\n"
      "  ! another\n"
      "a 1\r\n"
      "b=2 # no comment  \r"
      "c : x=y\n"
      "long = one \\\n     two\n"
      "with\\ blank\\:s  C:\\\\tmp\\t\n"
      "unicode \\u00e9\\uD83D\\uDE00 é\n"
      "bare\n"
      "a last\\",
      "test");
  CHECK(entries == Conf::Entries{{"a", "last"},
                                 {"b", "2 # no comment"},
                                 {"c", "x=y"},
                                 {"long", "one two"},
                                 {"with blank:s", "C:\\tmp\t"},
                                 {"unicode", "é😀 é"},
                                 {"bare", ""}});
}

TEST_CASE("properties saved on Windows give the same entries") {
  using namespace std::string_view_literals;
  const Conf::Entries expected{{"a", "é"}};
  CHECK(parse_properties("\xEF\xBB\xBF"
                         "a=é\r\n",
                         "test") == expected);
  CHECK(parse_properties("\xFF\xFE"
                         "a\0=\0\xE9\0\r\0\n\0"sv,
                         "test") == expected);
  CHECK(parse_properties("\xFE\xFF\0a\0=\0\xE9"sv, "test") == expected);
}

TEST_CASE("bad properties are refused with their place") {
  CHECK_THROWS_WITH_AS(parse_properties("a=1\nb=C:\\users", "my.conf"), Contains("my.conf, line 2"), Error);
  CHECK_THROWS_WITH_AS(parse_properties(std::string(max_properties_bytes + 1, 'a'), "my.conf"),
                       Contains("1 MiB"), Error);
}

TEST_CASE("any entries survive being written as properties, and any text parses or is refused") {
  Random random(1);
  const auto draw = [&random](std::uint64_t longest) {
    const std::string_view letters("au0 \t\f\r\n\\=:#!\0\xFF\xFE", 16);
    std::string text(random.below(longest), ' ');
    for (char& letter : text) letter = letters[random.below(letters.size())];
    return text;
  };
  for (int round = 0; round < 2000; ++round) {
    const Conf::Entries entries{{draw(6), draw(6)}, {draw(6), draw(6)}};
    REQUIRE(parse_properties(format_properties(entries), "test") == entries);
    try {
      parse_properties(draw(20), "test");
    } catch (const Error& error) {
      REQUIRE(error.kind() == ErrorKind::invalid_argument);
    }
  }
}

TEST_CASE("each setting is listed once, and its default is a value that it accepts") {
  std::set<std::string_view> keys;
  for (const Setting& setting : all_settings()) {
    CAPTURE(setting.key);
    CHECK(keys.insert(setting.key).second);
    const auto value = Conf().find(setting.key);
    if (setting.default_value.starts_with("spark.")) {
      CHECK(find_setting(setting.default_value) != nullptr);
      CHECK(value == Conf().find(setting.default_value));
    } else {
      CHECK(value.has_value() == !setting.default_value.empty());
    }
    if (value) CHECK_NOTHROW(Conf().set(std::string(setting.key), *value));
  }
}

namespace {

std::string type_in_words(const Setting& setting) {
  switch (setting.type) {
    case SettingType::text:
    case SettingType::master:
      return "text";
    case SettingType::flag:
      return "flag";
    case SettingType::choice: {
      std::string words;
      for (const char letter : setting.choices) words += letter == '|' ? ", " : std::string(1, letter);
      return words;
    }
    case SettingType::integer:
      return "integer";
    case SettingType::count:
      return "from " + std::to_string(setting.least);
    case SettingType::number:
      return "number";
    case SettingType::fraction:
      return "0 to 1";
    case SettingType::bytes:
      return "size (b)";
    case SettingType::mebibytes:
      return "size (m)";
    case SettingType::milliseconds:
      return "time (ms)";
    case SettingType::seconds:
      return "time (s)";
  }
  return {};
}

std::string settings_tables() {
  std::string text;
  std::string_view group;
  for (const Setting& setting : all_settings()) {
    if (setting.group != group) {
      group = setting.group;
      text += "\n## " + std::string(group) + "\n\n| Key | Type | Default | Meaning |\n|---|---|---|---|\n";
    }
    const std::string value =
        setting.default_value.empty() ? "" : '`' + std::string(setting.default_value) + '`';
    text += "| `" + std::string(setting.key) + "` | " + type_in_words(setting) + " | " + value + " | " +
            std::string(setting.meaning) + " |\n";
  }
  return text;
}

}  // namespace

TEST_CASE("docs/settings.md has the current table") {
  const std::string path = test::source_path("docs/settings.md");
  std::ifstream file(path);
  const std::string page(std::istreambuf_iterator<char>(file), {});
  const std::string current = page.substr(0, page.find("\n## ")) + settings_tables();
  if (std::getenv("ISKRA_REGENERATE") != nullptr) {
    std::ofstream(path) << current;
  } else {
    const bool is_current = page == current;
    CHECK_MESSAGE(is_current, "run this test with ISKRA_REGENERATE=1 to update the page");
  }
}
