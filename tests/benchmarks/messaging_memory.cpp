// bench_messaging_memory flood [SECONDS]: a thread and a coroutine flood far slower receivers, locally,
// through a relay and over TLS. Prints the resident memory as time passes. bench_messaging_memory idle: the
// resident memory of a million endpoints that have each had a message.

#include <iskra/actors/this_thread.hpp>
#include <iskra/base/text.hpp>
#include <iskra/rpc/rpc_env.hpp>

#include <fmt/core.h>
#include <unistd.h>

#include <atomic>
#include <fstream>

namespace {

using namespace std::chrono_literals;

std::atomic<bool> is_over{false};

long resident_mebibytes() {
  long pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * ::sysconf(_SC_PAGESIZE) >> 20;
}

struct Item {
  long number = 0;
};

struct Count {};

struct Taking {
  using Messages = iskra::Messages<Item>;
};

/// Takes at least 20 µs a message, which is hundreds of times what sending one does.
struct Slow : iskra::RpcEndpoint {
  using Messages = iskra::Messages<Item, Count>;

  void receive(Item item) {
    if (item.number != in_order) throw std::logic_error("a message was lost or overtaken");
    if (++in_order % 100 == 0) ::usleep(2000);
  }

  long receive_and_reply(Count) const { return in_order; }
  void on_error(std::exception_ptr error) override {
    iskra::invariant(false, iskra::error_text(error).c_str());
  }

  long in_order = 0;
};

struct Relay : iskra::RpcEndpoint {
  using Messages = iskra::Messages<Item>;
  explicit Relay(iskra::RpcEndpointRef<Taking> receiver) : next(receiver) {}
  void receive(Item item) const { next.send(item); }
  iskra::RpcEndpointRef<Taking> next;
};

struct Fast : iskra::RpcEndpoint {
  using Messages = iskra::Messages<>;
  explicit Fast(iskra::RpcEndpointRef<Taking> receiver) : next(receiver) {}
  void on_start() override { detach(flood()); }

  iskra::Future<void> flood() {
    for (long number = 0; !is_over; ++number) co_await next.send(Item{number});
  }

  iskra::RpcEndpointRef<Taking> next;
};

void flood(iskra::Node& node, std::chrono::seconds length) {
  const std::string key = iskra::generate_key();
  const auto far_node = iskra::make_threaded_node("far");
  iskra::RpcEnv far(*far_node, iskra::make_tcp_transport(*far_node),
                    {.listen = iskra::ListenSettings{}, .key = key});
  iskra::RpcEnv near(node, iskra::make_tcp_transport(node), {.key = key});

  std::vector<iskra::RpcEndpointRef<Slow>> receivers;
  std::vector<iskra::Future<void>> threads;
  for (iskra::RpcEnv* owner : {&near, &far}) {
    const auto add_receiver = [&](std::string_view sender) {
      const std::string name = iskra::concat(owner == &near ? "local" : "remote", " from ", sender);
      const auto own = owner->setup_endpoint<Slow>({.name = name, .isolated = true});
      return receivers.emplace_back(owner == &near ? own : near.lookup<Slow>(name, *far.address()).get());
    };
    const auto start_thread = [&](iskra::RpcEndpointRef<Taking> receiver) {
      threads.push_back(node.start_thread("fast", [receiver] {
        for (long number = 0; !is_over; ++number) receiver.send(Item{number});
      }));
    };
    near.setup_endpoint<Fast>({.name = iskra::concat("fast ", receivers.size())},
                              add_receiver("a coroutine"));
    start_thread(add_receiver("a thread"));
    start_thread(near.setup_endpoint<Relay>({.name = iskra::concat("relay ", receivers.size())},
                                            add_receiver("a relay")));
  }

  for (int sixth = 1; sixth <= 6; ++sixth) {
    iskra::this_thread::sleep_for(iskra::Duration(length) / 6);
    fmt::print("{} s: {} MiB\n", length.count() * sixth / 6, resident_mebibytes());
  }
  is_over = true;
  for (iskra::Future<void>& thread : threads) thread.get();
  for (const auto& receiver : receivers)
    fmt::print("{}: {} messages in order\n", receiver.name(), receiver.ask(Count{}).get());
}

void idle(iskra::Node& node) {
  iskra::RpcEnv env(node);
  iskra::RpcEndpointRef<Slow> last;
  for (int number = 0; number < 1'000'000; ++number) {
    last = env.setup_endpoint<Slow>({.name = iskra::concat("endpoint-", number)});
    last.send(Item{0});
  }
  last.ask(Count{}).get();
  fmt::print("1000000 idle endpoints: {} MiB\n", resident_mebibytes());
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view what = argc > 1 ? argv[1] : "";
  const auto node = iskra::make_threaded_node("near");
  if (what == "flood") {
    flood(*node, std::chrono::seconds(argc > 2 ? std::stoi(argv[2]) : 60));
  } else if (what == "idle") {
    idle(*node);
  } else {
    fmt::print(stderr, "usage: bench_messaging_memory flood [SECONDS] | idle\n");
    return 2;
  }
}
