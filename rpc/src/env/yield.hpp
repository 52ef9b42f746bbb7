#pragma once

#include <iskra/actors/actor.hpp>
#include <iskra/actors/this_thread.hpp>

#include <utility>

namespace iskra::detail {

/// For an actor with more to do: a message straight to itself would only extend its turn. In a simulation
/// every message is a turn of its own.
template <class A, class Message>
void send_after_others(ActorRef<A> actor, Message message) {
  if (this_thread::is_simulated()) {
    actor.send(message);
  } else {
    Loop& loop = actor.loop();
    loop.post([actor = std::move(actor), message] { actor.send(message); });
  }
}

}  // namespace iskra::detail
