#include <doctest/doctest.h>

#include <set>

#include "sim/services.hpp"

namespace iskra::test {
namespace {

using namespace std::chrono_literals;
using doctest::Contains;
using Names = std::vector<std::string>;
using Numbers = std::vector<int>;

TEST_CASE("a node boots again after a crash, with only what it had synced") {
  Simulation cluster;
  int boots = 0;
  cluster.node("a", [&](RpcEnv& env) {
    ++boots;
    boot_journal(env);
  });
  const auto journal = cluster.endpoint_ref<Journal>("a", "journal");
  journal.send(Note{1});
  journal.ask(Append{"safe "}).get();
  journal.ask(Append{"lost", false}).get();
  CHECK(journal_on(cluster, "a").text == "safe lost");

  cluster.inject(fault::crash("a").lasting(1s));
  CHECK(cluster.inspect<Journal>("a", "journal") == nullptr);
  CHECK_THROWS_AS(journal.ask(Append{"unheard"}).get(), Error);
  cluster.run_for(1s);
  CHECK(journal.ask(Append{"again"}).get() == 10);
  CHECK(cluster.files("a").read_file("journal") == "safe again");
  CHECK(journal_on(cluster, "a").notes.empty());

  cluster.inject(fault::restart("a"));
  cluster.run_for(1s);
  CHECK(boots == 3);
}

TEST_CASE("a paused node answers when it resumes, and overlapping pauses last to the later end") {
  Simulation cluster;
  const auto journal = add_journal(cluster, "a");
  journal.ask(Append{}).get();
  cluster.at(1s, fault::pause("a").lasting(5s));
  cluster.at(2s, fault::pause("a").lasting(1s));
  cluster.run_for(1500ms);
  journal.ask(Append{}).get();
  CHECK(cluster.elapsed() >= 6s);
  CHECK(cluster.elapsed() < 6100ms);
}

TEST_CASE("partitions hold messages back, one way or both, and a connection keeps its order") {
  Simulation cluster;
  add_journal(cluster, "a");
  add_journal(cluster, "b");
  link(cluster, "a", "b").ask(Append{}).get();
  link(cluster, "b", "a").ask(Append{}).get();
  bool reaches_a = true;
  SUBCASE("one way") { cluster.inject(fault::block("a", "b")); }
  SUBCASE("delayed") { cluster.inject(fault::delay("a", "b", 3s)); }
  SUBCASE("both ways") {
    cluster.inject(fault::partition("a", "b"));
    reaches_a = false;
  }
  SUBCASE("from everyone") {
    cluster.inject(fault::partition("b"));
    reaches_a = false;
  }
  link(cluster, "a", "b").send(Note{1});
  link(cluster, "b", "a").send(Note{7});
  cluster.run_for(2s);
  CHECK(journal_on(cluster, "b").notes.empty());
  CHECK(journal_on(cluster, "a").notes.empty() != reaches_a);

  cluster.heal();
  link(cluster, "a", "b").send(Note{2});
  cluster.run_for(2s);
  CHECK(journal_on(cluster, "b").notes == Numbers{1, 2});
  CHECK(journal_on(cluster, "a").notes == Numbers{7});
}

TEST_CASE("a dropped connection loses what was on its way, and the next message dials again") {
  Simulation cluster;
  add_journal(cluster, "a");
  add_journal(cluster, "b");
  link(cluster, "a", "b").ask(Append{}).get();
  cluster.inject(fault::delay("a", "b", 1s).lasting(100ms));
  auto lost = link(cluster, "a", "b").ask(Append{"lost"});
  cluster.run_for(200ms);
  cluster.inject(fault::drop_connections("a", "b"));
  CHECK_THROWS_AS(lost.get(), Error);
  cluster.run_for(2s);
  CHECK(link(cluster, "a", "b").ask(Append{"new"}).get() == 3);
}

TEST_CASE("a fault may name a host or a rack") {
  Simulation cluster;
  add_journal(cluster, "a", {.host = "h1", .rack = "r1"});
  const auto b = add_journal(cluster, "b", {.host = "h1", .rack = "r1"});
  add_journal(cluster, "c", {.host = "h2", .rack = "r1"});
  add_journal(cluster, "d", {.host = "h3", .rack = "r2"});
  b.ask(Append{"b"}).get();
  CHECK(journal_on(cluster, "a").text.empty());
  cluster.inject(fault::crash("h1"));
  CHECK(cluster.running_nodes() == Names{"c", "d"});
  cluster.inject(fault::crash("r1"));
  CHECK(cluster.running_nodes() == Names{"d"});
  cluster.heal();
  CHECK(cluster.running_nodes() == Names{"a", "b", "c", "d"});
}

TEST_CASE("a message sets a fault off, before or after it is handled") {
  Simulation cluster;
  const auto journal = add_journal(cluster, "a");
  std::string expected = "12";
  SUBCASE("after") { cluster.after<Append>(2, crash_receiver); }
  SUBCASE("on its content") {
    const auto second = message<Append>().where([](const Append& append) { return append.text == "2"; });
    cluster.after(1, second, crash_receiver);
  }
  SUBCASE("before") {
    cluster.before<Append>(2, crash_receiver);
    expected = "1";
  }
  for (const char* text : {"1", "2", "3"}) static_cast<void>(journal.ask(Append{text}));
  cluster.run_for(1s);
  CHECK_FALSE(cluster.is_running("a"));
  CHECK(cluster.files("a").read_file("journal") == expected);
  CHECK(cluster.trace().count<Append>() == expected.size());
}

TEST_CASE("disks fail, fill and corrupt") {
  Simulation cluster;
  const auto journal = add_journal(cluster, "a");
  journal.ask(Append{"whole"}).get();
  SUBCASE("failing") {
    cluster.inject(fault::fail_disk("a").lasting(1s));
    CHECK_THROWS_WITH(journal.ask(Append{"x"}).get(), Contains("Input/output error"));
    cluster.run_for(1s);
    CHECK(journal.ask(Append{"x"}).get() == 6);
  }
  SUBCASE("full") {
    cluster.inject(fault::fill_disk("a"));
    CHECK_THROWS_WITH(journal.ask(Append{"too much"}).get(), Contains("No space left"));
    CHECK(cluster.files("a").read_file("journal").size() < 13);
  }
  SUBCASE("corrupt") {
    cluster.inject(fault::corrupt_file("a"));
    const std::string text = cluster.files("a").read_file("journal");
    CHECK((text.size() == 5 && text != "whole"));
  }
}

TEST_CASE("a boot that throws fails the run, unless its disk is at fault") {
  Simulation cluster;
  cluster.node("a", [](RpcEnv& env) { env.settings().files->read_file("settings"); });
  SUBCASE("its own bug") {
    CHECK_THROWS_WITH(cluster.run_for(1s), Contains("a cannot boot: cannot open settings"));
  }
  SUBCASE("a failing disk") {
    cluster.files("a").write_file("settings", "x");
    cluster.inject(fault::fail_disk("a").lasting(2500ms));
    cluster.run_for(2s);
    CHECK_FALSE(cluster.is_running("a"));
    cluster.run_for(2s);
    CHECK(cluster.is_running("a"));
  }
}

TEST_CASE("healing cancels what has yet to strike") {
  Simulation cluster;
  const auto journal = add_journal(cluster, "a");
  cluster.at(1s, fault::crash("a"));
  cluster.after<Note>(1, crash_receiver);
  cluster.heal();
  journal.send(Note{1});
  cluster.run_for(2s);
  CHECK(journal_on(cluster, "a").notes == Numbers{1});
}

TEST_CASE("mistakes in a script are named") {
  CHECK_THROWS_WITH(Simulation({.cores = 0}), Contains("cores"));
  Simulation cluster;
  add_journal(cluster, "a");
  CHECK_THROWS_WITH(cluster.inject(fault::crash("typo")), Contains("no node, host or rack named typo"));
  CHECK_THROWS_WITH(cluster.inject(fault::crash("executor-0")), Contains("has not started"));
  CHECK_THROWS_WITH(cluster.at(1s, crash_receiver), Contains("no message sets this fault off"));
  CHECK_THROWS_WITH(cluster.after<Note>(0, crash_receiver), Contains("counted from 1"));
  CHECK_THROWS_WITH(cluster.inject(fault::slow_down("a", -1)), Contains("factor"));
  CHECK_THROWS_WITH(cluster.node("a", nullptr), Contains("already"));
  CHECK_THROWS_WITH(cluster.node("driver", nullptr), Contains("cannot be named"));
  cluster.at(1s, fault::pause("typo"));
  CHECK_THROWS_WITH(cluster.run_for(2s), Contains("typo"));
}

TEST_CASE("seeds draw every kind of fault, spare whom they should, and all faults undo themselves") {
  std::set<Fault::Kind> kinds;
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    Simulation cluster({.seed = seed});
    for (const char* name : {"a", "b", "spared"}) add_journal(cluster, name);
    cluster.add_random_faults({.most_faults = 6, .within_messages = 0, .spared = {"spared"}});
    cluster.run_for(1min);
    for (const DrawnFault& drawn : cluster.drawn_faults()) {
      kinds.insert(drawn.fault.kind);
      if (drawn.fault.other.empty()) CHECK(drawn.fault.node != "spared");
    }
    CHECK(cluster.running_nodes().size() == 3);
    CHECK(cluster.waits() == Names{});
  }
  CHECK(kinds.size() == 10);
}

}  // namespace
}  // namespace iskra::test
