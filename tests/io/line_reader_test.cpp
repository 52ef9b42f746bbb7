#include <iskra/base/random.hpp>
#include <iskra/io/line_reader.hpp>

#include <algorithm>

#include "io/checks.hpp"

namespace iskra::test {
namespace {

using namespace std::string_literals;

Strings model_lines(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  Strings lines;
  while (!text.empty()) {
    const auto end = std::min(text.find_first_of("\r\n"), text.size());
    lines.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(text.size(), end + (text.substr(end).starts_with("\r\n") ? 2 : 1)));
  }
  return lines;
}

std::string random_text(Random& random, std::size_t size, std::string_view alphabet) {
  std::string text(size, ' ');
  for (char& letter : text) letter = alphabet[random.below(alphabet.size())];
  return text;
}

constexpr std::string_view prose = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ   \r\n";

struct Reading {
  TemporaryDirectory root;
  std::shared_ptr<FileSystem> files = local_file_system();
  std::size_t max_line_bytes = 1 << 20;

  std::vector<FileSplit> splits(const std::string& path, std::uint64_t split_bytes) const {
    return plan_splits(*files, list_input_files(*files, path, false), 1, split_bytes);
  }

  Strings lines(const std::string& path, std::uint64_t split_bytes = 1 << 25) const {
    Strings all;
    for (const auto& split : splits(path, split_bytes)) {
      LineReader reader(*files, split, max_line_bytes);
      for (auto batch = reader.next(); !batch.empty(); batch = reader.next())
        all.insert(all.end(), batch.begin(), batch.end());
      REQUIRE(reader.next().empty());
    }
    return all;
  }
};

TEST_CASE_FIXTURE(Reading, "every line end gives the same lines") {
  for (const char* text : {"a\n\nb\n", "a\r\n\r\nb\r\n", "a\r\rb\r", "a\n\nb", "\uFEFFa\n\rb"}) {
    CHECK(lines(root.write("in", text)) == Strings{"a", "", "b"});
  }
  CHECK(lines(root.write("in", "a\0b\ncaf\xE9\n\xEF\xBB\xBF"s)) ==
        Strings{"a\0b"s, "caf\xE9", "\xEF\xBB\xBF"});
  CHECK(lines(root.write("in", "")).empty());
  CHECK(lines(root.write("in", "\xEF\xBB\xBF")).empty());
}

TEST_CASE_FIXTURE(Reading, "every split size gives each line once") {
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    Random random(seed);
    const auto text =
        (seed % 3 == 0 ? "\xEF\xBB\xBF" : "") +
        (seed % 10 == 0 ? random_text(random, 200, prose) : random_text(random, random.below(40), "a\r\n"));
    const auto path = root.write("in", text);
    for (std::uint64_t size = 1; size <= text.size(); ++size) {
      INFO("seed ", seed, ", splits of ", size);
      REQUIRE(lines(path, size) == model_lines(text));
    }
  }
}

TEST_CASE_FIXTURE(Reading, "lines and their ends may straddle reads") {
  Random random(1);
  const auto text =
      random_text(random, 200'000, prose) + std::string(300'000, 'x') + "\r\n" + std::string(2000, '\n');
  const auto path = root.write("in", text);
  for (const std::uint64_t size : {70'001U, 131'072U, 1U << 20})
    CHECK(lines(path, size) == model_lines(text));
  for (std::size_t length = (128 << 10) - 2; length < (128 << 10) + 5; ++length) {
    const std::string line(length, 'x');
    CHECK(lines(root.write("in", line + "\r\ny")) == Strings{line, "y"});
  }
}

