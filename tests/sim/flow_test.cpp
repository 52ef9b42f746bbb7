#include <doctest/doctest.h>

#include <cstdlib>

#include "sim/services.hpp"
#include "support/temporary_directory.hpp"

namespace iskra::test {
namespace {

using namespace std::chrono_literals;
using doctest::Contains;
using Numbers = std::vector<int>;

PatternOf<Note> note(int number) {
  return message<Note>().where([number](const Note& sent) { return sent.number == number; });
}

struct OneJournal {
  Simulation cluster;
  RpcEndpointRef<Journal> journal = add_journal(cluster, "a");

  void send_notes(int count) const {
    for (int number = 1; number <= count; ++number) journal.send(Note{number});
  }
  const Numbers& notes() const { return journal_on(cluster, "a").notes; }
};

TEST_CASE_FIXTURE(OneJournal, "a step handles exactly one message") {
  send_notes(3);
  const TraceEvent first = cluster.step_message();
  CHECK((first.is<Note>() && first.sender.node == "test" && first.receiver.name == "journal"));
  CHECK(notes() == Numbers{1});
  CHECK(cluster.step_message().as<Note>().number == 2);
  CHECK(notes() == Numbers{1, 2});
  CHECK_THROWS_WITH(first.as<Append>(), Contains("this is no Append"));
  cluster.run_for(1s);
  CHECK_THROWS_WITH(cluster.step_message(1s), Contains("expected a message within 1 s"));
}

TEST_CASE_FIXTURE(OneJournal, "held messages are overtaken, and released or dropped in any order") {
  Hold odd = cluster.hold(message<Note>().where([](const Note& sent) { return sent.number % 2 == 1; }));
  send_notes(7);
  cluster.run_for(1s);
  CHECK(notes() == Numbers{2, 4, 6});
  REQUIRE(odd.size() == 4);
  CHECK(odd[2].as<Note>().number == 5);
  odd.release_one(2);
  cluster.expect(note(5));
  CHECK(notes().back() == 5);
  odd.drop_one();
  odd.release();
  journal.send(Note{9});
  cluster.run_for(1s);
  CHECK(notes() == Numbers{2, 4, 6, 5, 3, 7, 9});
  CHECK(cluster.trace().count<Note>() == 7);
  CHECK_THROWS_WITH(odd.release_one(), Contains("has 0 messages"));
}

TEST_CASE_FIXTURE(OneJournal, "a dropped reply leaves the work done and the asker timing out") {
  cluster.drop(message<int>().from("a/journal"));
  CHECK_THROWS_AS(journal.ask(Append{"x"}, 5s).get(), Error);
  CHECK(cluster.elapsed() >= 5s);
  CHECK(journal.ask(Append{"y"}).get() == 2);
}

TEST_CASE_FIXTURE(OneJournal, "expectations check type, sender, receiver, content and order") {
  send_notes(4);
  cluster.expect_next(note(1).from("test").to("journal"));
  cluster.expect(note(3).to("a/journal"));
  CHECK_THROWS_WITH(cluster.expect_next(message<Append>()), Contains("expected Append next, but got"));
  CHECK_THROWS_WITH(cluster.expect(note(2), 1s), Contains("expected Note that meets a condition within 1 s"));

  const Trace trace = cluster.trace();
  CHECK(trace.contains_in_order({note(1), note(4)}));
  CHECK_FALSE(trace.contains_in_order({note(4), note(1)}));
  CHECK(trace.count(any_message().from("a")) == 0);
  CHECK(trace.count(any_message().to("b/journal")) == 0);
  CHECK(trace.find_all(note(2)).size() == 1);

  cluster.expect_none(message<Note>(), 1s);
  journal.send(Note{5});
  CHECK_THROWS_WITH(cluster.expect_none(message<Note>(), 1s), Contains("did not expect Note"));
}

TEST_CASE("a probe stands in for an endpoint on another node") {
  Simulation cluster;
  add_journal(cluster, "a");
  auto probe = cluster.probe<Append, Note>("journal", "b");
  const RpcEndpointRef<Journal> peer = link(cluster, "a", "b");
  peer.send(Note{4});
  auto reply = peer.ask(Append{"hello"});
  CHECK(probe.expect<Note>().number == 4);
  Asked<Append> asked = probe.expect_ask<Append>();
  CHECK(asked.message.text == "hello");
  probe.expect_nothing(1s);
  asked.reply.set_value(42);
  CHECK(reply.get() == 42);

  CHECK_THROWS_WITH(probe.expect<Note>(1s), "the probe journal expected Note, but nothing came within 1 s");
  probe.ref().send(Note{5});
  CHECK_THROWS_WITH(probe.expect_nothing(1s), Contains("but got Note"));
  CHECK_THROWS_WITH(probe.expect_ask<Append>(), "the probe journal expected an ask of Append, but got Note");
}

TEST_CASE_FIXTURE(OneJournal, "an invariant stops the run at the step that breaks it") {
  cluster.add_invariant("at most two notes", [&] {
    const auto* state = cluster.inspect<Journal>("a", "journal");
    return !state || state->notes.size() <= 2;
  });
  send_notes(5);
  CHECK_THROWS_WITH(cluster.run_for(1s), Contains("broken invariant: at most two notes (seed 0, at "));
  CHECK(notes().size() == 3);
}

TEST_CASE_FIXTURE(OneJournal, "a run without progress says why, and healing lets it go on") {
  add_journal(cluster, "b");
  cluster.node("c", [](RpcEnv&) {
    Promise<void> never;
    never.future().get("a miracle");
  });
  cluster.hold(note(1));
  cluster.inject(fault::block("a", "b"));
  cluster.inject(fault::pause("b"));
  send_notes(1);
  const auto has_arrived = [&] { return cluster.trace().count<Note>() == 1; };
  try {
    cluster.run_until(has_arrived, "the note", 1min);
    FAIL("it arrived");
  } catch (const Error& error) {
    CHECK(error.kind() == ErrorKind::check_failed);
    for (const char* part : {"expected the note within 60 s", "c/main waits for a miracle", "b is paused",
                             "a -> b is blocked", "the test holds 1 of: Note"}) {
      CHECK(doctest::String(error.what()) == Contains(part));
    }
  }
  cluster.expect_progress(has_arrived);
}

struct ShortStory : OneJournal {
  ShortStory() {
    cluster.drop(note(1));
    send_notes(1);
    journal.ask(Append{"<b>; #1\n"}).get();
    cluster.inject(fault::crash("a"));
  }
};

TEST_CASE_FIXTURE(ShortStory, "a trace prints as text") {
  const Trace trace = cluster.trace();
  CHECK(trace.text({.times = false, .contents = false}) ==
        "test/caller -> a/journal Note [dropped]\n"
        "test/caller ?> a/journal Append\n"
        "a/journal => test/caller int\n"
        "!! crash a\n");
  CHECK(trace.text({.times = false, .only = {message<Append>()}}) ==
        "test/caller ?> a/journal Append {\"<b>; #1\\n\", true}\n!! crash a\n");
  CHECK(trace.text({.last = 1}) == trace[3].to_text() + '\n');
  CHECK(trace[3].to_text().starts_with("0.00"));
}

TEST_CASE_FIXTURE(ShortStory, "a trace prints as a Mermaid diagram, in which text stays text") {
  CHECK(cluster.trace().mermaid({.times = false, .except = {message<int>()}}) ==
        "sequenceDiagram\n"
        "  box transparent test\n"
        "    participant n0p0 as caller\n"
        "  end\n"
        "  box transparent a\n"
        "    participant n1p0 as journal\n"
        "  end\n"
        "  n0p0-xn1p0: Note {1} [dropped]\n"
        "  n0p0->>n1p0: Append {\"#60;b#62;#59; #35;1\\n\", true}\n"
        "  Note over n1p0: crash a\n");
}

TEST_CASE("a transcript is compared, and one flag writes it") {
  const TemporaryDirectory directory;
  const std::string path = directory.path() + "/new/story.txt";
  const char* before = std::getenv("ISKRA_UPDATE_TRANSCRIPTS");
  const std::string setting = before ? before : "";
  setenv("ISKRA_UPDATE_TRANSCRIPTS", "", 1);
  CHECK_THROWS_WITH(check_transcript(path, "a\nb\n"), Contains("ISKRA_UPDATE_TRANSCRIPTS=1"));
  setenv("ISKRA_UPDATE_TRANSCRIPTS", "1", 1);
  check_transcript(path, "a\nb\n");
  setenv("ISKRA_UPDATE_TRANSCRIPTS", "", 1);
  CHECK_NOTHROW(check_transcript(path, "a\nb\n"));
  CHECK_THROWS_WITH(check_transcript(path, "a\nbc\n"),
                    Contains("story.txt:2: the run differs from its transcript\n  saved: b\n  now:   bc\n"));
  CHECK_THROWS_WITH(check_transcript(path, "a\n"), Contains("now:   (the end)"));
  local_file_system()->write_file(path, "a\r\nb\r\n");
  CHECK_NOTHROW(check_transcript(path, "a\nb\n"));
  setenv("ISKRA_UPDATE_TRANSCRIPTS", setting.c_str(), 1);
}

}  // namespace
}  // namespace iskra::test
