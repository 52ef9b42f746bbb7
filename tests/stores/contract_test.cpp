#include <iskra/io/input_files.hpp>
#include <iskra/io/line_reader.hpp>

#include <algorithm>
#include <chrono>

#include "stores/stores.hpp"

namespace iskra::test {
namespace {

std::string piece_of(const ReadableFile& file, std::uint64_t offset, std::size_t size) {
  std::string bytes(size, '\0');
  bytes.resize(file.read_at(offset, bytes));
  return bytes;
}

TEST_SUITE_BEGIN("every store");

TEST_CASE("a file reads back, has a size and a time, and can be replaced and removed") {
  on_each_store([](Store& store) {
    FileSystem& files = *store.files;
    const auto path = store.write("file", "first");
    const auto status = files.status(path).value_or(FileStatus{});
    CHECK(status.path == path);
    CHECK(status.size == 5);
    CHECK_FALSE(status.is_directory);
    const auto now = std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds(1);
    CHECK(std::abs(now - status.modified_ms) < 600'000);
    CHECK(files.list(store.root) == std::vector{status});
    files.write_file(path, "");
    CHECK(files.read_file(path).empty());
    CHECK_FALSE(files.status(path).value_or(FileStatus{.is_directory = true}).is_directory);
    CHECK(files.remove(path));
    CHECK_FALSE(files.remove(path));
    CHECK_FALSE(files.status(path));
    check_fails(ErrorKind::not_found, {path}, [&] { files.open(path); });
    check_fails(ErrorKind::not_found, {path}, [&] { files.list(path); });
  });
}

TEST_CASE("a long file is written in pieces and read at any offset") {
  const auto content = patterned(11 << 20);
  on_each_store([&](Store& store) {
    const auto writer = store.files->create(store / "long");
    for (std::size_t at = 0; at < content.size(); at += 300'001) writer->append(content.substr(at, 300'001));
    writer->sync();
    writer->close();
    CHECK((store.files->read_file(store / "long") == content));
    const auto file = store.files->open(store / "long");
    for (const std::size_t offset :
         {0U, 100U, 50U, 9'000U, (5U << 20) - 10, 1U << 20, (11U << 20) - 7, 11U << 20}) {
      CHECK(piece_of(*file, offset, 40) == content.substr(offset, 40));
    }
  });
}

TEST_CASE("a directory is claimed once, lists in order over many pages, and goes with all it holds") {
  on_each_store([](Store& store) {
    FileSystem& files = *store.files;
    CHECK(files.create_directory(store / "d"));
    CHECK_FALSE(files.create_directory(store / "d"));
    CHECK(files.list(store / "d").empty());
    for (const char* name : {"d/b", "d/a-1", "d/a/x", "d/a/y/z", "d/a.1", "d/a0", "d/C", "d/_e", "d-next"})
      store.write(name, "1");
    CHECK(store.names("d") == Strings{"C", "_e", "a", "a-1", "a.1", "a0", "b"});
    CHECK(files.list(store / "d").at(2).is_directory);
    CHECK_FALSE(files.create_directory(store / "d/b"));
    CHECK_FALSE(files.status(store / "d/b/below"));
    check_fails(ErrorKind::not_found, {"d/b"}, [&] { files.list(store / "d/b"); });
    CHECK(files.remove(store / "d"));
    CHECK_FALSE(files.status(store / "d"));
    CHECK(store.names() == Strings{"d-next"});
  });
}

TEST_CASE("names are taken as they stand") {
  Strings names{"a b",   "a+b", "a%20b", "a%b",   "a&b=c", "a?b",    "a#b",    "a;b",
                "a'b\"", "<a>", "a,b",   "a*[b]", "{a}",   "~!$@()", "żółć 火"};
  std::ranges::sort(names);
  on_each_store([&](Store& store) {
    for (const auto& name : names) {
      store.files->rename(store.write("odd +%/" + name + ".draft", name), store / ("odd +%/" + name));
    }
    CHECK(store.names("odd +%") == names);
    for (const auto& name : names) {
      const auto found = match_paths(*store.files, store / ("odd +%/" + name));
      REQUIRE(found.size() == 1);
      CHECK(store.files->read_file(found[0].path) == name);
    }
    store.files->remove(store / "odd +%");
    CHECK(store.names().empty());
  });
}

TEST_CASE("a renamed file replaces a file, and a missing one is an error") {
  on_each_store([](Store& store) {
    store.files->rename(store.write("new", "new"), store.write("old", "old"));
    store.files->rename(store / "old", store / "old");
    CHECK(store.names() == Strings{"old"});
    check_fails(ErrorKind::not_found, {store / "new"},
                [&] { store.files->rename(store / "new", store / "old"); });
    CHECK(store.files->read_file(store / "old") == "new");
  });
}

TEST_CASE("directories move, files grow and parents must exist, but on an object store") {
  on_each_store([](Store& store) {
    FileSystem& files = *store.files;
    store.write("a/file", "1");
    store.write("full/file", "");
    if (store.has_objects()) {
      check_fails(ErrorKind::io, {"cannot move a directory"},
                  [&] { files.rename(store / "a", store / "b"); });
      check_fails(ErrorKind::io, {"whole objects"}, [&] { files.open_to_append(store / "a/file"); });
      return;
    }
    check_fails(ErrorKind::already_exists, {"full"}, [&] { files.rename(store / "a", store / "full"); });
    files.rename(store / "a", store / "b");
    const auto file = files.open_to_append(store / "b/file");
    file->append("2");
    file->sync();
    CHECK(files.read_file(store / "b/file") == "12");
    file->append("3");
    file->close();
    CHECK(files.read_file(store / "b/file") == "123");

    check_fails(ErrorKind::not_found, {"a/file"}, [&] { files.create(store / "a/file"); });
    check_fails(ErrorKind::not_found, {"a/d"}, [&] { files.create_directory(store / "a/d"); });
    check_fails(ErrorKind::not_found, {"a/file"}, [&] { files.rename(store / "b/file", store / "a/file"); });
    check_fails(ErrorKind::not_found, {store / "a"}, [&] { files.sync_directory(store / "a"); });

    // A writer that is late must not bring its directory back.
    const auto late = files.create(store / "b/late");
    files.remove(store / "b");
    late->append("late");
    if (store.is_hdfs()) check_fails(ErrorKind::not_found, {"b/late"}, [&] { late->close(); });
    CHECK(store.names() == Strings{"full"});
  });
}

TEST_CASE("a file that was replaced after it had been listed is not read in its place") {
  on_each_store([](Store& store) {
    if (!store.files->is_remote(store.root)) return;
    const auto listed = match_paths(*store.files, store.write("file", "old\n")).at(0);
    store.write("file", "new\n");
    check_fails(ErrorKind::corrupt, {listed.path, "replaced"},
                [&] { LineReader(*store.files, FileSplit::whole(listed), 100).next(); });
  });
}

TEST_CASE("a download URL needs no other credential") {
  on_each_store([](Store& store) {
    const auto url = store.files->download_url(store.write("a b+c", "content"), std::chrono::days(30));
    REQUIRE(url.empty() == !store.files->is_remote(store.root));
    if (!url.empty())
      CHECK(through({"curl", "--silent", "--show-error", "--fail", "--location", url}, "") == "content");
  });
}

TEST_CASE("splits follow HDFS's blocks and name their hosts") {
  on_each_store([](Store& store) {
    const auto inputs = match_paths(*store.files, store.write("file", patterned(3 << 20)));
    const auto splits = plan_splits(*store.files, inputs, 1, 32 << 20);
    const auto hosts = hosts_of(*store.files, splits);
    CHECK(splits.size() == (store.is_hdfs() ? 3 : 1));
    REQUIRE(hosts.size() == (store.is_hdfs() ? 3 : 0));
    for (const auto& of_split : hosts) CHECK_FALSE(of_split.empty());
    if (!store.is_hdfs() || store.server == nullptr) return;
    CHECK(hosts == std::vector<Strings>{{"node-a"}, {"node-b"}, {"node-a"}});
    const std::vector straddling{FileSplit::of(inputs[0], 1'000'000, 2'000'000),
                                 FileSplit::of(inputs[0], 600'000, 1'600'000)};
    CHECK(hosts_of(*store.files, straddling) == std::vector<Strings>{{"node-b"}, {"node-b", "node-a"}});
  });
}

TEST_SUITE_END();

}  // namespace
}  // namespace iskra::test
