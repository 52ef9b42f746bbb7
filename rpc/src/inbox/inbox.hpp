#pragma once

#include <iskra/actors/actor.hpp>
#include <iskra/rpc/hosting.hpp>
#include <iskra/rpc/rpc_env.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "env/ask_table.hpp"
#include "env/sender.hpp"
#include "inbox/mailbox.hpp"

namespace iskra::detail {

/// The actor that owns an endpoint and runs its hooks, handlers and coroutines. inbox.cpp has its turns, and
/// lifecycle.cpp the endpoint's coming and going. A million may exist, so rare state is kept apart.
class Inbox final : public Actor, private InboxControl {
 public:
  /// There is something in the mailbox.
  struct Process {};

  /// Names the endpoint and starts its Inbox, with an endpoint or else an owner. Throws as
  /// `RpcEnv::setup_endpoint` does.
  static void start(const std::shared_ptr<Environment>& environment, EndpointOptions options,
                    const EndpointType& type, std::unique_ptr<RpcEndpoint> endpoint,
                    std::unique_ptr<EndpointOwner> owner);

  Inbox(std::shared_ptr<Environment> environment, std::shared_ptr<Mailbox> mailbox,
        std::unique_ptr<RpcEndpoint> endpoint, std::unique_ptr<EndpointOwner> owner, bool owns_loop);
  ~Inbox() override;

  void receive(Process);

  /// The endpoint has sent beyond its credit, which is back when `credit` is ready.
  void overdraw(const SharedFuture<void>& credit);

 private:
  friend class iskra::RpcEndpoint;
  friend class CoroutineFrame;
  friend void report_failure(const RpcEndpoint& endpoint, Future<void> future);

  /// What one turn has handled.
  struct Turn;

  /// Holds the periodic timers of one generation, so that they end with it.
  class TimerHost;

  struct Rare {
    SharedFuture<void> overdraft;
    std::size_t overdrawn_messages = 0;
    Timer stall_timer;
    std::size_t bytes_of_grace = 0;
    std::optional<AskFailed> abort_reason;
    AnyActorRef timer_host;
    TimerHost* timers = nullptr;
  };

  void on_start() override;
  void on_stop() override;

  void install(std::unique_ptr<RpcEndpoint> endpoint) override;
  void discard() override;
  void abort(ErrorKind kind, std::string cause) override;
  Timer after(Duration delay, UniqueFunction<void()> function) override;
  UniqueFunction<void(UniqueFunction<void()>)> poster() override;

  Environment& environment() const noexcept { return *sender_.environment; }
  Rare& rare();

  /// False from `discard` on, although the object stays until its handler has returned.
  bool has_endpoint() const noexcept { return mailbox_->endpoint() != nullptr; }
  void destroy_endpoint();
  void reject(const Letter& letter, Lane lane);

  Poster endpoint_poster() const { return {mailbox_, mailbox_->generation()}; }
  Timer set_timer(Duration delay, bool repeats, Call call);

  /// Runs a call whose generation is not over, with nothing else of this Inbox on the stack.
  void run(const Call& call);

  /// Runs the endpoint's code, and gives what it throws to the error hook.
  template <class F>
  void guarded(const F& function) {
    try {
      function();
    } catch (...) {
      fail(std::current_exception());
    }
  }
  void fail(const std::exception_ptr& error);

  void take_letters();
  void use_grace(std::size_t cost) noexcept;
  void handle_next(Turn& turn);
  void handle_encoded(Letter& letter, Turn& turn);
  void handle(const Handler* handler, AnyMessage& message, const Postmark& postmark);
  bool passes_tap(AnyMessage& message, const Postmark& postmark);

  bool is_stalled() const noexcept {
    return (!has_endpoint() || (rare_ && rare_->stall_timer.is_pending())) && !mailbox_->is_closed();
  }

  const std::shared_ptr<Mailbox> mailbox_;
  std::unique_ptr<RpcEndpoint> endpoint_;
  std::unique_ptr<EndpointOwner> owner_;
  std::unique_ptr<Rare> rare_;
  Sender sender_;
  std::vector<Letter> letters_;
  std::vector<Call> calls_;
  std::size_t next_letter_ = 0;
  Instant next_take_{};                                    // Set while a thread streams to it.
  const std::shared_ptr<const Origin>* origin_ = nullptr;  // Of the message that is being handled.
  CoroutineFrame* newest_coroutine_ = nullptr;
  std::uint32_t coroutines_ = 0;
  std::uint32_t next_in_run_ = 0;  // Where the next message starts, if the next letter is an EncodedRun.
  std::uint8_t early_turns_ = 0;
  const bool owns_loop_;
  const bool is_simulated_;
};

}  // namespace iskra::detail
