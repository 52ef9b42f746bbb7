#include <map>
#include <optional>
#include <variant>

#include "io/local_context.hpp"

namespace iskra::test {
namespace {

struct Place {
  std::string name;
  std::pair<double, float> position;
  std::optional<int> height;
  std::vector<std::pair<char, bool>> marks;
  std::variant<int, std::string> code;
};

TEST_CASE_FIXTURE(LocalContext, "a piped program's lines end as a file's do") {
  const auto lines = context.text_file(root.write("in", "x"));
  CHECK(lines.pipe({.argv = {"printf", "a\\rb\\r\\n\\nc\\r"}}).collect() == Strings{"a", "b", "", "c"});
}

TEST_CASE_FIXTURE(LocalContext, "text_file gives the same lines for any number of partitions") {
  const auto path = root.write("in.txt",
                               "\xEF\xBB\xBF"
                               "one\r\n\r\ntwo\rthree\nfour");
  CHECK(context.text_file(path).num_partitions() == 2);
  for (int partitions = 1; partitions <= 26; ++partitions) {
    CHECK(context.text_file(path, partitions).collect() == Strings{"one", "", "two", "three", "four"});
  }
  check_fails(ErrorKind::invalid_argument, {"min_partitions"}, [&] { context.text_file(path, 0); });
  check_fails(ErrorKind::not_found, {root / "none"}, [&] { context.text_file(root / "none"); });
}

TEST_CASE_FIXTURE(LocalContext, "empty inputs have no partitions, and save as finished output") {
  root.write("in/empty", "");
  const auto lines = context.text_file(root / "in");
  CHECK(lines.num_partitions() == 0);
  CHECK(lines.count() == 0);
  lines.save_as_text_file(root / "deep/out");
  CHECK(root.entries("deep/out") == Strings{"_SUCCESS"});
  CHECK(context.text_file(root / "deep/out").count() == 0);
}

TEST_CASE_FIXTURE(LocalContext,
                  "many small files are a partition each as lines, and share partitions whole") {
  std::vector<std::pair<std::string, std::string>> files;
  for (int index = 100; index < 400; ++index) {
    const auto content = concat("a\r\n", index);
    files.emplace_back(root.write(concat("in/", index), content), content);
  }
  CHECK(context.text_file(root / "in").num_partitions() == 300);
  CHECK(context.text_file(root / "in").count() == 600);
  const auto whole = context.whole_text_files(root / "in", 3);
  CHECK(whole.num_partitions() == 3);
  CHECK(whole.collect() == files);
}

TEST_CASE_FIXTURE(LocalContext, "whole_text_files keeps empty files, and decodes as text_file does") {
  const std::string long_text(100'000, 'x');
  const auto empty = root.write("a", "");
  const auto packed = root.write("b.gz", through({"gzip"}, "\xEF\xBB\xBF" + long_text));
  const auto wide = root.write("c", std::string("\xFF\xFEh\0i\0", 6));
  CHECK(context.whole_text_files(root.path()).collect() ==
        std::vector<std::pair<std::string, std::string>>{{empty, ""}, {packed, long_text}, {wide, "hi"}});
}

TEST_CASE("the settings for input take effect") {
  const LocalContext local({{"spark.iskra.files.maxLineLength", "8b"},
                            {"spark.hadoop.fs.local.block.size", "4b"},
                            {"spark.hadoop.mapreduce.input.fileinputformat.input.dir.recursive", "true"}});
  const auto path = local.root.write("in/deep/a", "12345678\n123456789\n");
  const auto lines = local.context.text_file(local.root / "in");
  CHECK(lines.num_partitions() == 5);
  check_fails(ErrorKind::job_failed, {path, "line 2", "maxLineLength"}, [&] { lines.count(); });
  check_fails(ErrorKind::job_failed, {path, "maxLineLength"},
              [&] { local.context.whole_text_files(path).count(); });
}

TEST_CASE_FIXTURE(LocalContext, "saved text has a part for each partition and a tab between fields") {
  const std::vector<Place> places{{"a b", {0.1, 2.5F}, 7, {{'x', true}, {'y', false}}, 1},
                                  {"", {-1e100, 0.F}, {}, {}, "z"}};
  context.parallelize(places, 3).save_as_text_file(root / "out");
  CHECK(root.entries("out") == Strings{".part-00000.crc", ".part-00001.crc", ".part-00002.crc", "_SUCCESS",
                                       "part-00000", "part-00001", "part-00002"});
  CHECK(root.read("out/part-00000").empty());
  CHECK(root.read("out/part-00001") == "a b\t0.1\t2.5\t7\t[(x, true), (y, false)]\t1\n");
  CHECK(root.read("out/part-00002") == "\t-1e+100\t0\t\t[]\tz\n");
}

TEST_CASE_FIXTURE(LocalContext, "compressed output is what the usual tools read, and reads back") {
  Strings lines;
  std::string text;
  for (Random random(5); text.size() < 200'000;) text += lines.emplace_back(concat(random())) + "\n";
  const auto source = context.text_file(root.write("in", text), 1);
  const std::map<Compression, Strings> tools{{Compression::gzip, {"gzip", ".gz"}},
                                             {Compression::bzip2, {"bzip2", ".bz2"}},
                                             {Compression::zstd, {"zstd", ".zst"}}};
  for (const auto& [compression, tool] : tools) {
    source.save_as_text_file(root / tool[0], {.compression = compression});
    CHECK(through({tool[0], "-dc"}, root.read(tool[0] + "/part-00000" + tool[1])) == text);
    CHECK(context.text_file(root / tool[0]).collect() == lines);
    context.parallelize(Strings{}, 1).save_as_text_file(root / "empty", {SaveMode::replace, compression});
    CHECK(through({tool[0], "-dc"}, root.read("empty/part-00000" + tool[1])).empty());
  }
}

TEST_CASE_FIXTURE(LocalContext, "checksum files are Hadoop's, and catch a part that was cut or changed") {
  context.parallelize(Strings{std::string(511, 'a'), "12345678"}, 1).save_as_text_file(root / "out");
  // gzip ends with the CRC-32 of its content and the length, both little-endian.
  const auto crc_of = [](const std::string& bytes) {
    const auto packed = through({"gzip"}, bytes);
    return std::string(packed.rbegin() + 4, packed.rbegin() + 8);
  };
  const auto saved = root.read("out/part-00000");
  CHECK(root.read("out/.part-00000.crc") ==
        std::string("crc\0\0\0\2\0", 8) + crc_of(saved.substr(0, 512)) + crc_of(saved.substr(512)));

  const auto count = [&] { return context.text_file(root / "out", 1).count(); };
  CHECK(context.text_file(root / "out", 5).count() == 2);
  for (const auto& damaged : {saved.substr(0, 512), saved.substr(0, 515), "b" + saved.substr(1)}) {
    const auto path = root.write("out/part-00000", damaged);
    check_fails(ErrorKind::job_failed, {path, ".part-00000.crc"}, count);
  }
  check_fails(ErrorKind::corrupt, {root.write("out/part-00000", "")}, count);
}

TEST_CASE_FIXTURE(LocalContext,
                  "a changed byte is placed in its chunk, wherever the splits and reads begin") {
  context.parallelize(Strings(3000, std::string(99, 'a')), 1).save_as_text_file(root / "out");
  const auto saved = root.read("out/part-00000");
  for (const int splits : {1, 7}) {
    const auto lines = context.text_file(root / "out", splits);
    CHECK(lines.count() == 3000);
    for (const std::size_t at : {0U, 511U, 512U, 42'857U, 131'071U, 131'080U, 299'998U}) {
      root.write("out/part-00000", std::string(saved).replace(at, 1, 1, 'b'));
      check_fails(ErrorKind::job_failed, {concat("near byte ", at / 512 * 512, ".")}, [&] { lines.count(); });
    }
    root.write("out/part-00000", saved);
  }
}

TEST_CASE_FIXTURE(LocalContext, "exists, list and remove") {
  const auto file = root.write("a/_b", "123");
  CHECK(context.exists("file://" + file));
  CHECK_FALSE(context.exists(root / "*"));
  CHECK(context.list(root / "a") == std::vector{local_file_system()->status(file).value_or(FileStatus{})});
  check_fails(ErrorKind::not_found, {root / "b"}, [&] { context.list(root / "b"); });
  check_fails(ErrorKind::invalid_argument, {"working directory"}, [&] { context.remove(root / "a/.."); });
  CHECK(context.remove(root / "a"));
  CHECK_FALSE(context.remove(root / "a"));
  CHECK(root.entries().empty());
}

}  // namespace
}  // namespace iskra::test
