// Finds, shrinks and draws a race in a small protocol. Two clients add one to a counter under a lease, so
// that a dead client cannot hold the lock for ever. The bug: a client that stalls writes after its lease is
// over.
//
// The report goes to stderr and a Mermaid diagram to stdout. It exits with 0 once it has found the race, and
// seen the repaired store pass the same seeds.

#include <iskra/sim/explore.hpp>

#include <chrono>
#include <cstdio>
#include <optional>

using namespace std::chrono_literals;

struct Lease {
  int number = 0;
  int counter = 0;
};

struct Acquire {
  using Reply = std::optional<Lease>;
};

struct Write {
  int lease = 0;
  int counter = 0;
};

struct Store : iskra::RpcEndpoint {
  using Messages = iskra::Messages<Acquire, Write>;

  explicit Store(bool repaired) : refuses_old_leases(repaired) {}

  std::optional<Lease> receive_and_reply(Acquire) {
    if (now() < lease_ends) return std::nullopt;
    lease_ends = now() + 100ms;
    return Lease{++lease, counter};
  }

  void receive(Write write) {
    if (refuses_old_leases && write.lease != lease) return;
    counter = write.counter;
    ++writes;
    lease_ends = now();
  }

  bool refuses_old_leases;
  iskra::Instant lease_ends;
  int lease = 0;
  int counter = 0;
  int writes = 0;
};

struct Client : iskra::RpcEndpoint {
  using Messages = iskra::Messages<>;

  explicit Client(iskra::RpcEndpointRef<Store> where) : store(where) {}

  void on_start() override { increment(); }

  void increment() {
    when_ready(store.ask(Acquire{}), [this](iskra::Future<std::optional<Lease>> reply) {
      if (const auto lease = reply.error() ? std::nullopt : reply.get()) {
        store.send(Write{lease->number, lease->counter + 1});
      } else {
        retry = after(60ms, [this] { increment(); });
      }
    });
  }

  iskra::RpcEndpointRef<Store> store;
  iskra::Timer retry;
};

iskra::SimulatedTest counter_test(bool repaired) {
  return [repaired](iskra::Simulation& cluster) {
    cluster.node("server",
                 [=](iskra::RpcEnv& env) { env.setup_endpoint<Store>({.name = "store"}, repaired); });
    for (const char* name : {"alice", "bob"}) {
      cluster.node(name, [server = cluster.address("server")](iskra::RpcEnv& env) {
        env.setup_endpoint<Client>({.name = "client"}, env.endpoint_ref<Store>("store", server));
      });
    }
    cluster.add_invariant("no increment is lost", [&cluster] {
      const auto* store = cluster.inspect<Store>("server", "store");
      return store == nullptr || store->counter == store->writes;
    });
    cluster.run_for(3s);
  };
}

int main() {
  const iskra::ExploreOptions options{
      .seeds = 300,
      .faults = {
          .most_faults = 8, .within = 100ms, .within_messages = 8, .longest = 1s, .spared = {"server"}}};

  const iskra::Exploration broken = iskra::explore(options, counter_test(false));
  if (!broken.failure) return 1;
  std::fputs(broken.failure->trace.mermaid().c_str(), stdout);

  return iskra::explore(options, counter_test(true)) ? 0 : 1;
}
