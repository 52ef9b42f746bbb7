#pragma once

#include "env/ask_table.hpp"
#include "env/credit_ledger.hpp"
#include "wire/frames.hpp"

#include <iskra/actors/actor.hpp>
#include <iskra/base/brief_mutex.hpp>

#include <boost/container/small_vector.hpp>

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace iskra::detail {

class Dispatcher;
class Outbox;

/// Whole frames, ready to be written.
struct Chunk {
  std::unique_ptr<char[]> bytes;
  std::size_t size = 0;
  std::size_t capacity = 0;
  std::uint64_t one_way_messages = 0;
};

/// Most often there is one, which then needs no allocation.
using Chunks = boost::container::small_vector<Chunk, 1>;

/// One connection to a peer, from before it is dialled until it ends, as senders see it. They encode straight
/// into its queue and wake the Outbox only if it rests, so batches form without a timer. Any thread may call.
class Link {
 public:
  struct Address {
    Flow flow;
    std::uint64_t ask = 0;
    std::string_view sender_name;
    std::string_view receiver_name;
  };

  Link(std::uint64_t id, Lane lane, const RpcSettings& settings, ActorRef<Dispatcher> dispatcher);

  std::uint64_t id() const noexcept { return id_; }
  Lane lane() const noexcept { return lane_; }
  bool is_closed() const noexcept { return closed_.load(std::memory_order_acquire); }

  /// Valid once the peer's hello has been accepted, and so for whatever came through the link.
  const RpcPeer& peer() const noexcept { return peer_; }

  /// Throws `limit` if the message is too large, and `invalid_argument` if it is local only.
  Admission send(const Address& address, const AnyMessage& message, Charge charge);

  /// `message` is a reply or an AskFailed. Throws as `send` does.
  void reply(std::uint64_t ask, const AnyMessage& message);

  void claim(const Claim& claim);

  /// Notes credit that is due to the peer. It is sent once a quarter of a window has gathered: no flow can
  /// be stuck for less, and sparse traffic is spared a frame for each message.
  void owe(const Refund& refund);

  /// Empty if the flow has credit, or never will have.
  SharedFuture<void> credit(const Flow& flow);

  /// Why the link is closed.
  AskFailed failure() const;

  /// Has the Dispatcher end the link.
  void abort(AskFailed failure);

  /// Aborts because the peer sent a bad message. Those behind it are not delivered.
  void distrust(std::string cause);
  bool is_distrusted() const noexcept { return distrusted_.load(std::memory_order_relaxed); }

  // For the Dispatcher and the Outbox.

  /// Senders may wake the Outbox from now on.
  void greet(const Hello& hello, ActorRef<Outbox> outbox);
  void refund(const std::vector<Refund>& refunds);

  /// Moves the queue into `chunks`, which has been written. If it stays empty, the Outbox rests.
  void take(Chunks& chunks);

  bool has_one_way_messages() const;

  /// Admits nothing after this last frame.
  void say_goodbye();

  /// Admits nothing more, and returns how many one-way messages were still queued.
  std::uint64_t close(const AskFailed& failure);

 private:
  std::size_t checked_size(const AnyMessage& message) const;

  /// Room at the end of the queue. `commit` makes it a part of the queue, up to `end`.
  char* reserve(std::size_t size);
  void commit(const char* end, std::unique_lock<BriefMutex>& lock);

  template <class Body>
  void append_frame(FrameKind kind, const Body& body, std::unique_lock<BriefMutex>& lock);

  // What every message needs comes first, since a process with many peers finds little of it in the cache.
  const std::uint64_t id_;
  const Lane lane_;
  std::atomic<bool> closed_{false};
  std::atomic<bool> distrusted_{false};
  const std::size_t max_message_bytes_;
  const std::size_t max_queued_bytes_;

  mutable BriefMutex mutex_;
  ActorRef<Outbox> outbox_;
  bool outbox_rests_ = false;
  Chunks chunks_;
  std::size_t queued_bytes_ = 0;
  char* open_frame_ = nullptr;  // The last frame, while messages like its own may join it.
  RunHeader open_run_;
  CreditLedger ledger_;
  std::vector<Refund> owed_;
  std::uint64_t owed_bytes_ = 0;
  std::uint64_t peer_window_ = 0;
  AskFailed failure_;

  const ActorRef<Dispatcher> dispatcher_;
  RpcPeer peer_;
};

}  // namespace iskra::detail
