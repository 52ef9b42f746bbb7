#include "rig.hpp"

#include <boost/pfr/core.hpp>
#include <future>
#include <limits>
#include <stdexcept>

namespace iskra::test {
namespace {

TEST_CASE("listeners hear a job's events in order, with what an event log needs") {
  Rig rig;
  rig.add("a1", 2);
  const RddId maps = rig.source(1);
  const RddId reduced = rig.cached(rig.shuffled({maps}, 1));
  rig.submit(reduced, {{"key", "value"}});
  rig.advance(1s);
  rig.end(rig.task(maps, 0), TaskSuccess{MapStatus{}, {}}, {.input_bytes = 42});
  rig.finish();

  Ints order;
  for (const ListenerEvent& event : rig.events) order.push_back(static_cast<int>(event.what.index()));
  Ints expected;
  for (const auto& what : std::vector<decltype(ListenerEvent::what)>{
           event::ExecutorAdded{}, event::JobStart{}, event::StageSubmitted{}, event::TaskStart{},
           event::TaskEnd{}, event::StageCompleted{}, event::StageSubmitted{}, event::TaskStart{},
           event::BlockUpdated{}, event::TaskEnd{}, event::StageCompleted{}, event::JobEnd{}}) {
    expected.push_back(static_cast<int>(what.index()));
  }
  REQUIRE(order == expected);
  const event::JobStart start = rig.heard<event::JobStart>().at(0);
  CHECK(start.name == "collect at main.cpp:7");
  CHECK(start.properties.at("key") == "value");
  CHECK(start.stages.at(1).parents == std::vector{start.stages.at(0).id});
  CHECK(start.stages.at(1).rdds.at(0).storage == StorageLevel::memory_only);
  CHECK_FALSE(start.stages.at(0).submission_time.has_value());
  const event::TaskEnd end = rig.heard<event::TaskEnd>().at(0);
  CHECK(rig.heard<event::BlockUpdated>().at(0).rdd == reduced);
  CHECK(end.task.executor == "a1");
  CHECK(end.task.host == "a");
  CHECK(end.metrics.input_bytes == 42);
  CHECK(rig.events.at(4).time - end.task.launch_time == 1s);
}

TEST_CASE("a listener that throws does not keep others from hearing") {
  struct Throwing : Listener {
    void on_event(const ListenerEvent&) override { throw std::runtime_error("deaf"); }
  };
  Rig rig;
  rig.scheduler().add_listener(std::make_shared<Throwing>());
  rig.add("a1");
  rig.submit(rig.source(1));
  rig.finish();
  CHECK(rig.warnings_with("deaf") == std::ssize(rig.events));
  CHECK(rig.heard<event::JobEnd>().size() == 1);
}

TEST_CASE("a stuck listener does not hold jobs up, and later learns how many events it missed") {
  struct Stuck : Listener {
    void on_event(const ListenerEvent& event) override {
      released.wait();
      const auto* dropped = std::get_if<event::EventsDropped>(&event.what);
      (dropped != nullptr ? missed : heard) += dropped != nullptr ? dropped->count : 1;
    }
    std::shared_future<void> released;
    std::uint64_t heard = 0;
    std::uint64_t missed = 0;
  };
  struct Waiter : JobWaiter {
    void task_succeeded(int, Bytes) override {}
    void job_succeeded() override { done.set_value(); }
    void job_failed(std::exception_ptr error) override { done.set_error(error); }
    Promise<void> done;
  };

  const auto node = make_threaded_node("driver");
  RpcEnv env(*node);
  Scheduler scheduler(*node, env, {.listener_queue_capacity = 10}, {});
  std::promise<void> release;
  const auto listener = std::make_shared<Stuck>();
  listener->released = release.get_future().share();
  scheduler.add_listener(listener);
  for (JobId job = 0; job < 50; ++job) {
    auto waiter = std::make_unique<Waiter>();
    Future<void> done = waiter->done.future();
    scheduler.submit({.job = job, .lineage = {RddDescription{}}, .waiter = std::move(waiter)});
    done.get();
  }
  release.set_value();
  scheduler.stop().get();
  CHECK(listener->heard == 10);
  CHECK(listener->missed == 90);
  CHECK(scheduler.left_over_state().get().empty());
}

struct IdleScheduler {
  std::shared_ptr<Node> node = make_threaded_node("driver");
  RpcEnv env{*node};
  Scheduler scheduler{*node, env, {}, {}};
};

struct Recorder : Listener {
  void on_event(const ListenerEvent& event) override { events.push_back(event); }
  std::vector<ListenerEvent> events;
};

TEST_CASE("a feed gives back a task as it was posted, whatever its numbers") {
  IdleScheduler idle;
  const auto feed = idle.scheduler.events().open_feed(1 << 20);
  const Future<void> arrived = feed->arrival();
  CHECK_FALSE(arrived.is_ready());
  const event::TaskEnd posted{
      {std::numeric_limits<TaskId>::max(), -1, 128, TaskKind::shuffle_map, 127, 1 << 30, 3, "",
       std::string(500, 'h'), TaskLocality::rack_local, true, Instant(-1h)},
      TaskSuccess{},
      {.deserialize_time = -1ns, .input_bytes = 1 << 14, .peak_memory_bytes = ~std::uint64_t{0}}};
  idle.scheduler.events().post(posted);
  CHECK(arrived.is_ready());
  Recorder heard;
  feed->deliver(heard);
  const auto& end = std::get<event::TaskEnd>(heard.events.at(0).what);
  CHECK(encode(end.metrics) == encode(posted.metrics));
  CHECK(boost::pfr::structure_tie(end.task) == boost::pfr::structure_tie(posted.task));
  CHECK(feed->waiting_bytes() == 0);
}

TEST_CASE("a feed that nobody reads stays within its bound, keeps the ends of jobs, and harms no other") {
  IdleScheduler idle;
  detail::EventBus& bus = idle.scheduler.events();
  constexpr std::size_t limit = 200'000;
  const auto neglected = bus.open_feed(limit);
  const auto ample = bus.open_feed(100 << 20);
  for (JobId job = 0; job < 10; ++job) {
    for (int task = 0; task < 1000; ++task) bus.post(event::TaskStart{{.host = std::string(100, 'h')}});
    bus.post(event::JobEnd{job, std::nullopt});
  }
  CHECK(neglected->waiting_bytes() < 2 * limit);
  Recorder all;
  Recorder some;
  ample->deliver(all);
  neglected->deliver(some);
  CHECK(all.events.size() == 10'010);
  std::uint64_t accounted = 0;
  int ends = 0;
  for (const ListenerEvent& event : some.events) {
    const auto* gap = std::get_if<event::EventsDropped>(&event.what);
    accounted += gap != nullptr ? gap->count : 1;
    ends += std::holds_alternative<event::JobEnd>(event.what) ? 1 : 0;
  }
  CHECK(some.events.size() < 3000);
  CHECK(accounted == 10'010);
  CHECK(ends == 10);
}

}  // namespace
}  // namespace iskra::test
