#include <cmath>
#include <limits>
#include <optional>

#include "io/local_context.hpp"

namespace iskra::test {
namespace {

struct Sale {
  static constexpr std::array field_names{"item_name", "count", "price", "note"};

  std::string item;
  int count = 0;
  double price = 0;
  std::optional<std::string> note;

  bool operator==(const Sale&) const = default;
};

using Sales = std::vector<Sale>;
using Numbers = std::tuple<std::optional<std::int8_t>, std::optional<std::uint64_t>, std::optional<float>,
                           std::optional<bool>>;

const Sales sales{{"pen", 2, 1.5, std::nullopt}, {"ink, blue", -1200, 1234.25, "say \"hi\"\r\nnow"}};
const std::string header = "item_name,count,price,note\n";

struct Csv : LocalContext {
  using LocalContext::LocalContext;

  Sales read(const std::string& text, const CsvOptions& options = {}) const {
    return context.csv_file<Sale>(root.write("in.csv", text), options).collect();
  }

  void check_refused(const std::string& text, const std::string& line, std::string_view cause,
                     const CsvOptions& options = {}) const {
    check_fails(ErrorKind::job_failed, {root / "in.csv, line " + line + ":", cause},
                [&] { read(text, options); });
  }
};

TEST_CASE_FIXTURE(Csv, "CSV as spreadsheets and people save it gives the same rows") {
  const std::string note = "\"say \"\"hi\"\"\r\nnow\"";
  const auto rows = "pen,2,1.5,\n\"ink, blue\",-1200,1234.25," + note;
  const Strings texts{
      header + rows + "\n",
      "\"item_name\",\"count\",\"price\",\"note\"\n\"pen\",\"2\",\"1.5\",\"\"\n\"\",\"\"\n\"ink, "
      "blue\",-1200,1234.25," +
          note,
      "item_name;count;price;note\npen;2;1,5;\nink, blue;\u22121 200;1\u00A0234,25;" + note,
      "\xEF\xBB\xBF" + header + rows,
      "Item Name,COUNT,Price,Note\r\n" + rows + "\r\n",
      "\n\n" + header + "\n,,,\n" + rows + "\n , ,,\n\n",
      "Sales \"2024\",,,\nExported today\n,,,\n" + header + rows,
      "sep=;\ritem_name;count;price;note\rpen;2;1,5;\rink, blue;-1200;1.234,25;" + note,
      "item_name\tcount\tprice\tnote\npen\t2\t1.5\t\nink, blue\t-1200.0\t1,234.25\t" + note,
      "item_name | count | price | note\npen | +2 | 15e-1 |\n ink, blue | -1200 | 1234.25 | " + note + " \n",
      ",note,\"an\nextra\",price,count,item-name,,\n,,x,1.5,2,pen,,\n," + note +
          ",y,\"1234.25\",-1200,\"ink, blue\"",
  };
  for (const auto& text : texts) {
    INFO(text);
    CHECK(read(text) == sales);
  }
  CHECK(read("skipped\n" + rows, {.header = false, .skip_lines = 1}) == sales);
  CHECK(read("a,b,c,d\n" + rows, {.columns = {"a", "b", "c", "d"}}) == sales);
  CHECK(read(header).empty());
  CHECK(read("\r\n,,\r\n").empty());
}

TEST_CASE_FIXTURE(Csv, "what is ambiguous in a CSV is named, and an option settles it") {
  const std::string semicolons = "item_name;count;price;note\n";
  const auto skipped = context.bad_rows();
  for (const std::string price : {"1.234", "1,234"}) {
    const auto text = concat(semicolons, "pen;1;", price, ";\n");
    check_refused(text, "2", ".decimal_mark", {.skip_bad_rows = skipped});
    CHECK(read(text, {.decimal_mark = price[1]}).at(0).price == 1.234);
    CHECK(read(text, {.decimal_mark = price[1] == '.' ? ',' : '.'}).at(0).price == 1234);
  }
  CHECK(read(header + "pen,\"1,234,567\",1.234,\n") == Sales{{"pen", 1234567, 1.234}});

  const auto row_above = "pen,1,2,x\n" + header;
  check_refused(row_above, "1", ".skip_lines");
  CHECK(read(row_above, {.skip_lines = 1}).empty());
  check_refused("item_name,Count,COUNT,price,note\n", "1", "columns 2 and 3 could both be count");
  CHECK(read("item_name,Count,count,price,note\npen,1,2,3,\n").at(0).count == 2);
}

TEST_CASE_FIXTURE(Csv, "a bad CSV row names its file, line and fault") {
  const auto start = header + "\"two\nlines\",1,1,\n\n";
  check_refused(start + "pen,many,1,\n", "5",
                "column count: expected a whole number that fits 32 bits but found \"many\"");
  for (const std::string count : {"", "1.5", "2147483648", "--1", "1 2"})
    check_refused(concat(start, "pen,", count, ",1,\n"), "5", "column count");
  for (const std::string price : {"1e999", "$5", "--1", "\"1,23.4\"", "1.2.3"})
    check_refused(concat(start, "pen,1,", price, ",\n"), "5", "column price");
  check_refused(start + "pen,1,1\n", "5", "expected 4 fields");
  check_refused(start + "pen,1,1,,more\n", "5", "but found 5");
  check_refused(start + "5\" nail,1,1,\n", "5", "stray quote");
  check_refused(start + "pen,1,1,\"cut off", "5", "not closed");
  check_refused("title\nitem_name,count,note\n", "2", "no column price");
  check_refused("pen,1,1,\n", "1", "expected a header");
}

TEST_CASE("skipped rows count once, despite retries and further actions") {
  Csv csv({{"spark.master", "local[2,2]"}});
  const auto skipped = csv.context.bad_rows();
  csv.root.write("in/a", header + "pen,x,1,\npen,1,1,\n\"a\"b,1,1,\nink,2,1,\n");
  csv.root.write("in/b", header + "pen,3,1,\nshort\n");
  const auto counts =
      csv.context.csv_file<Sale>(csv.root / "in", {.skip_bad_rows = skipped}).map([](const Sale& sale) {
        if (TaskContext::current().attempt() == 0) throw std::runtime_error("once more");
        return sale.count;
      });
  CHECK(counts.collect() == std::vector{1, 2, 3});
  CHECK(counts.count() == 3);
  CHECK(skipped.count() == 3);
  REQUIRE(skipped.examples().size() == 2);
  CHECK(skipped.examples()[1].starts_with(csv.root / "in/b, line 3: expected 4 fields"));
  // An open quote swallows rows, which would otherwise vanish as one bad row.
  csv.check_refused(header + "\"pen,1,1,\nink,1,1,\nink,1,1,\n", "2", "2 lines that follow",
                    {.skip_bad_rows = skipped});
}

TEST_CASE("a CSV row has the line limit") {
  const Csv csv({{"spark.iskra.files.maxLineLength", "30b"}});
  csv.check_refused(header + "\"" + std::string(40, '\n') + "\",1,1,\n", "2", "maxLineLength");
}

TEST_CASE_FIXTURE(Csv, "a CSV of one-line rows reads at every split size") {
  const auto text = "A title\n\n" + header + "a,1,1,\n\"b\",2,1,\n\"open,0,0,\nc,3,1,\n";
  for (int partitions = 1; partitions <= static_cast<int>(text.size());
       partitions += partitions < 20 ? 1 : 20) {
    const auto skipped = context.bad_rows();
    CHECK(read(text, {.one_line_rows = true, .min_partitions = partitions, .skip_bad_rows = skipped}) ==
          Sales{{"a", 1, 1}, {"b", 2, 1}, {"c", 3, 1}});
    CHECK(skipped.count() == 1);
  }
  check_refused(text, "6", "not closed", {.one_line_rows = true, .min_partitions = 9});
}

TEST_CASE_FIXTURE(Csv, "saved CSV has a header, and text that a spreadsheet will not calculate") {
  const Sales risky{
      {"=1+1", -1, -0.5, "@x"}, {"007", 0, 1e21, ""}, {"'-a", 0, 0, " +b"}, {"a;=b", 0, 0, "it's"}};
  context.parallelize(risky, 1).save_as_csv_file(root / "out");
  CHECK(root.read("out/part-00000.csv") == header +
                                               "\"'=1+1\",-1,-0.5,\"'@x\"\n"
                                               "\"007\",0,1e+21,\"\"\n"
                                               "\"''-a\",0,0,\"' +b\"\n"
                                               "\"a;=b\",0,0,it's\n");
  CHECK(context.csv_file<Sale>(root / "out").collect() == risky);
  context.parallelize(Sales{risky[0]}, 1)
      .save_as_csv_file(
          root / "plain",
          {.separator = '\t', .header = false, .guard_formulas = false, .byte_order_mark = true});
  CHECK(root.read("plain/part-00000.csv") == "\xEF\xBB\xBF=1+1\t-1\t-0.5\t@x\n");
}

TEST_CASE_FIXTURE(Csv, "any rows read back unchanged") {
  Random random(7);
  const auto text = [&] {
    constexpr std::string_view alphabet{"a1'\"=-,;|\t\r\n \0\xE9", 15};
    std::string made(random.below(5), ' ');
    for (char& letter : made) letter = alphabet[random.below(alphabet.size())];
    return random.chance(0.3) ? made.insert(0, random.below(70), 'x') : made;
  };
  Sales rows;
  for (int index = 0; index < 1500; ++index) {
    const double price = random.chance(0.5) ? static_cast<double>(random.below(99999)) / -1000
                                            : std::ldexp(random.uniform(), index - 750);
    rows.push_back({text(), static_cast<int>(random()), price,
                    random.chance(0.8) ? std::optional(text()) : std::nullopt});
  }
  for (const char separator : {',', ';', '\t', '|'}) {
    context.parallelize(rows, 2).save_as_csv_file(root / "out",
                                                  {.mode = SaveMode::replace, .separator = separator});
    CHECK(context.csv_file<Sale>(root / "out").collect() == rows);
  }
}

// A space after a closing quote sends a row to libcsv, so this compares that with the reader's own cutting.
TEST_CASE_FIXTURE(Csv, "a space after a first quoted cell changes neither a row nor whether it is bad") {
  using Cell = std::optional<std::string>;
  using Row = std::tuple<Cell, Cell, Cell>;
  Random random(11);
  const auto random_text = [&](const std::string& alphabet) {
    std::string text(random.below(8), ' ');
    for (char& letter : text) letter = alphabet[random.below(alphabet.size())];
    return text;
  };
  for (const char separator : {',', '\t'}) {
    for (const bool one_line_rows : {true, false}) {
      const std::string alphabet = std::string("aa\"\" \t,") + separator + separator;
      const auto quoted = [&] {
        std::string cell = "\"";
        for (const char letter : random_text(alphabet + "\r\n")) cell.append(letter == '"' ? 2 : 1, letter);
        return cell + '"';
      };
      std::string bare;
      std::string spaced;
      for (int row = 0; row < 6000; ++row) {
        const std::string first = '"' + std::string(random.below(140), 'x') + '"';
        std::string rest(1, separator);
        rest += one_line_rows ? random_text(alphabet) : quoted().append(1, separator).append(quoted());
        rest += random.chance(0.5) ? "\n" : "\r\n";
        (bare += first) += rest;
        ((spaced += first) += ' ') += rest;
      }
      const auto read_all = [&](const std::string& text) {
        const BadRows bad = context.bad_rows();
        const CsvOptions options{
            .separator = separator, .header = false, .one_line_rows = one_line_rows, .skip_bad_rows = bad};
        const auto rows = context.csv_file<Row>(root.write("in.csv", text), options).collect();
        CHECK(rows.size() > 500);
        return std::pair{rows, bad.count()};
      };
      CHECK((read_all(bare) == read_all(spaced)));
    }
  }
}

TEST_CASE_FIXTURE(Csv, "a whole number of any length reads, and not with any other byte among its digits") {
  std::string text;
  std::vector<std::int64_t> expected;
  std::int64_t spoiled = 0;
  for (std::size_t size = 1; size <= 12; ++size) {
    const std::string digits = std::string("908172635449").substr(0, size);
    text += concat(digits, "\n-", digits, "\n+", digits, '\n');
    expected.insert(expected.end(), {std::stoll(digits), -std::stoll(digits), std::stoll(digits)});
    for (std::size_t at = 0; at < size; ++at) {
      for (const char byte : {'/', ':', '?', 'a', '\x10', '\xB5', '\xCA', '\xFF'}) {
        (text += std::string(digits).replace(at, 1, 1, byte)) += '\n';
        ++spoiled;
      }
    }
  }
  const BadRows bad = context.bad_rows();
  const auto path = root.write("in.csv", text);
  CHECK(context.csv_file<std::int64_t>(path, {.header = false, .skip_bad_rows = bad}).collect() == expected);
  CHECK(bad.count() == spoiled);
}

TEST_CASE_FIXTURE(Csv, "tuples go by position or by given names, and a row without values is kept") {
  const std::vector<Numbers> rows{
      {-128, std::numeric_limits<std::uint64_t>::max(), 0.1F, true}, {}, {127, 0, -HUGE_VALF, false}};
  const auto numbers = context.parallelize(rows, 1);
  check_fails(ErrorKind::invalid_argument, {".columns"}, [&] { numbers.save_as_csv_file(root / "out"); });
  check_fails(ErrorKind::invalid_argument, {"a record has 4"},
              [&] { numbers.save_as_csv_file(root / "out", {.columns = {"a"}}); });
  check_fails(ErrorKind::invalid_argument, {"separate"},
              [&] { numbers.save_as_csv_file(root / "out", {.separator = '"'}); });
  numbers.save_as_csv_file(root / "out", {.compression = Compression::gzip, .header = false});
  CHECK(context.csv_file<Numbers>(root / "out/part-00000.csv.gz", {.header = false}).collect() == rows);
  check_fails(ErrorKind::invalid_argument, {"JSON Lines"},
              [&] { context.csv_file<std::vector<int>>(root / "out"); });
}

}  // namespace
}  // namespace iskra::test
