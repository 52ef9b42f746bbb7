#include <iskra/rpc/rpc_endpoint.hpp>

#include "env/environment.hpp"
#include "inbox/inbox.hpp"
#include "wire/link.hpp"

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
  const detail::Origin* origin = inbox().origin_ ? inbox_->origin_->get() : nullptr;
  return origin && origin->link ? origin->link->peer() : inbox_->environment().self();
}

detail::Target RpcEndpoint::target() const {
  const detail::Environment& environment = inbox().environment();
  return {inbox_->owner_ ? inbox_->owner_->address() : environment.local_id(name(), inbox_->mailbox_->lane()),
          environment.instance()};
}

void RpcEndpoint::stop() const {
  inbox().environment().endpoints().remove(*inbox_->mailbox_);
  inbox_->mailbox_->close();
}

Timer RpcEndpoint::after(Duration delay, UniqueFunction<void()> function) const {
  return inbox().set_timer(delay, false, {std::move(function), poster().generation});
}

Timer RpcEndpoint::every(Duration period, UniqueFunction<void()> function) const {
  return inbox().set_timer(period, true, {std::move(function), poster().generation});
}

Future<void> RpcEndpoint::sleep_for(Duration delay) const {
  Promise<void> promise;
  Future<void> elapsed = promise.future();
  after(delay, [promise = std::move(promise)]() mutable { promise.set_value(); }).detach();
  return elapsed;
}

detail::Poster RpcEndpoint::poster() const { return inbox().endpoint_poster(); }

}  // namespace iskra
