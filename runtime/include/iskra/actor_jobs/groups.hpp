#pragma once

#include <iskra/actor_jobs/actor_system.hpp>
#include <iskra/rpc/rpc_env.hpp>
#include <iskra/rpc/when.hpp>

#include <atomic>
#include <concepts>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace iskra {

class Actors;

/// Equal actors that share work. Any thread may use it, and a message or an extra argument may carry it.
template <class P>
class ActorPool {
 public:
  ActorPool() = default;
  explicit ActorPool(std::vector<RpcEndpointRef<P>> members) : members_(std::move(members)) {}

  const std::vector<RpcEndpointRef<P>>& members() const noexcept { return members_; }
  std::size_t size() const noexcept { return members_.size(); }

  /// Each member in turn. Copies within a process share the turn.
  const RpcEndpointRef<P>& next() const {
    if (members_.empty()) throw Error(ErrorKind::invalid_argument, "this actor pool is empty");
    return members_[turn_->fetch_add(1, std::memory_order_relaxed) % members_.size()];
  }

  template <class M>
  auto send(M&& message) const {
    return next().send(std::forward<M>(message));
  }

  template <class M>
  auto ask(M&& message) const {
    return next().ask(std::forward<M>(message));
  }

  template <std::copy_constructible M>
  void broadcast(const M& message) const {
    for (const auto& member : members_) member.send(message);
  }

  /// Asks every member. The replies come in their order; one error fails the whole.
  template <class M>
  auto gather(M&& message) const {
    auto replies = scatter(std::vector<std::remove_cvref_t<M>>(members_.size(), message));
    return detail::MarkedIf<decltype(replies), detail::FragileTemporary<M>>(std::move(replies));
  }

  /// Asks member `i % size()` with `messages[i]`. The replies come in the order of the messages.
  template <class M>
  auto scatter(std::vector<M> messages) const {
    if (members_.empty() && !messages.empty()) next();
    std::vector<Future<ReplyOf<P, M>>> replies;
    replies.reserve(messages.size());
    for (M& message : messages)
      replies.push_back(members_[replies.size() % members_.size()].ask(std::move(message)));
    return when_all(std::move(replies));
  }

 private:
  std::vector<RpcEndpointRef<P>> members_;
  std::shared_ptr<std::atomic<std::size_t>> turn_ = std::make_shared<std::atomic<std::size_t>>(0);
};

/// One actor for each key, created by its first message. It is a plain value, as a reference is: a lambda
/// may capture it and a message may carry it.
template <class P>
class ShardedActors {
 public:
  constexpr ShardedActors() = default;

  /// The group's name, a '/' and the key may take 61 bytes together. Throws ErrorKind::limit beyond that.
  RpcEndpointRef<P> operator[](std::string_view key) const {
    return RpcEndpointRef<P>(detail::shard_member(group_.target(), shards_, key));
  }

  /// The same actor as for the number's decimal text.
  template <std::integral Key>
  RpcEndpointRef<P> operator[](Key key) const {
    return (*this)[std::to_string(key)];
  }

  int shards() const noexcept { return shards_; }

 private:
  friend class Actors;
  friend struct Codec<ShardedActors>;

  constexpr ShardedActors(RpcEndpointRef<P> group, int shards) : group_(group), shards_(shards) {}

  RpcEndpointRef<P> group_;
  int shards_ = 0;
};

template <class P>
struct Codec<ActorPool<P>> {
  static std::vector<RpcEndpointRef<P>> save(const ActorPool<P>& pool) { return pool.members(); }
  static ActorPool<P> load(std::vector<RpcEndpointRef<P>> members) {
    return ActorPool<P>(std::move(members));
  }
};

template <class P>
struct Codec<ShardedActors<P>> {
  using Saved = std::pair<RpcEndpointRef<P>, int>;
  static Saved save(const ShardedActors<P>& group) { return {group.group_, group.shards_}; }
  static ShardedActors<P> load(const Saved& saved) { return {saved.first, saved.second}; }
};

}  // namespace iskra
