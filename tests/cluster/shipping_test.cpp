#include <doctest/doctest.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "support/paths.hpp"
#include "support/program.hpp"

namespace iskra::test {
namespace {

using doctest::Contains;
using CommandLine = std::vector<std::string>;

/// A user's directory, with a driver's scratch directory and that of a second machine.
struct Workplace {
  void shell(const std::string& script) const {
    const ProgramResult result = run_program({"sh", "-ec", script}, here());
    REQUIRE_MESSAGE(result.exit_code == 0, result.errors);
  }

  ProgramOptions here() const { return {.directory = directory.path()}; }

  CommandLine submit(CommandLine options, const CommandLine& arguments) const {
    options.insert(options.begin(),
                   {program_path("iskra-submit"), "-c", "spark.local.dir=" + directory / "scratch", "-c",
                    "spark.ui.enabled=false", "-c", "spark.driver.host=" + host, "-c",
                    "spark.driver.bindAddress=" + host});
    options.push_back(program_path("cluster_probe"));
    options.insert(options.end(), arguments.begin(), arguments.end());
    return options;
  }

  /// For an executor, once a driver has written its file.
  ProgramOptions joining(std::vector<std::string> variables = {}) const {
    REQUIRE(eventually([this] { return std::filesystem::exists(directory / "iskra.join"); }));
    variables.insert(variables.end(), {"ISKRA_LAUNCH_FILE=" + directory / "iskra.join",
                                       "ISKRA_LOCAL_DIRS=" + directory / "node"});
    return {.environment = std::move(variables)};
  }

