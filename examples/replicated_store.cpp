// Three nodes without a driver elect a leader and keep a durable log.
//
//   replicated_store                                       shows that, on loopback, and checks the result
//   replicated_store serve NUMBER DIRECTORY HOST:PORT...   runs the replica at that place in the list, from 0
//   replicated_store set KEY VALUE HOST:PORT...
//   replicated_store get KEY HOST:PORT...
//
// All but the first take the pre-shared key from STORE_KEY.

#include <iskra/actors/this_thread.hpp>
#include <iskra/base/text.hpp>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <span>

#include "replicated_store/replica.hpp"

namespace {

using Addresses = std::vector<iskra::RpcAddress>;

struct Peer {
  Peer(const std::string& name, const std::string& key, std::optional<iskra::ListenSettings> listen = {})
      : node(iskra::make_threaded_node(name)),
        env(*node, iskra::make_tcp_transport(*node),
            {.listen = std::move(listen),
             .key = key,
             .service_messages = iskra::declare_messages<store::Replica>(),
             .files = iskra::local_file_system()}) {}

  auto start_client(const Addresses& addresses) {
    return env.setup_endpoint<store::Client>({.name = "client"}, store::replicas_at(env, addresses));
  }

  std::shared_ptr<iskra::Node> node;
  iskra::RpcEnv env;
};

iskra::ListenSettings exactly(const iskra::RpcAddress& address) {
  return {.bind_host = address.host, .port = address.port, .port_retries = 0};
}

/// Stops each replica in turn, writes without it, and starts it again from its files.
bool demonstrate(const std::string& directory) {
  const std::string key = iskra::generate_key();
  std::array<std::optional<Peer>, 3> replicas;
  Addresses addresses;
  for (auto& replica : replicas)
    addresses.push_back(*replica.emplace("replica", key, iskra::ListenSettings{}).env.address());
  const auto start = [&](std::size_t number) {
    store::start_replica(replicas[number]->env, static_cast<int>(number), addresses,
                         iskra::concat(directory, '/', number));
  };
  for (std::size_t number = 0; number < replicas.size(); ++number) start(number);

  Peer user("client", key);
  const auto client = user.start_client(addresses);
  for (std::size_t number = 0; number < replicas.size(); ++number) {
    replicas[number].reset();
    client.ask(store::Command{iskra::concat("without ", number), "written"}).get();
    replicas[number].emplace("replica", key, exactly(addresses[number]));
    start(number);
  }
  for (std::size_t number = 0; number < replicas.size(); ++number) {
    if (client.ask(store::Command{iskra::concat("without ", number)}).get() != "written") return false;
  }
  std::puts("every write outlived the restart of every replica");
  return true;
}

bool run(std::span<char*> arguments) {
  const std::string action = arguments[0];
  const std::size_t first_address = action == "get" ? 2 : 3;
  const char* key = std::getenv("STORE_KEY");
  if ((action != "serve" && action != "set" && action != "get") || arguments.size() <= first_address ||
      !key) {
    throw std::invalid_argument(
        "usage: STORE_KEY=... replicated_store serve NUMBER DIRECTORY | set KEY VALUE | get KEY, then "
        "HOST:PORT...");
  }
  Addresses addresses;
  for (const char* text : arguments.subspan(first_address))
    addresses.push_back(iskra::RpcAddress::parse(text));

  if (action == "serve") {
    std::size_t number = 0;
    while (number < addresses.size() && std::to_string(number) != arguments[1]) ++number;
    if (number == addresses.size())
      throw std::invalid_argument("NUMBER must be a place in the list of addresses, from 0");
    Peer replica(iskra::concat("replica-", number), key, exactly(addresses[number]));
    store::start_replica(replica.env, static_cast<int>(number), addresses, arguments[2]);
    for (;;) iskra::this_thread::sleep_for(std::chrono::hours(1));
  }
  store::Command command{arguments[1]};
  if (action == "set") command.value = arguments[2];
  const auto value = Peer("client", key).start_client(addresses).ask(command).get();
  if (value) std::puts(value->c_str());
  return value.has_value();
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc > 1) return run({argv + 1, argv + argc}) ? 0 : 1;
  const auto directory =
      std::filesystem::temp_directory_path() / ("replicated_store-" + iskra::generate_key());
  const bool holds = demonstrate(directory);
  std::filesystem::remove_all(directory);
  return holds ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
