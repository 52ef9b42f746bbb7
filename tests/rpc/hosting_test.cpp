#include <iskra/rpc/hosting.hpp>

#include "testbed.hpp"

namespace iskra::test {
namespace {

using detail::Hosting;

struct Fragile : Recorder {
  Fragile(Journal& journal, int number) : Recorder(journal), life(number) {}
  ~Fragile() override { journal_.add(concat("destroyed ", life)); }

  void on_start() override {
    every(10s, [this] { journal_.add(concat("tick ", life)); }).detach();
    detach(linger());
  }

  Future<void> linger() {
    co_await sleep_for(15s);
    journal_.add(concat("woke ", life));
  }

  void receive(Release) {}
  Future<void> receive(Note note) {
    if (note.text == "fail") throw std::runtime_error("failed");
    journal_.add(concat(note.text, ' ', life));
    co_return;
  }

  void on_error(std::exception_ptr /*error*/) override {}

  int life;
};

/// Restarts its endpoint once, a second after it has failed.
struct Supervisor : detail::EndpointOwner {
  explicit Supervisor(Journal& events) : journal(events) {}

  detail::EndpointId address() const override { return {}; }

  void started(detail::InboxControl& control) override {
    inbox = &control;
    inbox->install(std::make_unique<Fragile>(journal, ++lives));
  }

  void failed(const std::exception_ptr& /*error*/) override {
    if (lives == 2) return inbox->abort(ErrorKind::stopped, "it failed twice");
    inbox->discard();
    inbox->after(1s, [this] { started(*inbox); }).detach();
  }

  void stopped() override { journal.add("stopped"); }

  Journal& journal;
  detail::InboxControl* inbox = nullptr;
  int lives = 0;
};

void supervise(RpcEnv& env, std::string_view name, Journal& journal) {
  Hosting::adopt(env, {std::string(name)}, detail::EndpointTypeOf<Fragile>::value,
                 std::make_unique<Supervisor>(journal));
}

TEST_CASE("an owner replaces an endpoint under its waiting messages, and nothing of the old one runs on") {
  for (const bool is_remote : {false, true}) {
    in_simulations([&](Testbed& bed) {
      RpcEnv& server = bed.server();
      supervise(server, "fragile", bed.journal);
      const auto ref =
          (is_remote ? bed.client() : server).endpoint_ref<Fragile>("fragile", *server.address());
      for (const char* text : {"before", "fail", "after"}) ref.send(Note{text});
      bed.simulation->run_for(18s);
      CHECK(bed.journal.lines() == Lines{"before 1", "destroyed 1", "after 2", "tick 2", "woke 2"});

      ref.send(Note{"fail"});
      Future<std::string> reply = ref.ask(Echo{"never"});
      CHECK_THROWS_AS(reply.get(), Error);
      bed.simulation->run_for(30s);
      CHECK(bed.journal.lines().size() == 7);
      CHECK(bed.journal.lines().back() == "stopped");
    });
  }
}

/// Leads every movable reference to the local endpoint of its name, which it creates at the first message.
struct Creating : detail::EndpointRouter {
  Creating(RpcEnv& home, Journal& events) : env(home), journal(events) {}

  detail::Target local(const detail::EndpointId& id) const {
    return Hosting::local_target(env, id.name(), id.lane);
  }

  bool send(const detail::EndpointId& id, detail::AnyMessage& message,
            detail::WithoutCredit without_credit) override {
    return detail::send(local(id), message, without_credit);
  }

  void ask(const detail::EndpointId& id, detail::AnyMessage message, const detail::MessageType& reply_type,
           const RpcTimeout* timeout, detail::ReplyCallback callback) override {
    detail::ask(local(id), std::move(message), reply_type, timeout, std::move(callback));
  }

  Future<void> credit(const detail::EndpointId& id) override { return detail::credit(local(id)); }
  void activate(std::string_view name) noexcept override { supervise(env, name, journal); }

  RpcEnv& env;
  Journal& journal;
};

TEST_CASE("a router takes over movable references, and may create the receiver of a message") {
  on_both_transports([](Testbed& bed) {
    RpcEnv& server = bed.server();
    Hosting::set_router(server, std::make_shared<Creating>(server, bed.journal));
    detail::Target movable = Hosting::local_target(server, "shard@7", Lane::user);
    movable.id.peer = detail::movable_peer;
    CHECK(RpcEndpointRef<Fragile>(movable).ask(Echo{"routed"}).get() == "routed");

    const auto remote = bed.client().endpoint_ref<Fragile>("on demand", *server.address());
    CHECK(remote.ask(Echo{"created"}).get() == "created");
  });
}

}  // namespace
}  // namespace iskra::test
