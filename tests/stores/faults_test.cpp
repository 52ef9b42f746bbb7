#include <iskra/actors/node.hpp>
#include <iskra/io/input_files.hpp>
#include <iskra/io/line_reader.hpp>

#include <algorithm>

#include "actor_jobs/snapshots.hpp"
#include "io/object_store.hpp"
#include "io/s3/limits.hpp"
#include "io/s3/uploads.hpp"
#include "io/stores.hpp"
#include "stores/saving.hpp"

namespace iskra::test {
namespace {

std::string s3_error(int status, std::string_view code, int times = 1) {
  return concat(R"("status": )", status, R"(, "times": )", times, R"(, "body": "<Error><Code>)", code,
                R"(</Code></Error>")");
}

std::string hdfs_error(std::string_view exception, int times = 1) {
  return concat(R"("status": 403, "times": )", times,
                R"(, "body": "{\"RemoteException\": {\"exception\": \")", exception,
                R"(\", \"message\": \"the cause\\n\\tat a.Stack\"}}")");
}

std::size_t count_lines(FileSystem& files, const FileSplit& split) {
  LineReader reader(files, split, 1000);
  std::size_t count = 0;
  for (auto lines = reader.next(); !lines.empty(); lines = reader.next()) count += lines.size();
  return count;
}

TEST_CASE("a split takes one request, a listing none for its files, and a broken read goes on") {
  const auto content = patterned(4 << 20);
  for (const std::string kind : {"hdfs", "s3"}) {
    INFO(kind);
    const Store store(kind, {{"spark.hadoop.dfs.blocksize", "128m"}});
    const std::string read = kind == "s3" ? "GET /data/" : "&datanode";
    for (const char* name : {"small/a", "small/b", "small/empty"})
      store.write(name, name[6] == 'e' ? "" : "1");
    const auto file = match_paths(*store.files, store.write("long", content)).at(0);
    store.server->reset();
    CHECK(plan_splits(*store.files, list_input_files(*store.files, store / "small", false), 1, 1 << 20)
              .size() == 2);
    CHECK(store.server->take_requests("small/").empty());
    CHECK(count_lines(*store.files, FileSplit::of(file, 1 << 20, 3 << 20)) > 30'000);
    CHECK(store.server->take_requests(read).size() == 1);

    const auto packed =
        match_paths(*store.files, store.write("long.bz2", through({"bzip2", "-1"}, content))).at(0);
    store.server->reset();
    CHECK(count_lines(*store.files, FileSplit::of(packed, 1000, packed.size)) > 60'000);
    CHECK(store.server->take_requests(read).size() == 1);

    store.server->add_fault(read, R"("cut": 1000000, "times": 3)");
    CHECK((store.files->read_file(file.path) == content));
    CHECK(store.server->take_requests(read).size() == 4);
    store.server->add_fault(read, R"("cut": 0, "times": 99)");
    check_fails(ErrorKind::unreachable, {file.path, "broke off"}, [&] { store.files->read_file(file.path); });
  }
}

TEST_CASE("a store that does not answer is an error with the path and the address") {
  const BareEnvironment environment;
  const auto gone = Double("echo").address();
  const auto files = detail::make_file_system({{"spark.iskra.store.attempts", "1"},
                                               {"spark.hadoop.fs.s3a.endpoint", "http://" + gone},
                                               {"spark.hadoop.fs.s3a.access.key", "a"},
                                               {"spark.hadoop.fs.s3a.secret.key", "b"}});
  for (const auto& path : Strings{"webhdfs://" + gone + "/x", "s3://data/x"}) {
    check_fails(ErrorKind::unreachable, {path, "http://" + gone}, [&] { files->status(path); });
  }
}

TEST_CASE("a save ends whole whichever answer is lost") {
  for (const std::string kind : {"hdfs", "s3"}) {
    Store store(kind);
    ManualSave saves(store);
    const auto* const change = "^(PUT|POST|DELETE)";
    for (int skipped = 0, changes = 1; skipped < changes; ++skipped) {
      INFO(kind, ", change ", skipped);
      store.files->remove(store / "out");
      store.server->reset();
      store.server->add_fault(change, concat(R"("drop": "after", "skip": )", skipped));
      saves.save(SaveMode::create, 1, "part");
      changes =
          static_cast<int>(std::ranges::count_if(store.server->take_requests(), [](const std::string& line) {
            return !line.starts_with("GET") && !line.starts_with("HEAD");
          }));
      store.server->reset();
      CHECK(saves.output() == Strings{"_SUCCESS", "part0"});
      CHECK(store.names() == Strings{"out"});
      CHECK(store.uploads() == 0);
    }
  }
}

TEST_CASE("wherever S3 fails for good during a replacement, the next save finds the old output or the new") {
  Store store("s3", {{"spark.hadoop.fs.s3a.paging.maximum", "1000"}});
  ManualSave saves(store);
  const Strings old_output{"_SUCCESS", "old0", "old1", "old2"};
  const Strings new_output{"_SUCCESS", "new0", "new1"};
  int rolled_forward = 0;
  bool has_failed = true;
  for (int skipped = 0; has_failed; ++skipped) {
    INFO("from change ", skipped);
    saves.save(SaveMode::replace, 3, "old");
    store.server->add_fault("^(PUT|POST|DELETE)",
                            concat(s3_error(403, "AccessDenied", 999), R"(, "skip": )", skipped));
    try {
      saves.save(SaveMode::replace, 2, "new");
      has_failed = false;
    } catch (const Error&) {
      has_failed = true;
    }
    store.server->reset();
    auto seen = saves.output();
    std::erase(seen, "_temporary");
    const bool is_whole = seen == old_output || seen == new_output;
    if (!is_whole) {
      ++rolled_forward;
      check_fails(ErrorKind::corrupt, {"did not finish"},
                  [&] { list_input_files(*store.files, store / "out", false); });
    }
    { const detail::OutputCommitter abandoned(*store.files, saves.plan(SaveMode::replace, 1)); }
    CHECK((saves.output() == new_output || (is_whole && saves.output() == old_output)));
    CHECK(store.uploads() == 0);
  }
  CHECK(rolled_forward > 0);
}

TEST_CASE("whole output outlasts the lost uploads of a replacement that had not begun to publish") {
  Store store("s3");
  ManualSave saves(store);
  saves.save(SaveMode::create, 2, "old");
  store.server->add_fault("DELETE.*out/_SUCCESS$", s3_error(403, "AccessDenied"));
  check_fails(ErrorKind::refused, {"_SUCCESS"}, [&] { saves.save(SaveMode::replace, 2, "new"); });
  // As a lifecycle rule does.
  detail::ObjectStore& objects = *store.files->object_store(store.root);
  objects.discard(objects.uploads_to(store / "out/part-00001"));
  { const detail::OutputCommitter abandoned(*store.files, saves.plan(SaveMode::replace, 1)); }
  CHECK(saves.output() == Strings{"_SUCCESS", "old0", "old1"});
  CHECK(store.uploads() == 0);
}

TEST_CASE("a removal finds uploads that no object leads to, and no neighbour's") {
  const Store store("s3");
  for (const char* name : {"out/part-00000", "out", "outer"}) {
    store.files->object_store(store.root)->begin_upload(store / name)->keep();
  }
  CHECK_FALSE(store.files->remove(store / "out"));
  CHECK(store.uploads() == 1);
}

TEST_CASE("a snapshot whose start is answered late leaves no upload") {
  const Store store("s3");
  const auto node = make_threaded_node("snapshots");
  const auto snapshots = std::make_shared<actor_jobs::SnapshotStore>(
      store.files, node->isolated_loop("files"),
      actor_jobs::claim_state(*store.files, store.root, {"Bank", 0}, 0));
  store.server->add_fault("POST.*uploads", R"("drop": "after")");
  snapshots->save("key", {.type_name = "saved"}).get();
  CHECK(snapshots->load("key").get().has_value());
  CHECK(store.uploads() == 0);
}

TEST_CASE("a server that lists uploads only by their key takes saves, and refuses actors' state") {
  const Double server("s3", {"--uploads-by-key"});
  Store store("s3", {{"spark.hadoop.fs.s3a.endpoint", server.url()}});
  const auto pending = [&] { return store.files->object_store(store.root)->uploads("s3a://data/").size(); };
  ManualSave saves(store);
  {
    const detail::OutputCommitter failed(*store.files, saves.plan(SaveMode::resume, 2, "part"));
    saves.attempt(failed.staging(), 1, "kept")->commit();
    saves.attempt(failed.staging(), 1, "kept")->commit();
  }
  CHECK(pending() == 1);
  saves.save(SaveMode::resume, 2, "part");
  CHECK(saves.output() == Strings{"_SUCCESS", "part0", "kept"});
  check_fails(ErrorKind::refused, {"does not list"}, [&] {
    actor_jobs::claim_state(*store.files, store.root, {"Bank", 0}, 0);
  });
  CHECK(pending() == 0);
}

TEST_CASE("S3's passing failures are retried, also those that follow a status 200") {
  Store store("s3");
  ManualSave saves(store);
  store.server->add_fault("PUT.*partNumber", s3_error(503, "SlowDown", 3));
  store.server->add_fault("POST.*uploadId", s3_error(200, "InternalError"));
  store.server->add_fault("POST.*uploadId", R"("status": 200, "body": "  ")");
  store.server->add_fault("PUT.*_SUCCESS", s3_error(400, "RequestTimeout"));
  saves.save(SaveMode::create, 2, "part");
  CHECK(saves.output() == Strings{"_SUCCESS", "part0", "part1"});

  const auto key = concat(file_name(store.root), "/out/part-00000");
  store.server->add_fault("POST.*delete", concat(R"("status": 200, "body": "<DeleteResult><Error><Key>)", key,
                                                 R"(</Key></Error></DeleteResult>")"));
  store.server->add_fault("DELETE.*part-00000", s3_error(403, "AccessDenied"));
  check_fails(ErrorKind::refused, {key, "AccessDenied"}, [&] { store.files->remove(store / "out"); });
  store.files->remove(store / "out");

  store.server->add_fault("POST.*part-00001.*uploadId", s3_error(200, "InvalidPart"));
  check_fails(ErrorKind::io, {"part-00001", "InvalidPart"}, [&] { saves.save(SaveMode::create, 3, "part"); });
  CHECK(store.names().empty());
  CHECK(store.uploads() == 0);

  store.server->add_fault("GET", s3_error(503, "SlowDown", 99));
  check_fails(ErrorKind::io, {store.root, "SlowDown"}, [&] { store.names(); });
}

TEST_CASE("a long object that is dropped, or whose start is answered late, leaves no upload") {
  const Store store("s3");
  const std::string content(6 << 20, 'x');
  store.server->add_fault("POST.*uploads", R"("drop": "after")");
  store.files->create(store / "dropped")->append(content);
  store.server->add_fault("POST.*uploads", R"("drop": "after")");
  store.write("kept", content);
  CHECK(store.names() == Strings{"kept"});
  CHECK(store.uploads() == 0);
}

TEST_CASE("S3's limits hold: parts, keys in one removal, and the length of a key") {
  namespace s3 = detail::s3;
  std::uint64_t total = 0;
  for (std::size_t part = 0; part < s3::max_parts; ++part) total += s3::part_bytes(8 << 20, part);
  CHECK(total > std::uint64_t{5} << 40);
  CHECK(s3::part_bytes(s3::max_part_bytes, s3::max_parts - 1) == s3::max_part_bytes);

  const Store store("s3");
  Strings paths{store.write("line\nbreak", "1"), store.write("a//b", "1")};
  CHECK(list_input_files(*store.files, store.root, true).size() == 2);
  for (int index = 0; index < 1500; ++index) paths.push_back(store / std::to_string(index));
  store.files->object_store(store.root)->remove_files(paths);
  CHECK(store.server->take_requests("?delete").size() == 2);
  CHECK(store.names() == Strings{"a"});
  CHECK_FALSE(store.files->status(store / std::string(1024, 'k')));
  check_fails(ErrorKind::not_found, {"NoSuchBucket"}, [&] { store.files->status("s3://other/x"); });
}

TEST_CASE("HDFS's refusals keep their cause, and those that pass are retried") {
  const Store store("hdfs");
  const auto path = store.write("file", "content");
  for (const char* exception : {"StandbyException", "RetriableException", "SafeModeException"}) {
    store.server->add_fault("GETFILESTATUS", hdfs_error(exception, 3));
    CHECK(store.files->status(path));
  }
  store.server->add_fault("GETFILESTATUS", hdfs_error("AccessControlException"));
  check_fails(ErrorKind::refused, {path + ": the cause (AccessControlException)"},
              [&] { store.files->status(path); });
  store.server->add_fault("GETFILESTATUS", R"("status": 404, "body": "<html>")");
  check_fails(ErrorKind::io, {"not as WebHDFS"}, [&] { store.files->status(path); });

  store.server->reset();
  store.server->add_fault("OPEN.*datanode$", R"("drop": "before", "times": 2)");
  CHECK(store.files->read_file(path) == "content");
  CHECK_FALSE(store.server->take_requests("excludedatanodes=127.0.0.1").empty());

  store.server->add_fault("CREATE.*datanode$", hdfs_error("DSQuotaExceededException"));
  check_fails(ErrorKind::io, {path, "DSQuotaExceeded"},
              [&] { store.write("file", std::string(2 << 20, 'x')); });
}

TEST_CASE("an append whose answer is lost is not repeated") {
  const Store store("hdfs");
  const auto file = store.files->open_to_append(store.write("log", "1"));
  store.server->add_fault("APPEND.*datanode$", R"("drop": "after")");
  file->append("23");
  check_fails(ErrorKind::unreachable, {store / "log"}, [&] { file->sync(); });
  check_fails(ErrorKind::io, {"earlier write failed"}, [&] { file->close(); });
  CHECK(store.files->read_file(store / "log") == "123");
}

}  // namespace
}  // namespace iskra::test
