#pragma once

#include <iskra/actors/seeded_loop.hpp>
#include <iskra/rpc/message_tap.hpp>
#include <iskra/rpc/rpc_env.hpp>
#include <iskra/rpc/simulated_network.hpp>
#include <iskra/storage/block_cluster.hpp>
#include <iskra/storage/block_messages.hpp>

#include "storage/fixtures.hpp"

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

namespace iskra::test {

/// What a scheduler would know. Tests write it by hand.
struct DriverState {
  std::mutex mutex;
  std::map<ShuffleId, MapOutputStatuses> shuffles;
  std::map<std::string, BlockManagerId> executors;
  std::map<int, std::set<std::string>> cached;  ///< By partition.
  int status_asks = 0;
};

class ScriptedDriver : public RpcEndpoint {
 public:
  using Messages = iskra::Messages<GetMapOutputStatuses, GetLocations, UpdateBlockInfo>;

  explicit ScriptedDriver(DriverState* state) : state_(*state) {}

  Bytes receive_and_reply(const GetMapOutputStatuses& request) {
    const std::lock_guard lock(state_.mutex);
    ++state_.status_asks;
    return encode(state_.shuffles[request.shuffle]);
  }

  std::vector<BlockManagerId> receive_and_reply(const GetLocations& request) {
    const std::lock_guard lock(state_.mutex);
    std::vector<BlockManagerId> holders;
    for (const std::string& name : state_.cached[request.partition])
      holders.push_back(state_.executors[name]);
    return holders;
  }

  void receive(const UpdateBlockInfo& update) {
    const std::lock_guard lock(state_.mutex);
    if (update.present) {
      state_.cached[update.partition].insert(update.executor);
    } else {
      state_.cached[update.partition].erase(update.executor);
    }
  }

 private:
  DriverState& state_;
};

/// Counts the requests for blocks, and shows every message to a test.
struct BlockTap : MessageTap {
  Verdict see(const TappedMessage& message) override {
    if (message.as<FetchBlocks>() != nullptr) ++requests;
    return script ? script(message) : Verdict::deliver;
  }

  std::atomic<int> requests = 0;
  std::function<Verdict(const TappedMessage&)> script;
};

enum class Wire : std::uint8_t { simulated, tcp };

/// Block managers for a driver and the executors "0", "1" and so on, without a scheduler.
class Cluster {
 public:
  struct Member {
    Member(std::shared_ptr<Node> own_node, std::unique_ptr<Transport> transport, RpcSettings settings,
           std::uint64_t memory_bytes)
        : node(std::move(own_node)),
          env(*node, std::move(transport), std::move(settings)),
          store(memory_bytes),
          id{node->name(), node->name(), store.blocks.serve(env)} {}

    std::shared_ptr<Node> node;
    RpcEnv env;
    Store store;
    BlockManagerId id;
  };

  Cluster(int executors, std::uint64_t memory_bytes, Wire wire = Wire::simulated) {
    if (wire == Wire::simulated) {
      loop = std::make_unique<SeededLoop>(1);
      network = std::make_unique<SimulatedNetwork>(*loop, 1);
    }
    driver = start("driver", memory_bytes);
    driver->env.setup_endpoint<ScriptedDriver>({.name = "Driver", .lane = Lane::control}, &state);
    const RpcAddress address = driver->env.address().value_or(RpcAddress{});
    for (int i = 0; i < executors; ++i) {
      Member& member = *members.emplace_back(start(std::to_string(i), memory_bytes));
      member.store.blocks.join({&member.env, member.id.executor,
                                member.env.endpoint_ref<DriverProtocol>("Driver", address, Lane::control),
                                member.env.endpoint_ref<TrackerProtocol>("Driver", address, Lane::control),
                                driver->id.contact});
      state.executors[member.id.executor] = member.id;
    }
  }

  Store& store(std::size_t executor) { return members[executor]->store; }
  BlockManager& operator[](std::size_t executor) { return store(executor).blocks; }

  /// Stores the next map's output and tells the tracker.
  void add_map(ShuffleId shuffle, std::size_t executor, const std::vector<Records>& pieces,
               int pieces_per_partition = 1) {
    const std::lock_guard lock(state.mutex);
    MapOutputStatuses& statuses = state.shuffles[shuffle];
    for (; statuses.servers.size() < members.size(); statuses.registered = true) {
      statuses.servers.push_back(members[statuses.servers.size()]->id);
    }
    BlockTask task;
    task.id = next_task_++;
    task.partition = static_cast<int>(statuses.outputs.size());
    BlockManager& blocks = (*this)[executor];
    blocks.put_map_output(shuffle, task, make_block(blocks, pieces), pieces_per_partition);
    statuses.outputs.push_back({static_cast<int>(executor), task.id});
  }

  /// These two need the simulated wire.
  void settle() const { loop->run_for(std::chrono::seconds(1)); }
  void crash(std::size_t executor) { dynamic_cast<SeededNode&>(*members[executor]->node).crash(); }

  DriverState state;
  BlockTap tap;
  std::unique_ptr<SeededLoop> loop;
  std::unique_ptr<SimulatedNetwork> network;
  std::unique_ptr<Member> driver;
  std::vector<std::unique_ptr<Member>> members;

 private:
  std::unique_ptr<Member> start(const std::string& name, std::uint64_t memory_bytes) {
    const RpcSettings settings{
        .listen = ListenSettings{}, .key = key_, .max_message_bytes = mib, .tap = &tap};
    if (!loop) {
      const std::shared_ptr<Node> node = make_threaded_node(name);
      return std::make_unique<Member>(node, make_tcp_transport(*node), settings, memory_bytes);
    }
    const std::shared_ptr<SeededNode> node = loop->add_node(name);
    return std::make_unique<Member>(node, network->attach(*node, "host-" + name), settings, memory_bytes);
  }

  std::string key_ = generate_key();
  TaskId next_task_ = 100;
};

}  // namespace iskra::test
