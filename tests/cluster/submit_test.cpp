#include <doctest/doctest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "support/paths.hpp"
#include "support/program.hpp"

using namespace iskra::test;
using doctest::Contains;
using Words = std::vector<std::string>;

namespace {

ProgramResult submit(Words words, const Words& arguments, const ProgramOptions& options = {},
                     const std::string& application = "cluster_probe") {
  words.insert(words.begin(), program_path("iskra-submit"));
  words.push_back(program_path(application));
  words.insert(words.end(), arguments.begin(), arguments.end());
  return run_program(words, options);
}

void check_one_message(const ProgramResult& result, const std::string& cause) {
  CAPTURE(result.errors);
  CHECK(result.exit_code == 1);
  CHECK(result.errors.find(cause) != std::string::npos);
  CHECK(std::ranges::count(result.errors, '\n') == 1);
  CHECK(result.output.empty());
}

}  // namespace

TEST_CASE("options end at the application, whose arguments and exit status pass unchanged") {
  const ProgramResult echoed = submit({"--master=local"}, {"echo", "--master", "a b", "$HOME", "'\"", ""});
  CHECK(echoed.output == "echo|--master|a b|$HOME|'\"||");
  CHECK(echoed.errors == "");
  CHECK(submit({}, {"exit", "7"}).exit_code == 7);
}

TEST_CASE("run directly, an application uses local[*] and its own name") {
  CHECK(run_program({program_path("cluster_probe"), "get", "spark.master", "spark.app.name"}).output ==
        "local[*]|cluster_probe|");
}

TEST_CASE(
    "code beats a flag, --conf, the properties file, the defaults file and the environment, in that order") {
  const TemporaryDirectory directory;
  directory.write("conf/spark-defaults.conf",
                  "spark.a defaults\nspark.b defaults\nspark.c defaults\nspark.master local[3]\n");
  const std::string file =
      directory.write("my.conf", "spark.a file\nspark.b file\nspark.driver.memory wrong\n");
  const ProgramOptions options{.environment = {"SPARK_HOME=" + directory.path(), "MASTER=local[5]"}};
  const Words query{"get",     "spark.probe.code", "spark.app.name", "spark.a",
                    "spark.b", "spark.c",          "spark.master"};
  Words words{"--name",
              "flag",
              "-c",
              "spark.app.name=conf",
              "--conf",
              "spark.a=x=y",
              "--conf=spark.probe.code=conf",
              "--driver-memory",
              "64m",
              "--properties-file",
              file};
  CHECK(submit(words, query, options).output == "code|flag|x=y|file|unset|local[5]|");
  words.emplace_back("--load-spark-defaults");
  CHECK(submit(words, query, options).output == "code|flag|x=y|file|defaults|local[3]|");
  CHECK(submit({}, {"get", "spark.a"}, {.environment = {"SPARK_CONF_DIR=" + directory / "conf"}}).output ==
        "defaults|");
  CHECK(submit({}, {"get", "spark.a"}, {.environment = {"SPARK_CONF_DIR=", "SPARK_HOME=" + directory.path()}})
            .output == "defaults|");
}

