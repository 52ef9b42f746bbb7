#pragma once

#include "env/sender.hpp"
#include "inbox/mailbox.hpp"

#include <iskra/actors/actor.hpp>
#include <iskra/rpc/rpc_env.hpp>

#include <cstddef>
#include <memory>
#include <vector>

namespace iskra::detail {

/// The actor that owns an endpoint and runs its hooks and handlers.
class Inbox final : public Actor {
 public:
  /// There is something in the mailbox.
  struct Process {};

  /// Names the endpoint and starts its Inbox. Throws as `RpcEnv::setup_endpoint` does.
  static void start(const std::shared_ptr<Environment>& environment, EndpointOptions options,
                    std::unique_ptr<RpcEndpoint> endpoint, const EndpointType& type);

  Inbox(std::shared_ptr<Environment> environment, std::shared_ptr<Mailbox> mailbox,
        std::unique_ptr<RpcEndpoint> endpoint, bool owns_loop);
  ~Inbox() override;

  void receive(Process);

 private:
  friend class iskra::RpcEndpoint;

  /// What one turn has handled.
  struct Turn;

  void on_start() override;
  void on_stop() override;

  Environment& environment() const noexcept { return *sender_.environment; }

  /// Runs the endpoint's code outside a turn.
  void run_hook(const UniqueFunction<void()>& hook);

  /// Runs the endpoint's code, and gives what it throws to the error hook.
  template <class F>
  void guarded(const F& function);

  void handle_next(Turn& turn);
  void handle_encoded(Letter& letter, Turn& turn);
  void handle(const Handler* handler, AnyMessage& message, const Postmark& postmark);
  bool passes_tap(AnyMessage& message, const Postmark& postmark);

  bool is_stalled() const noexcept { return stall_timer_.is_pending() && !mailbox_->is_closed(); }
  void stall_if_overdrawn();

  const std::shared_ptr<Mailbox> mailbox_;
  std::unique_ptr<RpcEndpoint> endpoint_;
  Sender sender_;
  std::vector<Letter> letters_;
  std::vector<UniqueFunction<void()>> calls_;
  std::size_t next_letter_ = 0;
  const RpcPeer* current_peer_ = nullptr;
  Timer stall_timer_;
  std::size_t messages_of_grace_ = 0;
  const bool owns_loop_;
  const bool is_simulated_;
};

}  // namespace iskra::detail
