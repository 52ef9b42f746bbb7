#include <iskra/actors/this_thread.hpp>
#include <iskra/base/text.hpp>
#include <iskra/rpc/rpc_env.hpp>

#include <cstdio>
#include <cstdlib>
#include <optional>

#include "benchmarks/workloads.hpp"
#include "support/program.hpp"

namespace bench {
namespace {

constexpr const char* key_variable = "ISKRA_BENCH_COUNTER_KEY";

struct Reset {};
struct Add {};
struct AddAndGet {};

struct Counter : iskra::RpcEndpoint {
  using Messages = iskra::Messages<Reset, Add, AddAndGet>;

  void receive(Reset) { count = 0; }
  void receive(Add) { ++count; }
  std::int64_t receive_and_reply(AddAndGet) { return ++count; }

  std::int64_t count = 0;
};

struct Drive {
  iskra::RpcEndpointRef<Counter> counter;
  int sends = 0;
  int asks = 0;
};

struct Sender : iskra::RpcEndpoint {
  using Messages = iskra::Messages<Drive>;

  iskra::Future<std::int64_t> receive_and_reply(Drive drive) {
    drive.counter.send(Reset{});
    for (int sent = 0; sent < drive.sends; ++sent) co_await drive.counter.send(Add{});
    std::int64_t count = 0;
    for (int asked = 0; asked < drive.asks; ++asked) count = co_await drive.counter.ask(AddAndGet{});
    co_return count;
  }
};

/// Ends the process when its peer has gone.
struct Doorman : iskra::RpcEndpoint {
  using Messages = iskra::Messages<>;
  void on_disconnected(const iskra::RpcPeer& /*peer*/) override { std::_Exit(0); }
};

/// The endpoints, and the other process once it is needed. They stay warm between runs.
class Rig {
 public:
  static Rig& get() {
    static Rig rig;
    return rig;
  }

  std::string drive_local(int sends, int asks) { return drive({near_, sends, asks}); }

  std::string drive_remote(int sends, int asks) {
    if (!far_) {
      other_.emplace(std::vector<std::string>{"/proc/self/exe"},
                     iskra::test::ProgramOptions{
                         .environment = {iskra::concat(key_variable, '=', env_.settings().key)}});
      if (!iskra::test::eventually([&] { return other_->output().ends_with('\n'); })) {
        throw std::runtime_error("the counter's process did not start: " + other_->errors());
      }
      const std::string line = other_->output();
      far_ = env_.lookup<Counter>("counter@" + line.substr(0, line.size() - 1)).get();
    }
    return drive({far_, sends, asks});
  }

 private:
  std::string drive(const Drive& drive) { return std::to_string(sender_.ask(drive).get()); }

  std::optional<iskra::test::Program> other_;
  std::shared_ptr<iskra::Node> node_ = iskra::make_threaded_node("sender");
  iskra::RpcEnv env_{*node_, iskra::make_tcp_transport(*node_), {.key = iskra::generate_key()}};
  iskra::RpcEndpointRef<Sender> sender_ = env_.setup_endpoint<Sender>({.name = "sender"});
  iskra::RpcEndpointRef<Counter> near_ = env_.setup_endpoint<Counter>({.name = "counter"});
  iskra::RpcEndpointRef<Counter> far_;
};

}  // namespace

void serve_if_counter() {
  const char* key = std::getenv(key_variable);
  if (!key) return;
  const auto node = iskra::make_threaded_node("counter");
  iskra::RpcEnv env(*node, iskra::make_tcp_transport(*node), {.listen = iskra::ListenSettings{}, .key = key});
  env.setup_endpoint<Counter>({.name = "counter"});
  env.setup_endpoint<Doorman>({.name = "doorman"});
  std::puts(env.address()->to_string().c_str());
  std::fflush(stdout);
  for (;;) iskra::this_thread::sleep_for(std::chrono::hours(1));
}

std::string send_local(iskra::Context& /*context*/) { return Rig::get().drive_local(5'000'000, 1); }
std::string ask_local(iskra::Context& /*context*/) { return Rig::get().drive_local(0, 100'000); }
std::string send_remote(iskra::Context& /*context*/) { return Rig::get().drive_remote(1'000'000, 1); }
std::string ask_remote(iskra::Context& /*context*/) { return Rig::get().drive_remote(0, 20'000); }

}  // namespace bench
