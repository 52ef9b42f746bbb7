#pragma once

#include <iskra/actor_jobs.hpp>
#include <iskra/iskra.hpp>

namespace ping_pong {

struct Ping {
  int hits = 0;
};

struct Ponger : iskra::RpcEndpoint {
  using Messages = iskra::Messages<Ping>;
  int receive_and_reply(Ping ping) const { return ping.hits + 1; }
};

struct Play {
  iskra::RpcEndpointRef<Ponger> partner;
  int rounds = 0;
};

struct Pinger : iskra::RpcEndpoint {
  using Messages = iskra::Messages<Play>;

  iskra::Future<int> receive_and_reply(Play play) {
    int hits = 0;
    for (int round = 0; round < play.rounds; ++round) hits = co_await play.partner.ask(Ping{hits + 1});
    co_return hits;
  }
};

/// Returns how often the ball was hit: twice a round.
inline int play(iskra::Context& context, int rounds) {
  const auto ponger = context.spawn<Ponger>("ponger");
  return context.spawn<Pinger>("pinger").ask(Play{ponger, rounds}).get();
}

}  // namespace ping_pong
