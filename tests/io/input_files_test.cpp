#include <iskra/io/input_files.hpp>

#include <sys/stat.h>
#include <unistd.h>

#include "io/checks.hpp"

namespace iskra::test {
namespace {

struct Disk {
  TemporaryDirectory root;
  std::shared_ptr<FileSystem> files = local_file_system();

  void make(const Strings& names) const {
    for (const auto& name : names) root.write(name, "text\n");
  }

  Strings inputs(const std::string& paths, bool recursive = false) const {
    Strings names;
    for (const auto& file : list_input_files(*files, paths, recursive))
      names.push_back(file.path.substr(root.path().size() + 1));
    return names;
  }

  std::vector<std::uint64_t> split_sizes(int min_partitions, std::uint64_t max_bytes = 1 << 25) const {
    std::vector<std::uint64_t> sizes;
    for (const auto& split :
         plan_splits(*files, list_input_files(*files, root.path(), false), min_partitions, max_bytes)) {
      sizes.push_back(split.end - split.start);
    }
    return sizes;
  }
};

using Sizes = std::vector<std::uint64_t>;

TEST_CASE_FIXTURE(Disk, "the local file system appends, reads at an offset, moves and removes") {
  files->create_directories(root / "a/b");
  CHECK_FALSE(files->create_directory(root / "a"));
  files->write_file(root / "a/b/x", "one");
  const auto reader = files->open(root / "a/b/x");
  files->open_to_append(root / "a/b/x")->append("two");
  std::string bytes(10, ' ');
  CHECK(reader->read_at(2, bytes) == 4);
  CHECK(bytes.starts_with("etwo"));
  files->rename(root / "a/b/x", root / "a/c");
  through({"touch", "--date=@1700000000.123999", root / "a/b", root / "a/c"}, "");
  CHECK(files->list(root / "a") == std::vector<FileStatus>{{root / "a/b", 0, true, 1'700'000'000'123},
                                                           {root / "a/c", 6, false, 1'700'000'000'123}});
  check_fails(ErrorKind::already_exists, {root / "a/c"}, [&] { files->create_directories(root / "a/c/d"); });
  check_fails(ErrorKind::not_found, {root / "none"}, [&] { files->open(root / "none"); });
  CHECK(files->remove(root / "a"));
  CHECK_FALSE(files->remove(root / "a"));
}

TEST_CASE_FIXTURE(Disk, "paths become absolute, and file URLs become paths") {
  CHECK(files->absolute("x/./y/") == files->absolute(".") + "/x/y");
  CHECK(files->absolute("file:///a b") == "/a b");
  CHECK(files->absolute("file:/a") == "/a");
  check_fails(ErrorKind::invalid_argument, {"ftp"}, [&] { files->absolute("ftp://host/a"); });
  check_fails(ErrorKind::invalid_argument, {"empty"}, [&] { files->absolute(""); });
}

TEST_CASE_FIXTURE(Disk, "globs and comma lists match as Hadoop's do") {
  make({"a1.txt", "a2.txt", "b1.txt", "c d.log", "é1.log", "star*", "_hidden.txt", ".dot.txt", "x/in/1",
        "y/in/2"});
  CHECK(inputs(root / "*.txt") == Strings{"a1.txt", "a2.txt", "b1.txt"});
  CHECK(inputs(root / "?1.*") == Strings{"a1.txt", "b1.txt", "é1.log"});
  CHECK(inputs(root / "[a-b]1.txt") == Strings{"a1.txt", "b1.txt"});
  CHECK(inputs(root / "[!a]1.txt") == Strings{"b1.txt"});
  CHECK(inputs(root / "{b1,a{1,2},a1,none}.txt") == Strings{"a1.txt", "a2.txt", "b1.txt"});
  CHECK(inputs(root / "star\\*") == Strings{"star*"});
  CHECK(inputs(root / "*/in") == Strings{"x/in/1", "y/in/2"});
  CHECK(inputs(root / "{x/in,y/in}/?") == Strings{"x/in/1", "y/in/2"});
  CHECK(inputs(root / "c d.log," + root / "a{1,2}.txt," + root / "a1.txt") ==
        Strings{"c d.log", "a1.txt", "a2.txt", "a1.txt"});
  CHECK(files->absolute("first,file:///second").ends_with("second"));
  CHECK(inputs("file://" + root / "a?.txt") == Strings{"a1.txt", "a2.txt"});
}

TEST_CASE_FIXTURE(Disk, "a file named outright is read, whatever its name") {
  for (const std::string name : {"a,b.txt", "12:30.txt", "_mine.txt", ".profile", "table[1].txt", "{x"}) {
    make({name});
    CHECK(inputs(root / name) == Strings{name});
  }
}

TEST_CASE_FIXTURE(Disk, "a path that matches nothing is an error that names it") {
  make({"a", "_only"});
  check_fails(ErrorKind::not_found, {root / "b", "does not exist"},
              [&] { inputs(root / "a," + root / "b"); });
  check_fails(ErrorKind::not_found, {root / "*.txt", "matches no file"}, [&] { inputs(root / "*.txt"); });
  check_fails(ErrorKind::not_found, {"matches no file"}, [&] { inputs(root / "_o*"); });
  check_fails(ErrorKind::invalid_argument, {"never closed"}, [&] { inputs(root / "{a,b"); });
  check_fails(ErrorKind::invalid_argument, {"empty item"}, [&] { inputs(root / "a,"); });
}

TEST_CASE_FIXTURE(Disk, "a directory is read one level deep, without hidden names") {
  make({"in/b", "in/a", "in/_SUCCESS", "in/.a.swp", "in/_logs/1"});
  CHECK(inputs(root / "in/") == Strings{"in/a", "in/b"});
  make({"in/deeper/c"});
  check_fails(ErrorKind::invalid_argument, {root / "in/deeper", "recursive"}, [&] { inputs(root / "in"); });
  CHECK(inputs(root / "in", true) == Strings{"in/a", "in/b", "in/deeper/c"});
}

TEST_CASE_FIXTURE(Disk, "what would read as too few lines is refused") {
  make({"unfinished/part-00000", "unfinished/_temporary/x", "links/a"});
  check_fails(ErrorKind::corrupt, {"did not finish"}, [&] { inputs(root / "unfinished"); });
  REQUIRE(::mkfifo((root / "pipe").c_str(), 0600) == 0);
  check_fails(ErrorKind::io, {root / "pipe", "is a pipe"}, [&] { inputs(root / "pipe"); });
  REQUIRE(::symlink("gone", (root / "links/b").c_str()) == 0);
  check_fails(ErrorKind::not_found, {root / "links/b"}, [&] { inputs(root / "links"); });
}

TEST_CASE_FIXTURE(Disk, "splits follow Hadoop's rule") {
  root.write("a", std::string(1000, 'x'));
  CHECK(split_sizes(1) == Sizes{1000});
  CHECK(split_sizes(3) == Sizes{333, 333, 334});
  CHECK(split_sizes(1, 480) == Sizes{480, 520});
  CHECK(split_sizes(1, 470) == Sizes{470, 470, 60});
  root.write("b-empty", "");
  root.write("c.gz", std::string(2000, 'x'));
  root.write("d-utf16", "\xFF\xFE" + std::string(998, 'x'));
  CHECK(split_sizes(8) == Sizes{500, 500, 2000, 1000});
}

}  // namespace
}  // namespace iskra::test
