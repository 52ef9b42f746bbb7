// What a peer with the key may write: the hello, in both modes, and every frame after it.

#include "rpc/raw_peer.hpp"
#include "target.hpp"

#include <iskra/rpc/rpc_env.hpp>
#include <iskra/rpc/simulated_network.hpp>

#include <map>
#include <variant>

namespace iskra::fuzz {
namespace {

namespace wire = test::wire;
using namespace std::chrono_literals;

const std::string key = "a key that only the fuzzer uses";
const std::string build_id = "build";

struct Store {
  static constexpr std::string_view type_name = "fuzz.Store";
  static constexpr int type_version = 1;
  using Reply = std::string;
  std::map<std::string, std::variant<int, std::vector<Bytes>>> entries;
};

struct Storing {
  using Messages = iskra::Messages<Store>;
};

/// Makes the server ask, so that there is something for a reply to answer.
struct CallBack {
  static constexpr std::string_view type_name = "fuzz.CallBack";
  static constexpr int type_version = 1;
  RpcEndpointRef<Storing> receiver;
};

struct Server : RpcEndpoint {
  using Messages = iskra::Messages<Store, CallBack>;

  std::string receive_and_reply(const Store& store) const { return to_text(store); }
  void receive(const CallBack& call) const {
    when_ready(call.receiver.ask(Store{}), [](Future<std::string>) {});
  }
  void on_connected(const RpcPeer& /*peer*/) override {}
};

Inputs frames_seeds() {
  SeededLoop simulation(0);
  const auto node = simulation.add_node("seeds");
  const RpcEnv env(*node);
  const auto server = env.endpoint_ref<Server>("server");
  detail::Target raw = server.target();
  raw.id.peer = wire::peer_id;

  const std::string store =
      wire::encoded(Store{{{"a", 1}, {std::string(100, 'b'), std::vector{Bytes("c")}}}});
  const std::string ask = wire::message_frame<Store>(server, store, 1);
  const std::string call_back =
      wire::message_frame<CallBack>(server, wire::encoded(CallBack{RpcEndpointRef<Storing>(raw)}));
  const std::uint64_t one = 1;
  const auto failure = std::pair(ErrorKind::refused, std::string("no"));
  const Inputs frames{
      ask,
      wire::message_frame<Store>(env.endpoint_ref<Server>("nobody"), store),
      call_back + ask +
          wire::frame(wire::reply, wire::encoded(one, fingerprint<std::string>(), std::string("yes"))),
      call_back + ask +
          wire::frame(wire::failure, wire::encoded(one, fingerprint<decltype(failure)>(), failure)),
      call_back + ask +
          wire::frame(wire::credit, wire::encoded(std::vector{std::tuple(raw.id.key, raw.id.key, one)})),
      wire::frame(wire::claim, wire::encoded(one, Lane::user, one)) + ask,
      wire::lookup_frame("server", {fingerprint<Store>()}, 1),
  };
  Inputs inputs;
  for (const std::string& rest : frames) inputs.push_back(with_choice(0, wire::hello_frame(build_id) + rest));
  inputs.push_back(with_choice(1, wire::hello_frame("", 1, declare_messages<Server>()) + ask));
  return inputs;
}

bool read_frames(std::string_view input) {
  SeededLoop simulation(0);
  SimulatedNetwork network(simulation, 0);
  const auto server_node = simulation.add_node("server");
  const auto client_node = simulation.add_node("client");
  const auto raw_node = simulation.add_node("raw");

  RpcSettings settings{.key = key, .build_id = build_id, .max_message_bytes = 1 << 20, .log_messages = true};
  if (take_choice(input, 2) == 1) settings.service_messages = declare_messages<Server>();
  RpcEnv client(*client_node, network.attach(*client_node, "client"), settings);
  settings.listen.emplace();
  RpcEnv server(*server_node, network.attach(*server_node, "server"), settings);
  server.setup_endpoint<Server>({"server"});

  test::RawPeer raw(*raw_node, network.attach(*raw_node, "raw"), *server.address(), key);
  constexpr std::size_t piece = 100;
  for (std::size_t at = 0; at < input.size(); at += piece) {
    raw.write(input.substr(at, piece));
    simulation.run_for(5ms);
  }
  const bool is_open = !raw.is_closed();

  // Throws if the damage has spread beyond its own connection.
  client.endpoint_ref<Server>("server", *server.address()).ask(Store{}).get();
  return is_open;
}

}  // namespace

Target frames_target() { return {"frames", frames_seeds, read_frames}; }

}  // namespace iskra::fuzz
