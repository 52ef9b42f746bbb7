#include "actors.hpp"

#include <iskra/scheduler/listener.hpp>

#include <map>
#include <memory>

namespace iskra::test {
namespace {

struct ActorNews : Listener {
  void on_event(const ListenerEvent& heard) override {
    const auto* update = std::get_if<event::ActorsUpdated>(&heard.what);
    if (update == nullptr) return;
    ++events;
    largest_event = std::max(largest_event, update->actors.size());
    for (const ActorInfo& actor : update->actors) actors[actor.name] = actor;
  }

  template <class Figure>
  Figure total(const std::string& name, Figure ActorPlace::*figure) const {
    Figure sum = 0;
    for (const ActorPlace& place : actors.at(name).places) sum += place.*figure;
    return sum;
  }

  std::map<std::string, ActorInfo> actors;
  int events = 0;
  std::size_t largest_event = 0;
};

std::shared_ptr<ActorNews> listen_to_actors(Simulation& cluster) {
  auto news = std::make_shared<ActorNews>();
  cluster.run([&news](Context& context) { context.add_listener(news); });
  return news;
}

TEST_CASE(
    "listeners hear where an actor runs and how many messages it handles, and then nothing while it rests") {
  Cluster cluster;
  const auto news = listen_to_actors(cluster);
  const auto counter =
      cluster.actors.spawn<Counter>({.name = "counter", .placement = Placement::on_executor("2")}).get();
  for (int sent = 0; sent < 300; ++sent) {
    counter.send(Add{1});
    cluster.run_for(10ms);
  }
  const ActorInfo& heard = news->actors.at("counter");
  CHECK(heard.state == "RUNNING");
  REQUIRE(heard.places.size() == 1);
  CHECK(heard.places[0].executor == "2");
  CHECK(heard.places[0].messages_per_second == doctest::Approx(100).epsilon(0.05));

  cluster.run_for(3s);
  CHECK(heard.handled == 300);
  CHECK(heard.places[0].messages_per_second == 0);
  const int events = news->events;
  cluster.run_for(1min);
  CHECK(news->events == events);

  counter.send(Add{1});
  cluster.stop();
  CHECK(heard.state == "STOPPED");
  CHECK(heard.handled == 301);
  CHECK(heard.places.at(0).executor == "2");
  CHECK(heard.places.at(0).actors == 0);
}

TEST_CASE(
    "listeners hear of restarts with their causes, of the messages that wait meanwhile, and of a death") {
  Cluster cluster;
  const auto news = listen_to_actors(cluster);
  const Supervision supervision{.on_error = OnError::restart, .max_restarts = 1, .first_backoff = 5s};
  const auto counter = cluster.actors.spawn<Counter>({.name = "counter", .supervision = supervision}).get();
  counter.send(Fail{});
  for (int sent = 0; sent < 1000; ++sent) counter.send(Add{1});
  cluster.run_for(3s);
  const ActorInfo& heard = news->actors.at("counter");
  CHECK(news->total("counter", &ActorPlace::queued) <= 1000);
  CHECK(news->total("counter", &ActorPlace::queued) >= 1000 * 16 / 17);
  CHECK(heard.state == "RESTARTING");
  REQUIRE(heard.restarts == 1);
  CHECK(heard.last_restarts.at(0).cause == "the counter broke");

  cluster.run_for(5s);
  CHECK(news->total("counter", &ActorPlace::queued) == 0);
  CHECK(heard.state == "RUNNING");
  const std::string first_place = heard.places.at(0).executor;
  cluster.crash_under(counter);
  cluster.run_for(2s);
  CHECK(heard.state == "RESTARTING");
  cluster.run_for(6s);
  CHECK(heard.places.at(0).executor != first_place);
  REQUIRE(heard.restarts == 2);
  CHECK(heard.last_restarts.at(1).executor == first_place);
  CHECK_SAYS(heard.last_restarts.at(1).cause, "was lost");

  counter.send(Fail{});
  counter.send(Fail{});
  cluster.run_for(10s);
  CHECK(heard.state == "DEAD");
  CHECK_SAYS(heard.exit_reason, "the limit of max_restarts");
}

TEST_CASE("a sharded group is one entry, however many members it has and however often they restart") {
  Cluster cluster;
  const auto news = listen_to_actors(cluster);
  const auto group =
      cluster.actors
          .spawn_sharded<Counter>({.name = "group", .supervision = {.on_error = OnError::restart}}, 6)
          .get();
  for (int key = 0; key < 400; ++key) group[std::to_string(key)].send(Fail{});
  cluster.run_for(3s);
  REQUIRE(news->actors.size() == 1);
  const ActorInfo& heard = news->actors.at("group");
  CHECK(heard.places.size() == 3);
  CHECK(news->total("group", &ActorPlace::shards) == 6);
  CHECK(news->total("group", &ActorPlace::actors) == 400);
  CHECK(heard.handled == 400);
  CHECK(heard.restarts == 400);
  CHECK(heard.last_restarts.size() == 10);
}

TEST_CASE("more actors than one sample or one event holds are all heard of in turn") {
  Cluster cluster({.executors = 1});
  const auto news = listen_to_actors(cluster);
  std::vector<Future<RpcEndpointRef<Counter>>> spawns;
  spawns.reserve(1100);
  for (int number = 0; number < 1100; ++number)
    spawns.push_back(cluster.actors.spawn<Counter>(std::to_string(number)));
  for (auto& spawned : spawns) spawned.get().send(Add{1});
  cluster.run_for(6s);
  CHECK(std::ranges::count_if(news->actors, [](const auto& actor) { return actor.second.handled == 1; }) ==
        1100);
  CHECK(news->largest_event <= 1000);
}

TEST_CASE("actors are not sampled until something listens") {
  Cluster cluster;
  const auto counter = cluster.actors.spawn<Counter>("counter").get();
  cluster.run_for(5s);
  CHECK(cluster.trace().text().find("SampleUnits") == std::string::npos);

  const auto news = listen_to_actors(cluster);
  cluster.run_for(2s);
  counter.send(Add{1});
  cluster.run_for(2s);
  CHECK(cluster.trace().text().find("SampleUnits") != std::string::npos);
  CHECK(news->actors.at("counter").handled == 1);
}

}  // namespace
}  // namespace iskra::test
