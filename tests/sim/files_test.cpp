#include <doctest/doctest.h>

#include <iskra/sim/simulation.hpp>

#include <set>

#include "support/temporary_directory.hpp"

namespace iskra::test {
namespace {

using namespace std::chrono_literals;

/// Adds a node, and returns the files as its own code has them.
std::shared_ptr<FileSystem> add_node(Simulation& cluster, const std::string& name) {
  cluster.node(name, nullptr);
  return cluster.env(name).settings().files;
}

void write_synced(FileSystem& files, const std::string& path, std::string_view text) {
  const auto file = files.create(path);
  file->append(text);
  file->sync();
}

/// What one seeded call does, in words that do not depend on `root`.
std::string random_call(FileSystem& files, const std::string& root, Random random) {
  const auto path = [&] {
    std::string result = root;
    for (auto depth = 1 + random.below(2); depth > 0; --depth) result += concat("/", random.below(3));
    return result;
  };
  const std::string first = path();
  const std::string second = path();
  try {
    std::string result;
    switch (random.below(8)) {
      case 0:
        files.write_file(first, second.substr(root.size()));
        return "written";
      case 1:
        files.open_to_append(first)->append("+");
        return "appended";
      case 2:
        return files.create_directory(first) ? "made" : "taken";
      case 3:
        files.rename(first, second);
        return "moved";
      case 4:
        return files.status(first) && files.remove(first) ? "removed" : "absent";
      case 5:
        files.create_directories(first);
        return "made all";
      case 6:
        for (const FileStatus& entry : files.list(first)) {
          result += concat(entry.path.substr(root.size()), ":", entry.size, entry.is_directory ? "d " : " ");
        }
        return result;
      default:
        return files.read_file(first);
    }
  } catch (const Error& error) {
    return concat("error ", static_cast<int>(error.kind()));
  }
}

TEST_CASE("simulated files behave as real ones under random calls") {
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    const TemporaryDirectory directory;
    Simulation cluster;
    const auto simulated = add_node(cluster, "a");
    const std::string root = seed % 2 == 0 ? "/tmp/root" : "/root";
    simulated->create_directory(root);
    for (std::uint64_t call = 0; call < 200; ++call) {
      INFO("seed ", seed, ", call ", call);
      REQUIRE(random_call(*simulated, root, Random(seed, call)) ==
              random_call(*local_file_system(), directory.path(), Random(seed, call)));
    }
  }
}

TEST_CASE("local paths belong to a node, and all others are shared") {
  Simulation cluster;
  const auto a = add_node(cluster, "a");
  const auto b = add_node(cluster, "b");
  for (const char* path : {"relative", "/tmp/scratch", "/shared"}) a->write_file(path, "from a");
  CHECK(a->absolute("./relative") == "/local/relative");
  CHECK(cluster.files().absolute("file:///x") == "/x");
  CHECK_FALSE(b->status("relative"));
  CHECK_FALSE(b->status("/tmp/scratch"));
  CHECK(b->read_file("/shared") == "from a");
  CHECK(cluster.files().read_file("shared") == "from a");
  CHECK_THROWS_WITH(a->rename("relative", "/moved"), doctest::Contains("cross-device"));
}

TEST_CASE("a crash keeps the names and data that were synced") {
  Simulation cluster;
  const auto files = add_node(cluster, "a");
  files->create_directories("deep/down");
  write_synced(*files, "deep/down/kept", "kept");
  files->write_file("unsynced", "x");
  write_synced(*files, "state", "old");
  write_synced(*files, "state.new", "new");
  files->rename("state.new", "state");
  std::string state = "old";
  SUBCASE("a rename is lost without a sync of its directory") {}
  SUBCASE("and kept with one") {
    files->remove("unsynced");
    files->sync_directory(".");
    state = "new";
  }
  files->write_file("/closed", "closed");
  const auto open = files->create("/open");
  open->append("synced");
  open->sync();
  open->append(" and not");

  cluster.inject(fault::crash("a"));
  FileSystem& after = cluster.files("a");
  CHECK(after.read_file("deep/down/kept") == "kept");
  CHECK_FALSE(after.status("unsynced"));
  CHECK(after.read_file("state") == state);
  CHECK(after.read_file("/closed") == "closed");
  CHECK(after.read_file("/open") == "synced");
  CHECK_THROWS_AS(open->append("from beyond"), Error);
  CHECK_THROWS_AS(files->remove("/closed"), Error);
}

TEST_CASE("a torn write keeps a seeded part of what was not synced") {
  std::set<std::string> survivors;
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    Simulation cluster({.seed = seed, .torn_writes = true});
    const auto file = add_node(cluster, "a")->create("log");
    file->append("a");
    file->sync();
    file->append("bc");
    cluster.inject(fault::crash("a"));
    survivors.insert(cluster.files("a").read_file("log"));
  }
  CHECK(survivors == std::set<std::string>{"a", "ab", "abc"});
}

TEST_CASE("a real directory can be copied in") {
  const TemporaryDirectory directory;
  local_file_system()->write_file(directory.path() + "/b", "two\n");
  local_file_system()->write_file(directory.path() + "/a", "one\n");
  local_file_system()->write_file(directory.path() + "/_SUCCESS", "hidden");
  Simulation cluster;
  cluster.copy_in(directory.path(), "/data/in");
  CHECK(cluster.read_output("/data/in") == "one\ntwo\n");
  CHECK_THROWS_WITH(cluster.copy_in(directory.path() + "/missing", "/x"), doctest::Contains("missing"));
}

}  // namespace
}  // namespace iskra::test