TEST_CASE("a bad master, option, setting or file is one message that names it") {
  const TemporaryDirectory directory;
  const auto refused = [](const Words& words, const std::string& cause) {
    check_one_message(submit(words, {"echo"}), cause);
  };
  refused({"--master", "lokal"}, "lokal");
  refused({"--master", "spark://host:7077"}, "standalone");
  refused({"--mister", "local"}, "--mister");
  refused({"--deploy-mode", "cluster"}, "deploy mode");
  refused({"--conf", "spark.a"}, "KEY=VALUE");
  refused({"--executor-memory", "lots\nof"}, "spark.executor.memory");
  refused({"--files", "absent.txt"}, "absent.txt");
  refused({"--keytab", "me.keytab"}, "Kerberos");
  refused({"--conf", "spark.kerberos.principal=me"}, "Kerberos");
  refused({"--master", "manual", "--deploy-mode", "cluster"}, "deploy mode");
  refused({"--master", "manual", "--num-executors", "0"}, "spark.executor.instances");
  refused({"--master", "local-cluster[2,1,64]", "-c", "spark.dynamicAllocation.enabled=true", "-c",
           "spark.dynamicAllocation.minExecutors=3"},
          "spark.dynamicAllocation.minExecutors");
  check_one_message(run_program({program_path("iskra-submit"), "--status", "7"}), "needs the master yarn");
  refused({"--properties-file", directory / "absent.conf"}, "absent.conf");
  refused({"--properties-file", directory.path()}, "Is a directory");
  refused({"--properties-file", directory.write("bad.conf", "spark.task.cpus many")},
          "bad.conf: spark.task.cpus");
  refused({"--properties-file", directory.write("big.conf", "spark.a " + std::string(2'000'000, 'x'))},
          "big.conf");
  check_one_message(submit({}, {}, {}, "absent"), "absent");
  check_one_message(submit({}, {"throw", "bad luck"}), "cluster_probe: bad luck");
  check_one_message(run_program({program_path("iskra-submit"), "--master"}), "needs a value");
}

TEST_CASE("what is ignored or mistyped gets a note, once, and secrets are not printed") {
  const ProgramResult result =
      submit({"-v", "--master", "local-cluster[1,1,64]", "--class", "Main", "-c", "other=1", "-c",
              "spark.executor.memroy=1g", "-c", "spark.shop.password=hunter2"},
             {"exit", "0"});
  CHECK(result.exit_code == 0);
  const doctest::String errors = result.errors.c_str();
  CHECK(errors == Contains("--class is ignored"));
  CHECK(errors == Contains("\"other\" is ignored"));
  CHECK(errors == Contains("nearest is spark.executor.memory"));
  CHECK(result.errors.find("nearest") == result.errors.rfind("nearest"));
  CHECK(errors != Contains("hunter2"));
}

TEST_CASE("output that cannot be written is a failure") {
  check_one_message(run_program({"sh", "-c", "\"$0\" echo > /dev/full", program_path("cluster_probe")}),
                    "standard output");
}

TEST_CASE("wordcount gives the counts of coreutils on real text") {
  const std::string licences = "/usr/share/common-licenses";
  const ProgramOptions bytewise{.environment = {"LC_ALL=C"}};
  const std::string expected =
      run_program(
          {"sh", "-c",
           R"(cat "$0"/* | tr -s '[:space:]' '\n' | grep . | sort | uniq -c | sed -E 's/ *([0-9]+) (.*)/\2\t\1/' | sort)",
           licences},
          bytewise)
          .output;
  REQUIRE(std::ranges::count(expected, '\n') > 1000);
  for (const std::string master : {"local[2]", "local-cluster[2,1,1024]"}) {
    CAPTURE(master);
    const TemporaryDirectory directory;
    const Words options{"--master", master, "--conf", "spark.local.dir=" + directory / "scratch"};
    const ProgramResult result = submit(options, {licences, directory / "counts"}, {}, "wordcount");
    CHECK(result.exit_code == 0);
    CHECK(result.errors == "");
    const auto saved = [&] {
      return run_program({"sh", "-c", R"(sort "$0"/part-*)", directory / "counts"}, bytewise).output;
    };
    CHECK((saved() == expected));
    CHECK(directory.entries("scratch").empty());

    check_one_message(submit(options, {licences, directory / "counts"}, {}, "wordcount"),
                      directory / "counts");
    check_one_message(submit(options, {directory / "absent"}, {}, "wordcount"), directory / "absent");
    CHECK((saved() == expected));
  }
}

TEST_CASE("a program that does not call iskra::run gets the settings, but may not start itself again") {
  const ProgramOptions options{.environment = {"PROBE_WITHOUT_RUN=1"}};
  CHECK(submit({"--master", "local[9]"}, {}, options).exit_code == 9);
  check_one_message(submit({"--master", "local-cluster[1,1,64]"}, {}, options), "iskra::serve_if_executor()");
}