TEST_CASE_FIXTURE(Reading, "a line may be as long as the limit and no longer") {
  for (const std::size_t limit : {10U, 300'000U}) {
    max_line_bytes = limit;
    const std::string longest(limit, 'x');
    for (const std::string end : {"", "\n", "\r\n", "\r"}) {
      CHECK(lines(root.write("in", concat("a\n", longest, end))) == Strings{"a", longest});
      const auto path = root.write("in", concat("a\nb\nc\nd\nx", longest, end));
      for (const std::uint64_t size : {limit / 2, 2 * limit}) {
        check_fails(ErrorKind::limit, {path, "line 5", "maxLineLength"}, [&] { lines(path, size); });
      }
    }
  }
}

TEST_CASE_FIXTURE(Reading, "UTF-16 with its mark gives the same lines as UTF-8") {
  std::string text = "żółć\r\n";
  for (int line = 0; line < 9000; ++line) text += "😀é\r\n";
  const auto little = "\xFF\xFE" + through({"iconv", "-f", "UTF-8", "-t", "UTF-16LE"}, text);
  const auto big = "\xFE\xFF" + through({"iconv", "-f", "UTF-8", "-t", "UTF-16BE"}, text);
  CHECK(lines(root.write("little", little), 1000) == model_lines(text));
  CHECK(lines(root.write("big", big), 1000) == model_lines(text));
  CHECK(lines(root.write("little.bz2", through({"bzip2"}, little)), 10) == model_lines(text));
  check_fails(ErrorKind::corrupt, {"cut", "UTF-16"}, [&] { lines(root.write("cut", little.substr(0, 5))); });
}

TEST_CASE_FIXTURE(Reading, "compressed files are read whole, or fail") {
  Random random(2);
  const auto text = random_text(random, 150'000, prose) + "\n";
  for (const auto& kind :
       {Strings{"gzip", "a.gz", "A.GZ"}, {"bzip2", "a.bz2", "A.BZ2"}, {"zstd", "a.zst", "A.ZST"}}) {
    const auto& name = kind[1];
    INFO(name);
    const auto compress = [&](const std::string& input) { return through({kind[0], "-c"}, input); };
    const auto packed = compress(text);
    CHECK(lines(root.write(kind[2], packed)) == model_lines(text));
    CHECK(lines(root.write(name, compress("a\nb") + compress("") + compress("c\n"))) == Strings{"a", "bc"});
    CHECK(lines(root.write(name, compress(""))).empty());
    CHECK(lines(root.write(name, "")).empty());

    const auto check_refused = [&](const std::string& bytes) {
      check_fails(ErrorKind::corrupt, {root / name}, [&] { lines(root.write(name, bytes)); });
    };
    const auto small = compress("one\ntwo\n");
    for (std::size_t size = 1; size < small.size(); ++size) {
      check_refused(small.substr(0, size));
      check_refused(small + small.substr(0, size));
    }
    auto damaged = packed;
    damaged[damaged.size() / 2] ^= 1;
    check_refused(damaged);
    check_refused("plain text\n");
  }
}

TEST_CASE_FIXTURE(Reading,
                  "what is not gzip is refused as that, however short, and after a member by its place") {
  const auto member = through({"gzip", "-n"}, "one\n");
  const auto check_refused = [&](const std::string& bytes, const std::string& cause) {
    check_fails(ErrorKind::corrupt, {cause}, [&] { lines(root.write("a.gz", bytes)); });
  };
  for (const auto& other : {"\n"s, "hi\n"s, "\x1f\x9d"s, "a line of plain text\n"s, std::string(512, '\0')}) {
    check_refused(other, "a.gz: it is not gzip data");
    check_refused(member + other, concat("a.gz from byte ", member.size(), " on: it is not gzip data"));
  }
  check_refused(member.substr(0, 5), "a.gz: it is truncated");
  for (const char reserved : {'\x20', '\x40', '\x80'})
    check_refused(std::string(member).replace(3, 1, 1, reserved), "unknown header flags");
}

TEST_CASE_FIXTURE(Reading, "a gzip member with every optional field reads wherever a buffer ends in it") {
  const auto pack = [](const std::string& text) { return through({"gzip", "-n"}, text); };
  const auto plain = pack("last\n");
  std::string header = plain.substr(0, 10) + "\4\0BC\0\0name\0comment\0"s;
  header[3] = 0x1e;  // An extra field, a name, a comment, and two bytes of the header's own CRC-32.
  const auto packed_header = pack(header);
  const auto member = header + packed_header.substr(packed_header.size() - 8, 2) + plain.substr(10);

  const auto first = pack("first\n");
  for (std::size_t cut = 0; cut <= member.size(); ++cut) {
    CAPTURE(cut);
    // A long name makes the first member end `cut` bytes before the 64 KiB that are read at a time.
    auto padded = first;
    padded[3] = 0x08;
    padded.insert(10, std::string((64 << 10) - cut - first.size() - 1, 'n') + '\0');
    CHECK(lines(root.write("a.gz", (padded += member) += first)) == Strings{"first", "last", "first"});
  }
}

TEST_CASE_FIXTURE(Reading, "a bzip2 file splits at its blocks") {
  Random random(3);
  const auto text = random_text(random, 320'000, "ab\r\n");
  const auto packed = through({"bzip2", "-1"}, text);
  const auto path = root.write("in.bz2", packed);
  const auto halves = splits(path, packed.size() / 2);
  REQUIRE(halves.size() == 2);
  CHECK_FALSE(LineReader(*files, halves[1], max_line_bytes).next().empty());
  for (const auto parts : {2U, 7U}) CHECK(lines(path, packed.size() / parts) == model_lines(text));

  auto damaged = packed;
  damaged[damaged.size() * 3 / 4] ^= 1;
  check_fails(ErrorKind::corrupt, {path}, [&] { lines(root.write("in.bz2", damaged), packed.size() / 7); });
}

TEST_CASE_FIXTURE(Reading, "a bzip2 file of many streams reads at every split size, and not if it is cut") {
  std::string text;
  std::string packed;
  std::vector<std::size_t> stream_ends;
  for (const std::string piece : {"\uFEFFone\ntw", "o\r", "", "\nthree\n", "four"}) {
    text += piece;
    packed += through({"bzip2"}, piece);
    stream_ends.push_back(packed.size());
  }
  const auto path = root.write("in.bz2", packed);
  for (std::uint64_t size = 1; size <= packed.size(); ++size) REQUIRE(lines(path, size) == model_lines(text));
  for (std::size_t size = 1; size < packed.size(); ++size) {
    if (std::ranges::count(stream_ends, size) > 0) continue;
    check_fails(ErrorKind::corrupt, {path}, [&] { lines(root.write("in.bz2", packed.substr(0, size)), 30); });
  }
}

TEST_CASE_FIXTURE(Reading, "a file is read as it was listed") {
  const auto split = splits(root.write("in", "one\ntwo"), 100).at(0);
  root.write("in", "one\ntwo more\nthree\n");
  LineReader reader(*files, split, max_line_bytes);
  CHECK(reader.next().back() == "one");
  CHECK(reader.next().back() == "two");
  CHECK(reader.next().empty());
  root.write("in", "one\n");
  check_fails(ErrorKind::corrupt, {split.path}, [&] { LineReader(*files, split, max_line_bytes).next(); });
}

}  // namespace
}  // namespace iskra::test
