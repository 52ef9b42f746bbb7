#pragma once

#include "env/credit_ledger.hpp"

#include <iskra/actors/actor.hpp>
#include <iskra/base/brief_mutex.hpp>
#include <iskra/rpc/handlers.hpp>

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

namespace iskra::detail {

class FloodGate;
class Inbox;
class Link;
struct InboxMeter;

/// Where a message came from. Local messages have one only while they are observed.
struct Origin {
  std::shared_ptr<Link> link;
  std::string sender_name;
};

/// Encoded messages of one type, each after its length. They are decoded on their receiver's loop.
struct EncodedRun {
  static constexpr bool local_only = true;
  Bytes bytes;
  std::uint64_t wire_id = 0;
};

/// A hook, or what follows a future.
struct EndpointCall {
  static constexpr bool local_only = true;
  UniqueFunction<void(RpcEndpoint&)> function;
};

/// What an inbox knows of a message besides its content.
struct Postmark {
  std::shared_ptr<const Origin> origin;
  std::uint64_t sender = 0;
  std::uint64_t ask = 0;
  std::size_t cost = 0;
  std::uint32_t count = 1;      ///< How many messages an EncodedRun has left.
  bool is_charged = false;      ///< Whether its sender is owed the cost back.
  bool is_from_thread = false;  ///< Whether a thread of this process sent it, and no handler.
  bool is_seen = false;         ///< Whether the tap has had its say.
};

struct Letter {
  AnyMessage content;
  Postmark postmark;
};

/// A function that is for one generation of an Inbox's endpoint, or with the generation zero for the Inbox.
struct Call {
  UniqueFunction<void()> function;
  std::uint32_t generation = 0;
};

/// The side of an Inbox that senders see. Letters gather here under a lock and the actor is woken only when
/// it rests, so that a burst costs one actor message. Any thread may call it.
class Mailbox : public std::enable_shared_from_this<Mailbox> {
 public:
  /// What the Inbox does after a turn.
  enum class Next : std::uint8_t { go_on, rest, stop };

  Mailbox(std::string name, Lane lane, bool is_isolated, const EndpointType& type,
          const RpcSettings& settings);

  const std::string& name() const noexcept { return name_; }
  std::uint64_t key() const noexcept { return key_; }
  Lane lane() const noexcept { return lane_; }
  const EndpointType& type() const noexcept { return type_; }
  const RpcEndpoint* endpoint() const noexcept { return endpoint_; }
  bool is_closed() const noexcept { return closed_.load(std::memory_order_relaxed); }

  /// Null if the endpoint does not accept the type.
  const Handler* handler_for(const MessageType& type) const noexcept;
  const Handler* handler_for(std::uint64_t wire_id) const;

  /// Leaves `content` and `postmark` as they are unless it takes them. A `gate` may put off waking the Inbox.
  Admission push(AnyMessage& content, Postmark&& postmark, Charge charge, FloodGate* gate = nullptr);

  /// Wakes the Inbox, if that is still put off.
  void release();

  /// Queues a call behind the letters.
  void call(UniqueFunction<void(RpcEndpoint&)> function);

  /// Queues a call ahead of the letters. It runs also while the endpoint is out of credit.
  void call_first(Call call);

  /// Empty if the flow has credit, or never will have.
  SharedFuture<void> credit(const Flow& flow);

  /// Admits nothing more. The Inbox stops when it has handled the rest.
  void close();
  Future<void> when_ended();

  // For the Inbox alone.

  void bind(ActorRef<Inbox> inbox) { inbox_ = std::move(inbox); }
  bool is_bound() const noexcept { return static_cast<bool>(inbox_); }

  /// It is used until `abandon`.
  void set_meter(InboxMeter* meter);

  /// Changes whenever the endpoint does, so that what was meant for the old one can be dropped.
  std::uint32_t generation() const noexcept { return generation_; }
  void set_endpoint(const RpcEndpoint* endpoint) noexcept;

  /// Fills `calls`, which is empty; and `letters`, if that is empty.
  void take(std::vector<Letter>& letters, std::vector<Call>& calls);

  /// Gives back the cost of what a turn has handled. If `taken` is empty, it may take that buffer.
  Next end_turn(std::uint32_t handled, std::size_t handled_cost, std::span<const Refund> refunds,
                std::vector<Letter>& taken, bool is_stalled);

  /// Closes, and returns the letters that will never be handled.
  std::vector<Letter> abandon();
  void end();

 private:
  enum class State : std::uint8_t { running, stalled, resting, held };

  void wake_inbox(std::unique_lock<BriefMutex>& lock);
  bool is_metered() const noexcept;
  void update_meter() noexcept;

  const std::string name_;
  const std::uint64_t key_;
  const EndpointType& type_;
  const std::size_t max_queued_bytes_;
  const Lane lane_;
  const bool is_isolated_;
  std::atomic<bool> closed_{false};
  bool ended_ = false;
  State state_ = State::running;  // Until the start hook has run, nobody needs to wake the Inbox.
  std::uint32_t generation_ = 0;
  ActorRef<Inbox> inbox_;
  const RpcEndpoint* endpoint_ = nullptr;

  BriefMutex mutex_;
  std::vector<Letter> letters_;
  std::vector<Call> calls_;
  std::size_t queued_bytes_ = 0;
  InboxMeter* meter_ = nullptr;
  std::uint32_t queued_messages_ = 0;
  std::uint32_t metered_messages_ = 0;  // Its share of the meter's `queued`.
  CreditLedger ledger_;
  Waiters awaiting_end_;
};

/// Empties `queue`, and frees its memory if a burst has left it large.
template <class Item>
void clear_and_trim(std::vector<Item>& queue) {
  constexpr std::size_t most_kept = 64;
  queue.clear();
  if (queue.capacity() > most_kept) queue = std::vector<Item>();
}

}  // namespace iskra::detail
