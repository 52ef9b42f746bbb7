#include <iskra/rpc/hosting.hpp>

#include <iskra/base/text.hpp>

#include "env/environment.hpp"
#include "env/names.hpp"
#include "env/sender.hpp"
#include "inbox/inbox.hpp"

namespace iskra::detail {

void Hosting::set_router(RpcEnv& env, std::shared_ptr<EndpointRouter> router) {
  env.environment_->set_router(std::move(router));
}

EndpointRouter* Hosting::current_router() noexcept {
  const auto* sender = static_cast<const Sender*>(thread_slots().sender);
  return sender ? sender->environment->router() : nullptr;
}

void Hosting::adopt(RpcEnv& env, EndpointOptions options, const EndpointType& type,
                    std::unique_ptr<EndpointOwner> owner) {
  Inbox::start(env.environment_, std::move(options), type, nullptr, std::move(owner));
}

Target Hosting::local_target(RpcEnv& env, std::string_view name, Lane lane) {
  return {env.environment_->local_id(name, lane), env.environment_->instance()};
}

void Hosting::set_name(EndpointId& id, std::string_view name) noexcept { detail::set_name(id, name); }

void Hosting::stall_sender(Future<void> ready) {
  auto* sender = static_cast<Sender*>(thread_slots().sender);
  if (!sender || !sender->inbox) return;
  sender->overdraft = ready.share();
  sender->inbox->overdraw(sender->overdraft);
}

void Hosting::count_lost(RpcEnv& env, std::string_view receiver, std::string_view cause) {
  env.environment_->count_lost(1, Lane::user, concat("'", receiver, "'"), cause);
}

}  // namespace iskra::detail
