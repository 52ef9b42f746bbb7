#pragma once

#include "inbox/mailbox.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

namespace iskra::detail {

/// The names of an environment's endpoints, shared by its Dispatchers and its local senders.
class EndpointTable {
 public:
  using Mailboxes = std::vector<std::shared_ptr<Mailbox>>;

  /// Throws `already_exists` or `stopped`. The endpoint counts as alive until `ended`.
  void add(const std::shared_ptr<Mailbox>& mailbox);

  std::shared_ptr<Mailbox> find(std::uint64_t key) const;

  /// Frees the name, unless another endpoint has it by now.
  void remove(const Mailbox& mailbox);

  void ended();

  /// The endpoints that override a network hook.
  Mailboxes network_listeners() const;

  /// Stops every endpoint and admits no more. Calls `all_ended` once none is alive. Call it once.
  void close(UniqueFunction<void()> all_ended);

 private:
  mutable BriefMutex mutex_;
  boost::unordered_flat_map<std::uint64_t, std::shared_ptr<Mailbox>> by_key_;
  std::map<std::uint64_t, std::shared_ptr<Mailbox>> network_listeners_;
  std::size_t alive_ = 0;
  bool closed_ = false;
  UniqueFunction<void()> all_ended_;
};

}  // namespace iskra::detail
