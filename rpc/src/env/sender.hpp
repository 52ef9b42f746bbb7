#pragma once

#include <iskra/actors/this_thread.hpp>
#include <iskra/rpc/rpc_endpoint_ref.hpp>

#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

namespace iskra::detail {

class Environment;
class Inbox;
class Link;
class Mailbox;

/// Who is sending: an endpoint, an RpcSender, or with the key zero all other threads of an environment.
/// One thread uses it at a time.
struct Sender {
  enum class Role : std::uint8_t { caller, endpoint, task };

  std::shared_ptr<Environment> environment;
  Role role = Role::caller;
  std::uint64_t key = 0;
  std::string_view name = "caller";

  // The last receivers, so that a stream of messages takes no look-up.
  std::shared_ptr<Mailbox> mailbox;
  std::shared_ptr<Link> link;
  PeerId link_peer = 0;
  Lane link_lane = Lane::control;

  Inbox* inbox = nullptr;  ///< Of an endpoint.

  /// The return of the credit that the last send overdrew, until that send's caller takes it.
  SharedFuture<void> overdraft;

  /// The peer and the key of the sender of the message that an endpoint is handling.
  std::pair<PeerId, std::uint64_t> answering;

  /// The links that carry a task's one-way messages, each with one of their receivers.
  std::vector<std::pair<std::shared_ptr<Link>, EndpointId>> unconfirmed;
};

/// Makes `sender` the sender of this thread for a while.
class SendingAs {
 public:
  explicit SendingAs(Sender& sender) noexcept
      : slot_(thread_slots().sender), previous_(std::exchange(slot_, &sender)) {}
  SendingAs(const SendingAs&) = delete;
  SendingAs& operator=(const SendingAs&) = delete;
  ~SendingAs() { slot_ = previous_; }

 private:
  void*& slot_;
  void* previous_;
};

/// Asks the RPC layer at the other end of `link`, not one of its endpoints.
void ask_environment(Environment& environment, Link& link, const EndpointId& about,
                     const AnyMessage& question, const MessageType& reply_type, ReplyCallback callback);

}  // namespace iskra::detail
