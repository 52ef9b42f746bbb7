// What the user gives iskra-submit reaches the driver and the executors, and the exit code comes back.

#include <doctest/doctest.h>

#include "deploy/hex.hpp"
#include "deploy/run.hpp"

namespace iskra::test {
namespace {

TEST_CASE("arguments, settings, variables, files and archives arrive unchanged, and the exit code returns") {
  in_both_modes([](Mode mode) {
    const std::vector<std::string> arguments{
        "inspect", "two words", "",  "it's", "\"quoted\"", "$HOME",         "${HOME}", "$(HOME)",
        "$$",      "`id`",      "*", "a\\b", "{{HOME}}",   "<LOG_DIR>",     "<CPS>",   "one\ntwo",
        "%j",      "a,b;c&d",   "#", "--x",  " edge ",     "z\xC3\xBCrich", ""};
    const std::string awkward = "a b 'c' \"d\" $HOME $(HOME) {{HOME}} <LOG_DIR> %j, \\ =\nnext";

    const TemporaryDirectory local;
    const std::string plain = local.write("plain.txt", "a plain file\n");
    const std::string renamed = local.write("with space.txt", "a renamed file\n");
    local.write("tree/inner/leaf.txt", "a file in an archive\n");
    const std::string archive = local / "tree.tar.gz";
    REQUIRE(run_program({"tar", "-czf", archive, "-C", local / "tree", "inner"}).exit_code == 0);

    Run run(mode, "deploy_probe", arguments,
            {"--files", plain + "," + renamed + "#alias.txt", "--archives", archive + "#unpacked", "--conf",
             "spark.executorEnv.PROBE_VALUE=" + awkward, "--conf", "spark.probe.value=" + awkward});
    const int exit_code = run.wait();
    const std::string output = run.output();
    INFO(output);
    CHECK(exit_code == 7);

    std::string joined;
    for (const std::string& argument : arguments) joined += argument + '|';
    for (const std::string place : {"driver", "executor"}) {
      CAPTURE(place);
      CHECK(hex_field(output, place + "-arguments") == joined);
      CHECK(hex_field(output, place + "-setting") == awkward);
      CHECK(hex_field(output, place + "-files") == "a plain file\na renamed file\na file in an archive\n");
    }
    CHECK(hex_field(output, "executor-variable") == awkward);
    run.check_nothing_remains();
  });
}

TEST_CASE("an application that throws fails with its message") {
  in_both_modes([](Mode mode) {
    Run run(mode, "deploy_probe", {"throw"});
    const int exit_code = run.wait();
    INFO(run.output());
    CHECK(exit_code == 1);
    CHECK(mentions(run.output(), "the probe gives up"));
    run.check_nothing_remains();
  });
}

}  // namespace
}  // namespace iskra::test
