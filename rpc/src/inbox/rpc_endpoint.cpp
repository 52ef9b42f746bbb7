#include <iskra/rpc/rpc_endpoint.hpp>

#include "env/environment.hpp"
#include "inbox/inbox.hpp"

#include <iskra/base/log.hpp>

namespace iskra {

detail::Inbox& RpcEndpoint::inbox() const {
  if (inbox_) return *inbox_;
  throw Error(ErrorKind::invalid_argument,
              "an endpoint has no name, clock or reference while it is constructed: use them in on_start");
}

void RpcEndpoint::on_error(std::exception_ptr error) {
  log_error(env().self().name, '/', name(), " threw: ", error_text(error));
}

const std::string& RpcEndpoint::name() const { return inbox().mailbox_->name(); }
RpcEnv& RpcEndpoint::env() const { return inbox().environment().facade(); }
Instant RpcEndpoint::now() const { return inbox().now(); }
Random& RpcEndpoint::random() const { return inbox().loop().random(); }

FileSystem& RpcEndpoint::files() const {
  if (const auto& files = inbox().environment().settings().files) return *files;
  throw Error(ErrorKind::invalid_argument, "this RPC environment has no files: set RpcSettings::files");
}

const RpcPeer& RpcEndpoint::sender() const {
  return inbox().current_peer_ ? *inbox_->current_peer_ : inbox_->environment().self();
}

detail::Target RpcEndpoint::target() const {
  const detail::Environment& environment = inbox().environment();
  return {environment.local_id(name(), inbox_->mailbox_->lane()), environment.instance()};
}

void RpcEndpoint::stop() const {
  inbox().environment().endpoints().remove(*inbox_->mailbox_);
  inbox_->mailbox_->close();
}

Timer RpcEndpoint::after(Duration delay, UniqueFunction<void()> function) const {
  return inbox().after(delay, [inbox = inbox_, hook = std::move(function)] { inbox->run_hook(hook); });
}

Timer RpcEndpoint::every(Duration period, UniqueFunction<void()> function) const {
  return inbox().every(period, [inbox = inbox_, hook = std::move(function)] { inbox->run_hook(hook); });
}

UniqueFunction<void(UniqueFunction<void()>)> RpcEndpoint::poster() const {
  return [mailbox = inbox().mailbox_](UniqueFunction<void()> call) { mailbox->call_first(std::move(call)); };
}

}  // namespace iskra
