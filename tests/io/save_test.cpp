#include <iskra/io/file_system.hpp>

#include <sys/resource.h>

#include <csignal>
#include <stdexcept>

#include "io/local_context.hpp"

namespace iskra::test {
namespace {

const Strings letters{"a", "b", "c", "d"};

/// The letters, one to a partition. A task notes its letter under `notes`, and throws if there is a note
/// "fail-LETTER".
Rdd<std::string> noted_letters(Context& context, const TemporaryDirectory& notes) {
  const auto note = [calls = context.accumulator<int>()](std::string_view letter,
                                                         const std::string& directory) {
    calls.add(1);  // Its id differs between applications, which must not keep a save from resuming.
    FileSystem& files = TaskContext::current().files();
    if (files.status(concat(directory, "/fail-", letter))) throw std::runtime_error("told to fail");
    files.open_to_append(concat(directory, "/computed"))->append(letter);
    return std::string(letter);
  };
  if (!context.exists(notes / "letters")) notes.write("letters", "a..\nb.\nc.\nd\n");
  return context.text_file(notes / "letters", 4)
      .map([](std::string_view line) { return line.substr(0, 1); })
      .map(note, notes.path());
}

TEST_CASE_FIXTURE(LocalContext, "an existing output is refused and untouched") {
  root.write("out/part-00000", "old\n");
  check_fails(ErrorKind::already_exists, {root / "out"},
              [&] { context.parallelize(letters).save_as_text_file(root / "out"); });
  CHECK(root.entries("out") == Strings{"part-00000"});
}

TEST_CASE("Spark's switch for overwriting replaces, and checksum files can be turned off") {
  LocalContext local(
      {{"spark.hadoop.validateOutputSpecs", "false"}, {"spark.iskra.files.writeChecksums", "false"}});
  local.root.write("out/part-00007", "old\n");
  local.context.parallelize(letters, 1).save_as_text_file(local.root / "out");
  CHECK(local.root.entries("out") == Strings{"_SUCCESS", "part-00000"});
}

TEST_CASE_FIXTURE(LocalContext, "a failed job leaves no output, and does not harm the one it would replace") {
  const TemporaryDirectory notes;
  notes.write("fail-d", "");
  const auto failing = noted_letters(context, notes);
  check_fails(ErrorKind::job_failed, {"told to fail"}, [&] { failing.save_as_text_file(root / "out"); });
  CHECK(root.entries().empty());

  context.parallelize(Strings{"old"}, 2).save_as_text_file(root / "out");
  const auto before = root.entries();
  check_fails(ErrorKind::job_failed, {"told to fail"},
              [&] { failing.save_as_text_file(root / "out", {SaveMode::replace}); });
  CHECK(root.entries() == before);
  CHECK(context.text_file(root / "out").collect() == Strings{"old"});
}

TEST_CASE_FIXTURE(LocalContext, "an RDD of replaced output fails rather than read the start of the new") {
  context.parallelize({"old"}, 1).save_as_text_file(root / "out");
  const auto lines = context.text_file(root / "out");
  context.parallelize({"longer", "and more"}, 1).save_as_text_file(root / "out", {SaveMode::replace});
  check_fails(ErrorKind::job_failed, {root / "out/part-00000", "saved again"}, [&] { lines.collect(); });
}

TEST_CASE_FIXTURE(LocalContext, "a save may replace its own input") {
  context.parallelize(letters, 4).save_as_text_file(root / "out");
  context.text_file(root / "out")
      .map([](std::string_view line) { return concat(line, "!"); })
      .save_as_text_file(root / "out", {SaveMode::replace, Compression::gzip});
  CHECK(context.text_file(root / "out").collect() == Strings{"a!", "b!", "c!", "d!"});
}

TEST_CASE("a later application resumes a save and computes only what is missing") {
  const TemporaryDirectory notes;
  const auto save = [&] {
    Context context(Conf{{"spark.master", "local[1]"}});
    noted_letters(context, notes).save_as_text_file(notes / "out", {SaveMode::resume});
    return context.text_file(notes / "out").collect();
  };
  notes.write("fail-c", "");
  notes.write("fail-d", "");
  check_fails(ErrorKind::job_failed, {"told to fail"}, save);
  CHECK(notes.read("computed") == "ab");
  local_file_system()->remove(notes / "fail-c");
  local_file_system()->remove(notes / "fail-d");
  CHECK(save() == letters);
  CHECK(save() == letters);
  CHECK(notes.read("computed") == "abcd");
  CHECK_FALSE(local_file_system()->status(notes / "out/_temporary"));
}

TEST_CASE("resuming does not mix the parts of different input") {
  LocalContext local({{"spark.master", "local[1]"}});
  const auto save = [&](const std::string& text) {
    local.context.text_file(local.root.write("in", text), 2)
        .map(
            [](std::string_view line) { return line == "bad" ? throw std::runtime_error("bad line") : line; })
        .save_as_text_file(local.root / "out", {SaveMode::resume});
  };
  check_fails(ErrorKind::job_failed, {"bad line"}, [&] { save("1\n2\n3\n4\n5\n6\nbad\n"); });
  save("1\n2\n3\n4\n5\n6\n");
  CHECK(local.context.text_file(local.root / "out").collect() == Strings{"1", "2", "3", "4", "5", "6"});

  local.context.remove(local.root / "out");
  check_fails(ErrorKind::job_failed, {"bad line"}, [&] { save("old\nold\nbad\n"); });
  // A file system's clock is coarse.
  const auto time_of = [&](const char* name) {
    return local_file_system()->status(local.root / name).value_or(FileStatus{}).modified_ms;
  };
  REQUIRE(eventually([&] { return local.root.write("now", ""), time_of("now") > time_of("in"); }));
  save("new\nnew\nnew\n");
  CHECK(local.context.text_file(local.root / "out").collect() == Strings{"new", "new", "new"});
}

TEST_CASE("a task that fails after writing is retried, and its partition is saved once") {
  LocalContext local({{"spark.master", "local[2,3]"}});
  local.context.range(0, 100'000, 1, 2)
      .map([](auto number) {
        if (number % 50'000 == 49'999 && TaskContext::current().attempt() < 2)
          throw std::runtime_error("not yet");
        return number;
      })
      .save_as_text_file(local.root / "out");
  CHECK(local.context.text_file(local.root / "out").count() == 100'000);
  CHECK(local.root.entries("out").size() == 5);
}

TEST_CASE("an executor that is killed after its commit, before it reports, leaves its partition once") {
  LocalContext local({{"spark.master", "local-cluster[2,1,256]"}});
  const auto die_once = [](const std::string& letter, const std::string& claim) {
    TaskContext& task = TaskContext::current();
    if (letter != "b" || !task.files().create_directory(claim)) return letter;
    task.on_completion([] { std::raise(SIGKILL); });
    return std::string("from the killed attempt");
  };
  local.context.parallelize(letters, 4)
      .map(die_once, local.root / "claim")
      .save_as_text_file(local.root / "out");
  CHECK(local.context.exists(local.root / "claim"));
  CHECK(local.context.text_file(local.root / "out").collect() == letters);
  CHECK(local.root.entries("out").size() == 9);
}

TEST_CASE_FIXTURE(LocalContext, "a disk that takes no more fails the job, naming the directory") {
  context.parallelize(letters, 1).save_as_text_file(root / "out");
  const auto before = root.entries();
  rlimit usual{};
  REQUIRE(::getrlimit(RLIMIT_FSIZE, &usual) == 0);
  const rlimit small{1 << 20, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  REQUIRE(::setrlimit(RLIMIT_FSIZE, &small) == 0);
  check_fails(ErrorKind::job_failed, {"cannot write " + root / "out"}, [&] {
    context.parallelize(Strings{std::string(2 << 20, 'x')}, 2)
        .save_as_text_file(root / "out", {SaveMode::replace});
  });
  ::setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  CHECK(root.entries() == before);
  CHECK(context.text_file(root / "out").collect() == letters);
}

}  // namespace
}  // namespace iskra::test
