#include <iskra/actors/node.hpp>

#include "actor_jobs/snapshots.hpp"
#include "io/object_store.hpp"
#include "stores/saving.hpp"

namespace iskra::test {
namespace {

using detail::OutputCommitter;

TEST_SUITE_BEGIN("every store");

TEST_CASE("only the reported attempt is published, and the others leave nothing") {
  on_each_store([](Store& store) {
    ManualSave saves(store);
    OutputCommitter committer(*store.files, saves.plan(SaveMode::create, 1));
    saves.attempt(committer.staging(), 0, "failed");
    const auto killed = saves.attempt(committer.staging(), 0, "killed");
    auto late = saves.attempt(committer.staging(), 0, "late");
    committer.accept(0, saves.attempt(committer.staging(), 0, "reported")->commit());
    saves.attempt(committer.staging(), 0, "given up for lost")->commit();
    CHECK(saves.output() == Strings{"_temporary"});
    committer.publish();
    CHECK(store.uploads() == 0);

    CHECK_THROWS_AS(late->commit(), Error);
    late.reset();
    check_fails(ErrorKind::not_found, {"does not share"},
                [&] { saves.attempt(committer.staging(), 0, "later"); });
    CHECK(saves.output() == Strings{"_SUCCESS", "reported"});
  });
}

TEST_CASE("an aborted save leaves the directory as it was") {
  on_each_store([](Store& store) {
    ManualSave saves(store);
    const auto abort_a_save = [&](SaveMode mode) {
      std::unique_ptr<detail::PartFile> running;
      {
        OutputCommitter committer(*store.files, saves.plan(mode, 5));
        for (int partition = 0; partition < 4; ++partition)
          saves.attempt(committer.staging(), partition, "new")->commit();
        running = saves.attempt(committer.staging(), 4, "new");
      }
      CHECK(store.uploads() == 0);
    };
    abort_a_save(SaveMode::create);
    CHECK(store.names().empty());
    saves.save(SaveMode::create, 3, "old");
    check_fails(ErrorKind::already_exists, {store / "out"}, [&] { saves.save(SaveMode::create, 1, "new"); });
    abort_a_save(SaveMode::replace);
    CHECK(saves.output() == Strings{"_SUCCESS", "old0", "old1", "old2"});
    saves.save(SaveMode::replace, 2, "new");
    CHECK(saves.output() == Strings{"_SUCCESS", "new0", "new1"});
  });
}

TEST_CASE("a save resumes with what was committed, unless it is another save") {
  on_each_store([](Store& store) {
    ManualSave saves(store);
    for (const std::string identity : {"first", "other"}) {
      store.files->remove(store / "out");
      {
        OutputCommitter committer(*store.files, saves.plan(SaveMode::resume, 3, "first"));
        saves.attempt(committer.staging(), 1, "kept")->commit();
        saves.attempt(committer.staging(), 1, "kept")->commit();
        saves.attempt(committer.staging(), 2, "not committed");
      }
      CHECK(store.uploads() == (store.has_objects() ? 1 : 0));
      saves.save(SaveMode::resume, 3, identity);
      CHECK(saves.output() ==
            Strings{"_SUCCESS", identity + "0", identity == "first" ? "kept" : "other1", identity + "2"});
      CHECK(saves.save(SaveMode::resume, 3, identity).empty());
    }
  });
}

TEST_CASE("removing an unfinished save's directory removes its uploads, and no neighbour's") {
  on_each_store([](Store& store) {
    ManualSave saves(store);
    auto plan = saves.plan(SaveMode::create, 1);
    plan.directory += " +%20";
    OutputCommitter neighbour(*store.files, plan);
    neighbour.accept(0, saves.attempt(neighbour.staging(), 0, "neighbour")->commit());
    {
      const OutputCommitter committer(*store.files, saves.plan(SaveMode::resume, 2));
      saves.attempt(committer.staging(), 0, "kept")->commit();
    }
    store.files->remove(store / "out");
    neighbour.publish();
    CHECK(store.files->read_file(store / "out +%20/part-00000") == "neighbour");
  });
}

TEST_CASE("an actor's snapshots pass to its next owner, and the earlier one can save no more") {
  on_each_store([](Store& store) {
    set_log_level(LogLevel::error);
    const auto node = make_threaded_node("snapshots");
    const auto take_over = [&] {
      return std::make_shared<actor_jobs::SnapshotStore>(
          store.files, node->isolated_loop("files"),
          actor_jobs::claim_state(*store.files, store / "state", {"Bank", 1}, 2));
    };
    const auto state = [](const char* text) { return detail::StateSnapshot{.type_name = text}; };
    const auto loaded = [](const auto& snapshots, const char* key) {
      return snapshots->load(key).get().value_or(detail::StateSnapshot{"nothing"}).type_name;
    };
    const auto first = take_over();
    CHECK(loaded(first, "Ann/1") == "nothing");
    auto other_key = first->save("bob", state("of bob"));
    first->save("Ann/1", state("saved")).get();
    other_key.get();

    std::unique_ptr<detail::UploadFile> under_way;
    const auto bob = store / "state/actors/%42ank/shards-2/1/bob.state";
    if (store.has_objects()) {
      REQUIRE(store.files->status(bob));
      under_way = store.files->object_store(bob)->begin_upload(bob);
      under_way->close();
    }
    const auto second = take_over();
    if (under_way) {
      check_fails(ErrorKind::not_found, {bob},
                  [&] { store.files->object_store(bob)->publish(bob, under_way->ticket()); });
    }
    check_fails(ErrorKind::refused, {"replaced"}, [&] { first->save("Ann/1", state("stale")).get(); });
    check_fails(ErrorKind::refused, {"replaced"}, [&] { loaded(first, "Ann/1"); });
    CHECK(loaded(second, "Ann/1") == "saved");
    second->save("Ann/1", state("saved again")).get();
    const auto third = take_over();
    CHECK(loaded(third, "Ann/1") == "saved again");
    CHECK(loaded(third, "bob") == "of bob");
    set_log_level(LogLevel::warning);
  });
}

TEST_SUITE_END();

}  // namespace
}  // namespace iskra::test
