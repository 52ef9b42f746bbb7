#pragma once

#include <iskra/actor_jobs.hpp>
#include <iskra/actors/this_thread.hpp>
#include <iskra/base/text.hpp>
#include <iskra/sim/simulation.hpp>

#include <doctest/doctest.h>

#include <chrono>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace iskra::test {

using namespace std::chrono_literals;

struct Add {
  int amount = 0;
};
struct Get {
  using Reply = int;
};
struct Where {
  using Reply = std::string;
};
struct Fail {};
struct Quit {};
struct Save {};

struct Readable {
  using Messages = iskra::Messages<Get>;
};

/// Keeps no state across restarts.
struct Counter : RpcEndpoint {
  using Messages = iskra::Messages<Add, Get, Where, Fail, Quit>;

  explicit Counter(int start = 0) : total(start) {
    if (start < 0) throw std::invalid_argument("a counter cannot start below zero");
  }

  void receive(Add add) { total += add.amount; }
  void receive(Fail) { throw std::runtime_error("the counter broke"); }
  void receive(Quit) { stop(); }
  int receive_and_reply(Get) const { return total; }
  std::string receive_and_reply(Where) const { return env().self().name; }

  int total;
};

struct Total {
  static constexpr std::string_view type_name = "test.Total";
  static constexpr int type_version = 1;
  int value = 0;
};

struct SavedCounter : ClusterEndpoint {
  using Messages = iskra::Messages<Add, Get, Where, Fail, Quit, Save>;

  void receive(Add add) { saved_state.value += add.amount; }
  void receive(Fail) { throw std::runtime_error("the counter broke"); }
  void receive(Quit) { stop(); }
  int receive_and_reply(Get) const { return saved_state.value; }
  std::string receive_and_reply(Where) const { return env().self().name; }
  Future<int> receive_and_reply(Save) { return reply_when_saved(saved_state.value); }

  Total saved_state;
};

/// The text of the future's error.
template <class T>
std::string failure_of(Future<T> future) {
  future.wait();
  return future.error() ? error_text(future.error()) : "no error";
}

template <class T>
ErrorKind kind_of(Future<T> future) {
  try {
    future.get();
  } catch (const Error& error) {
    return error.kind();
  }
  FAIL("it did not fail");
  return {};
}

/// A simulated cluster with a checkpoint directory, whose `actors` the test uses directly.
struct Cluster : Simulation {
  explicit Cluster(SimulationOptions options = {.executors = 3})
      : Simulation(std::move(options)), actors(run([](Context& context) {
          context.set_checkpoint_dir("/checkpoints");
          return context.actors();
        })) {}

  template <class P>
  std::string where(const RpcEndpointRef<P>& actor) {
    return actor.ask(Where{}).get();
  }

  /// Kills the actor's executor, and lets the driver notice.
  template <class P>
  void crash_under(const RpcEndpointRef<P>& actor) {
    inject(fault::crash(where(actor)));
    run_for(10ms);
  }

  Actors actors;
};

#define CHECK_SAYS(text, part) CHECK(doctest::String((text).c_str()) == doctest::Contains(part))

}  // namespace iskra::test
