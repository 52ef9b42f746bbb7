#pragma once

#include "env/ask_table.hpp"
#include "env/endpoint_table.hpp"
#include "inbox/flood_gate.hpp"
#include "wire/link_table.hpp"

#include <iskra/rpc/hosting.hpp>
#include <iskra/rpc/message_tap.hpp>
#include <iskra/rpc/rpc_env.hpp>

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace iskra::detail {

/// Asks an environment for one of its endpoints.
struct CheckExistence {
  static constexpr std::string_view type_name = "iskra.CheckExistence";
  static constexpr int type_version = 1;

  std::string name;
  std::vector<std::uint64_t> wire_ids;  ///< The messages that it must accept.
};

/// Asks an environment to confirm that it has routed all that came before on a connection.
struct CheckArrival {
  static constexpr std::string_view type_name = "iskra.CheckArrival";
  static constexpr int type_version = 1;
};

/// The state behind an RpcEnv. Actors and replies under way keep it alive, but nothing uses the node once it
/// has shut down. Any thread may call it.
class Environment : public std::enable_shared_from_this<Environment> {
 public:
  Environment(RpcEnv& facade, Node& node, std::unique_ptr<Transport> transport, RpcSettings settings);

  /// Opens the port, if there is to be one.
  void start();
  SharedFuture<void> shut_down();

  RpcEnv& facade() const noexcept { return facade_; }
  Node& node() const noexcept { return node_; }
  const RpcSettings& settings() const noexcept { return settings_; }
  const RpcPeer& self() const noexcept { return self_; }

  /// Differs between two lives of one peer.
  std::uint64_t instance() const noexcept { return instance_; }

  /// Null if there is no network.
  Transport* transport() const noexcept { return transport_.get(); }
  EndpointTable& endpoints() noexcept { return endpoints_; }
  AskTable& asks() const noexcept { return *asks_; }
  FloodGate& flood_gate() const noexcept { return *flood_gate_; }
  LinkTable& links() noexcept { return links_; }

  void set_router(std::shared_ptr<EndpointRouter> router);
  EndpointRouter* router() const noexcept { return router_.load(std::memory_order_acquire); }

  /// The receiver of a message. If there is none, the router may first create it.
  std::shared_ptr<Mailbox> find_endpoint(std::uint64_t key, std::string_view name);

  EndpointId local_id(std::string_view name, Lane lane) const noexcept;

  /// Keys are reused, so that a task inherits what the one before it has in flight. With fresh credit for
  /// each, a stream of short tasks would never be slowed.
  std::uint64_t take_sender_key();
  void return_sender_key(std::uint64_t key);

  /// An EndpointId or an AskFailed.
  AnyMessage check_existence(const CheckExistence& question);

  /// Gives a reply or an AskFailed, which came from `replier` through `link`, to its asker.
  void complete(std::uint64_t ask, std::uint64_t link, const RpcPeer& replier, AnyMessage reply);

  /// Fails a letter's ask, or counts its one-way messages as lost.
  void reject(const Postmark& postmark, std::string_view receiver, Lane lane, const AskFailed& failure);

  /// Counts one-way messages, and logs them: as a warning if their sender is a user's and is to blame.
  void count_lost(std::uint64_t messages, Lane lane, std::string_view receiver, std::string_view cause);
  std::uint64_t lost() const noexcept { return lost_; }

  bool is_observed() const noexcept { return settings_.log_messages || settings_.tap; }
  MessageTap::Verdict observe(const TappedMessage& message) const;

 private:
  void close_network();

  RpcEnv& facade_;
  Node& node_;
  const RpcSettings settings_;
  const std::unique_ptr<Transport> transport_;
  const std::uint64_t instance_;
  RpcPeer self_;
  PackedHost packed_host_{};
  EndpointTable endpoints_;
  const std::shared_ptr<AskTable> asks_;
  const std::shared_ptr<FloodGate> flood_gate_ = std::make_shared<FloodGate>();
  LinkTable links_;
  std::shared_ptr<EndpointRouter> owned_router_;
  std::atomic<EndpointRouter*> router_{nullptr};
  std::mutex sender_keys_mutex_;
  std::vector<std::uint64_t> free_sender_keys_;
  std::uint64_t last_sender_key_ = 0;
  std::atomic<std::uint64_t> lost_{0};
  std::atomic<bool> stopping_{false};
  Promise<void> stopped_promise_;
  const SharedFuture<void> stopped_;
};

AskFailed no_such_endpoint(const RpcPeer& where);

}  // namespace iskra::detail