  TemporaryDirectory directory;
  std::string host = "127.0.0.1";
};

constexpr const char* make_shipped_files = R"(
  mkdir -p in/bin in/empty; echo plain > 'a b.txt'; echo inner > in/é.txt; ln -s ../é.txt in/bin/link; ln in/é.txt in/hard
  printf '#!/bin/sh\necho ran' > in/bin/tool; chmod +x in/bin/tool; tar -czf in.tgz -C in .)";

CommandLine shipping(const std::string& master) {
  return {"--master", master, "--files", "*.txt, in#tree,a b.txt#other", "--archives", "in.tgz#env"};
}

CommandLine reading() {
  return {"cat", "a b.txt", "other", "tree/bin/link", "env/bin/link", "env/hard", "env/bin/tool"};
}

/// From the driver and from two tasks.
std::string all_read() {
  const std::string line = "plain|plain|inner|inner|inner|executable|\n";
  return line + line + line;
}

TEST_CASE("file_path finds files, directories and archives under the local masters, and they go afterwards") {
  const Workplace place;
  place.shell(make_shipped_files);
  for (const char* master : {"local[2]", "local-cluster[2,1,64]"}) {
    const ProgramResult result = run_program(place.submit(shipping(master), reading()), place.here());
    CHECK(result.errors == "");
    CHECK(result.output == all_read());
    CHECK(place.directory.entries("scratch").empty());
  }
}

TEST_CASE("executors join by hand, over IPv4 and IPv6, and fetch the files from the driver") {
  Workplace place;
  SUBCASE("IPv4") {}
  SUBCASE("IPv6") {
    if (std::ifstream("/proc/net/if_inet6").peek() == EOF) {
      MESSAGE("this machine has no IPv6");
      return;
    }
    place.host = "::1";
  }
  place.shell(make_shipped_files);
  CommandLine options = shipping("manual");
  options.insert(options.end(), {"--num-executors", "2"});
  Program driver(place.submit(options, reading()), place.here());
  Program first({program_path("cluster_probe")}, place.joining());
  CHECK(std::filesystem::status(place.directory / "iskra.join").permissions() ==
        std::filesystem::perms{0600});
  Program second({program_path("cluster_probe")},
                 {.environment = {"ISKRA_LAUNCH_FILE=-", "ISKRA_LOCAL_DIRS=" + place.directory / "node"},
                  .input = "a login banner\n" + place.directory.read("iskra.join")});
  const ProgramResult result = driver.wait();
  CHECK_MESSAGE(result.output == all_read(), result.errors);
  CHECK(first.wait().exit_code == 0);
  CHECK(second.wait().exit_code == 0);
  CHECK(place.directory.entries("node").empty());
  CHECK_FALSE(std::filesystem::exists(place.directory / "iskra.join"));
}

TEST_CASE("a host gets the files once, and after kill -9 of the driver its executors tidy up and end") {
  const Workplace place;
  place.directory.write("table", "rows");
  Program driver(place.submit({"--master", "manual", "--num-executors", "2", "--files", "table"}, {"busy"}),
                 place.here());
  Program first({program_path("cluster_probe")}, place.joining());
  Program second({program_path("cluster_probe")}, place.joining());
  REQUIRE(eventually([&] { return first.output() + second.output() == "busy\nbusy\n"; }));
  CHECK(std::ranges::count_if(place.directory.entries("node"),
                              [](const std::string& name) { return name.ends_with("/table"); }) == 1);
  const std::string stale = place.directory.read("iskra.join");
  driver.send_signal(SIGKILL);
  for (Program* executor : {&first, &second}) {
    CHECK(executor->wait().errors.c_str() == Contains("lost its connection to the driver"));
  }
  CHECK(place.directory.entries("node").empty());

  CHECK(eventually([&] {
    return std::filesystem::is_empty(place.directory / "scratch") &&
           !std::filesystem::exists(place.directory / "iskra.join");
  }));

  place.directory.write("iskra.join", stale);
  const ProgramResult late = run_program({program_path("cluster_probe")}, place.joining());
  CHECK(late.exit_code == 1);
  CHECK(late.errors.c_str() == Contains("127.0.0.1"));
}

TEST_CASE("a driver that nobody joins says so in the end, and never replaces a file that is not its own") {
  const Workplace place;
  const CommandLine command =
      place.submit({"--master", "manual", "-c", "spark.iskra.executor.allocationTimeout=100ms"}, {"busy"});
  CHECK(run_program(command, place.here()).errors.c_str() ==
        Contains("none has joined with the file iskra.join"));
  place.directory.write("iskra.join", "my notes");
  CHECK(run_program(command, place.here()).errors.c_str() == Contains("spark.iskra.joinFile"));
  CHECK(place.directory.read("iskra.join") == "my notes");
  CHECK(run_program({program_path("cluster_probe")}, place.joining()).errors.c_str() ==
        Contains("is no launch file"));
}

TEST_CASE("a driver takes over the join file of one that has ended, but not of one that runs") {
  const Workplace place;
  const CommandLine command = place.submit({"--master", "manual"}, {"idle"});
  Program first(command, place.here());
  REQUIRE(eventually([&] { return first.output() == "idle\n"; }));
  const std::string text = place.directory.read("iskra.join");
  const CommandLine brief = place.submit({"--master", "manual"}, {"echo"});
  CHECK(run_program(brief, place.here()).errors.c_str() == Contains("a driver that still runs"));
  CHECK((place.directory.read("iskra.join") == text));

  first.send_signal(SIGTERM);
  first.wait();
  place.directory.write("iskra.join", text);
  CHECK(run_program(brief, place.here()).errors == "");
  // What cannot be opened may be anything.
  std::filesystem::create_symlink("iskra.join", place.directory / "iskra.join");
  CHECK(run_program(brief, place.here()).errors.c_str() == Contains("what is there already"));
}

TEST_CASE("an executor refuses a join file that another user has written") {
  const Workplace place;
  const Program driver(place.submit({"--master", "manual"}, {"parallelism"}), place.here());
  const ProgramOptions options = place.joining();
  if (geteuid() != 0 || chown((place.directory / "iskra.join").c_str(), 65534, 65534) != 0) {
    MESSAGE("not run: only root can give a file away");
    return;
  }
  const ProgramResult executor = run_program({program_path("cluster_probe")}, options);
  CHECK(executor.exit_code == 1);
  CHECK(executor.errors.c_str() == Contains("belongs to another user"));
}

TEST_CASE("the default parallelism counts the cores that executors have joined with") {
  const Workplace place;
  Program driver(place.submit({"--master", "manual"}, {"parallelism"}), place.here());
  const Program executor({program_path("cluster_probe")}, place.joining({"ISKRA_EXECUTOR_CORES=5"}));
  CHECK(driver.wait().output == "5");
}

TEST_CASE("a bundle can be started through a link") {
  const Workplace place;
  REQUIRE(run_program(place.submit({"--write-bundle", place.directory / "bundle"}, {})).errors == "");
  std::filesystem::create_symlink("bundle/run", place.directory / "app");
  CHECK(run_program({place.directory / "app", "echo"}).output == "echo|");
}

TEST_CASE("a bundle runs on its own libraries, with the application's arguments and variables") {
  const Workplace place;
  const std::string bundle = place.directory / "a bundle";
  REQUIRE(run_program(place.submit({"--write-bundle", bundle}, {})).errors == "");
  for (const bool has_libc : {true, false}) {
    CAPTURE(has_libc);
    Program driver(place.submit({"--master", "manual", "-c", "spark.executorEnv.GREETING=a 'b' $C\n"},
                                {"inspect", "a b", "", "$HOME {{X}} %41=\"\n\xff"}),
                   place.here());
    // A node is taken to lack glibc if it lacks getconf.
    ProgramOptions options = place.joining({"LD_LIBRARY_PATH=/theirs"});
    if (!has_libc) options.environment.emplace_back("PATH=/nowhere");
    const ProgramResult executor = run_program({"/bin/sh", bundle + "/run"}, options);
    REQUIRE_MESSAGE(executor.exit_code == 0, executor.errors);
    const std::string seen = driver.wait().output;
    CHECK(seen.c_str() == Contains("|inspect|a b||$HOME {{X}} %41=\"\n\xff|a 'b' $C\n|/theirs|UTF-16|"));
    CHECK(seen.c_str() == Contains((bundle + "/lib/libcaf_core").c_str()));
    CHECK((seen.find("\n/usr/lib") == seen.npos && seen.find("\n/lib") == seen.npos) == !has_libc);
  }
}

TEST_CASE("an archive cannot write outside its directory, or more than its limit") {
  const Workplace place;
  place.shell(R"(
    mkdir outside in; echo x > in/x; ln -s "$PWD/outside" in/door; head -c 2000000 /dev/zero > in/large; ln in/x in/hard
    tar -cPf up.tar --transform 's,in/x,../x,' in/x
    tar -cPf absolute.tar --transform "s,in/x,$PWD/outside/x," in/x
    tar -cf through.tar -C in --transform 's,^x,door/x,' door x
    tar -cPf hard.tar --transform 's,in/x,../../../../in/x,RS' in/x in/hard
    tar -czf large.tgz in/large; head -c 1000 large.tgz > cut.tgz; echo text > text.zip)");
  for (const auto& [name, cause] :
       std::vector<std::pair<std::string, std::string>>{{"up.tar", "leads out"},
                                                        {"absolute.tar", "leads out"},
                                                        {"hard.tar", "leads out"},
                                                        {"through.tar", "door"},
                                                        {"large.tgz", "spark.iskra.archives.maxSize"},
                                                        {"cut.tgz", "cannot unpack"},
                                                        {"text.zip", "cannot unpack"},
                                                        {"in/x#a/b", "without '/'"},
                                                        {"up.tar#a,large.tgz#a", "both be named"}}) {
    const ProgramResult result = run_program(
        place.submit({"--archives", name, "-c", "spark.iskra.archives.maxSize=1m"}, {"echo"}), place.here());
    CHECK(result.exit_code == 1);
    CHECK_MESSAGE(result.errors.find(cause) != result.errors.npos, result.errors);
    CHECK(place.directory.entries("outside").empty());
    CHECK(place.directory.entries("scratch").empty());
  }
}

TEST_CASE("a directory whose links lead in a circle is refused") {
  const Workplace place;
  place.shell(
      "mkdir -p in/a in/b; ln -s ../b in/a/x; ln -s ../b in/a/y; ln -s ../a in/b/x; ln -s ../a in/b/y");
  CHECK(run_program(place.submit({"--files", "in"}, {"echo"}), place.here()).errors.c_str() ==
        Contains("leads back to a directory that holds it"));
}

TEST_CASE("large settings arrive, and secret ones stay out of the environment") {
  const Workplace place;
  const std::string large(500'000, 'x');
  const std::string file = place.directory.write("large.conf", "spark.large " + large);
  CHECK((run_program(place.submit({"--master", "local-cluster[1,1,64]", "--properties-file", file},
                                  {"get-in-task", "spark.large"}))
             .output == large));
  for (const char* secret : {"spark.shop.password=hunter2", "spark.shop.url=https://me:hunter2@shop/"}) {
    const Program driver(
        place.submit({"-v", "--properties-file", place.directory.write("secret.conf", secret)}, {"idle"}));
    REQUIRE(eventually([&] { return driver.output() == "idle\n"; }));
    std::string environment;
    std::getline(std::ifstream("/proc/" + std::to_string(driver.pid()) + "/environ"), environment, '\1');
    CHECK(environment.find("ISKRA_") != environment.npos);
    CHECK((environment + driver.errors()).find("hunter2") == std::string::npos);
  }
}

}  // namespace
}  // namespace iskra::test
