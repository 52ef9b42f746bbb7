#include "env/endpoint_table.hpp"

#include <iskra/base/text.hpp>

namespace iskra::detail {

void EndpointTable::add(const std::shared_ptr<Mailbox>& mailbox) {
  const auto refuse = [&](ErrorKind kind, std::string_view cause) {
    return Error(kind, concat("cannot set up the endpoint '", one_line(mailbox->name()), "': ", cause));
  };
  const std::lock_guard lock(mutex_);
  if (closed_) throw refuse(ErrorKind::stopped, "its RPC environment has shut down");
  if (!by_key_.emplace(mailbox->key(), mailbox).second) {
    throw refuse(ErrorKind::already_exists, "the name is in use");
  }
  if (mailbox->type().hears_network) network_listeners_.emplace(mailbox->key(), mailbox);
  ++alive_;
}

std::shared_ptr<Mailbox> EndpointTable::find(std::uint64_t key) const {
  const std::lock_guard lock(mutex_);
  const auto found = by_key_.find(key);
  return found == by_key_.end() ? nullptr : found->second;
}

void EndpointTable::remove(const Mailbox& mailbox) {
  const std::lock_guard lock(mutex_);
  const auto found = by_key_.find(mailbox.key());
  if (found == by_key_.end() || found->second.get() != &mailbox) return;
  network_listeners_.erase(mailbox.key());
  by_key_.erase(found);
}

void EndpointTable::ended() {
  std::unique_lock lock(mutex_);
  if (--alive_ != 0 || !all_ended_) return;
  const auto all_ended = std::move(all_ended_);
  lock.unlock();
  all_ended();
}

EndpointTable::Mailboxes EndpointTable::network_listeners() const {
  const std::lock_guard lock(mutex_);
  Mailboxes mailboxes;
  mailboxes.reserve(network_listeners_.size());
  for (const auto& entry : network_listeners_) mailboxes.push_back(entry.second);
  return mailboxes;
}

void EndpointTable::close(UniqueFunction<void()> all_ended) {
  decltype(by_key_) stopping;
  {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    stopping.swap(by_key_);
    network_listeners_.clear();
    all_ended_ = std::move(all_ended);
    ++alive_;  // So that `all_ended` is called below if there is no endpoint.
  }
  for (const auto& entry : stopping) entry.second->close();
  ended();
}

}  // namespace iskra::detail
