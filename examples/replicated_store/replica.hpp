#pragma once

// A key-value store whose replicas agree on a log by the Raft algorithm.

#include <iskra/base/log.hpp>
#include <iskra/rpc/rpc_env.hpp>
#include <iskra/rpc/service.hpp>

#include <algorithm>
#include <chrono>
#include <map>

#include "durable_log.hpp"

namespace store {

using namespace std::chrono_literals;

struct Answer {
  int term = 0;
  bool agrees = false;
};

struct RequestVote {
  static constexpr std::string_view type_name = "store.RequestVote";
  static constexpr int type_version = 1;
  using Reply = Answer;

  int term = 0;
  int candidate = 0;
  std::uint64_t log_size = 0;
  int last_term = 0;
};

struct AppendEntries {
  static constexpr std::string_view type_name = "store.AppendEntries";
  static constexpr int type_version = 1;
  using Reply = Answer;

  int term = 0;
  std::uint64_t after = 0;  ///< How many entries come before these.
  int term_before = 0;
  std::vector<Entry> entries;
  std::uint64_t committed = 0;
};

class Replica : public iskra::RpcEndpoint {
 public:
  using Messages = iskra::Messages<RequestVote, AppendEntries, Command>;
  using Ref = iskra::RpcEndpointRef<Replica>;

  Replica(int number, const std::vector<Ref>& replicas, DurableLog log)
      : number_(number), majority_(replicas.size() / 2 + 1), log_(std::move(log)) {
    for (std::size_t index = 0; index < replicas.size(); ++index) {
      if (static_cast<int>(index) != number) followers_.push_back({replicas[index]});
    }
  }

  bool is_leader() const { return role_ == Role::leader; }
  const DurableLog& log() const { return log_; }
  std::size_t committed() const { return committed_; }

  void on_start() override { await_leader(); }

  Answer receive_and_reply(const RequestVote& request) {
    learn_term(request.term);
    const bool agrees = request.term == log_.term() &&
                        (log_.vote() == DurableLog::nobody || log_.vote() == request.candidate) &&
                        std::pair(request.last_term, request.log_size) >=
                            std::pair<int, std::uint64_t>(log_.term_at(log_.size()), log_.size());
    if (agrees) {
      log_.set_vote(request.term, request.candidate);
      await_leader();
    }
    return {log_.term(), agrees};
  }

  Answer receive_and_reply(const AppendEntries& request) {
    learn_term(request.term);
    if (request.term < log_.term()) return {log_.term(), false};
    role_ = Role::follower;
    await_leader();
    if (request.after > log_.size() || log_.term_at(request.after) != request.term_before)
      return {log_.term(), false};

    // A late request must not cut off what a newer one has added.
    std::size_t same = request.after;
    auto fresh = request.entries.begin();
    for (; fresh != request.entries.end() && same < log_.size() && log_.term_at(same + 1) == fresh->term;
         ++fresh)
      ++same;
    if (fresh != request.entries.end()) log_.replace_after(same, {fresh, request.entries.end()});
    commit(std::min<std::size_t>(request.committed, request.after + request.entries.size()));
    return {log_.term(), true};
  }

  /// Replies once a majority has the command on disk.
  iskra::Future<Command::Reply> receive_and_reply(Command command) {
    if (!is_leader()) throw iskra::Error(iskra::ErrorKind::refused, "this replica is not the leader");
    return propose(std::move(command));
  }

 private:
  enum class Role : std::uint8_t { follower, candidate, leader };

  struct Follower {
    Ref ref;
    std::size_t sent = 0;
    std::size_t stored = 0;
    iskra::Promise<void> wake;
  };

  static constexpr iskra::Duration heartbeat = 100ms;
  static constexpr iskra::Duration patience = 500ms;
  static constexpr std::size_t most_entries_sent = 100;

  void learn_term(int term) {
    if (term <= log_.term()) return;
    log_.set_vote(term, DurableLog::nobody);
    if (std::exchange(role_, Role::follower) == Role::leader) await_leader();
    waiting_.clear();  // Their askers get an error, and try another replica.
  }

  void await_leader() {
    election_ = after(patience + patience * random().below(1000) / 1000, [this] { campaign(); });
  }

  void campaign() {
    await_leader();
    log_.set_vote(log_.term() + 1, number_);
    role_ = Role::candidate;
    votes_ = 0;
    count_vote();
    for (const Follower& voter : followers_) detach(solicit(voter.ref, log_.term()));
  }

  /// Nothing if there is no answer in time, or if this replica's term is over when it comes.
  template <class Request>
  iskra::Future<std::optional<bool>> consult(Ref other, Request request) {
    Answer answer;
    try {
      answer = co_await other.ask(request, patience);
    } catch (const iskra::Error&) {
      co_return std::nullopt;
    }
    learn_term(answer.term);
    co_return log_.term() == request.term ? std::optional(answer.agrees) : std::nullopt;
  }

  iskra::Future<void> solicit(Ref voter, int term) {
    const RequestVote request{term, number_, log_.size(), log_.term_at(log_.size())};
    const std::optional<bool> agrees = co_await consult(voter, request);
    if (agrees == true && log_.term() == term && role_ == Role::candidate) count_vote();
  }

  void count_vote() {
    if (++votes_ < majority_) return;
    role_ = Role::leader;
    election_.cancel();
    for (Follower& follower : followers_) {
      follower.sent = log_.size();
      follower.stored = 0;
    }
    // Entries of earlier terms are committed only through one of this term.
    static_cast<void>(propose({}));
    for (Follower& follower : followers_) detach(replicate(&follower, log_.term()));
  }

  iskra::Future<Command::Reply> propose(Command command) {
    try {
      log_.replace_after(log_.size(), {{log_.term(), std::move(command)}});
    } catch (const iskra::Error& error) {
      // Its heartbeats would keep the others from electing a leader that can write.
      iskra::log_error("replica ", number_, " stops: ", error.what());
      stop();
      throw;
    }
    auto reply = waiting_[log_.size()].future();
    for (Follower& follower : followers_) follower.wake.set_value();
    commit_what_most_have();
    return reply;
  }

  /// Other handlers run at each co_await, so the term is checked after each.
  iskra::Future<void> replicate(Follower* follower, int term) {
    while (log_.term() == term) {
      const std::size_t from = follower->sent;
      const std::size_t to = std::min(log_.size(), from + most_entries_sent);
      const Entry* entries = log_.entries().data();
      const AppendEntries request{term, from, log_.term_at(from), {entries + from, entries + to}, committed_};
      const std::optional<bool> agrees = co_await consult(follower->ref, request);
      if (log_.term() != term) break;

      if (agrees == true) {
        follower->sent = follower->stored = to;
        commit_what_most_have();
      } else if (agrees == false) {
        follower->sent = from - std::min(from, most_entries_sent);
      }
      if (agrees.has_value() && follower->sent < log_.size()) continue;

      follower->wake.set_value();  // Frees a loop of an earlier term.
      follower->wake = {};
      const iskra::Timer idle = after(heartbeat, [follower] { follower->wake.set_value(); });
      co_await follower->wake.future();
    }
  }

  void commit_what_most_have() {
    std::vector<std::size_t> stored{log_.size()};
    for (const Follower& follower : followers_) stored.push_back(follower.stored);
    std::sort(stored.rbegin(), stored.rend());
    if (log_.term_at(stored[majority_ - 1]) == log_.term()) commit(stored[majority_ - 1]);
  }

  void commit(std::size_t length) {
    while (committed_ < length) {
      const Command& command = log_.entries()[committed_++].command;
      if (command.value) values_[command.key] = *command.value;
      if (auto asker = waiting_.extract(committed_)) {
        const auto value = values_.find(command.key);
        asker.mapped().set_value(value == values_.end() ? Command::Reply() : value->second);
      }
    }
  }

  const int number_;
  const std::size_t majority_;
  DurableLog log_;
  std::vector<Follower> followers_;
  Role role_ = Role::follower;
  std::size_t votes_ = 0;
  std::size_t committed_ = 0;
  std::map<std::string, std::string> values_;
  std::map<std::size_t, iskra::Promise<Command::Reply>> waiting_;  // By the log's size with their command.
  iskra::Timer election_;
};

inline std::vector<Replica::Ref> replicas_at(const iskra::RpcEnv& env,
                                             const std::vector<iskra::RpcAddress>& addresses) {
  std::vector<Replica::Ref> replicas;
  replicas.reserve(addresses.size());
  for (const iskra::RpcAddress& address : addresses)
    replicas.push_back(env.endpoint_ref<Replica>("replica", address));
  return replicas;
}

/// Starts replica `number` of those at `addresses`, from what it has kept in `directory`.
inline void start_replica(iskra::RpcEnv& env, int number, const std::vector<iskra::RpcAddress>& addresses,
                          const std::string& directory) {
  env.setup_endpoint<Replica>({.name = "replica"}, number, replicas_at(env, addresses),
                              DurableLog(*env.settings().files, directory));
}

/// Tries the replicas in turn, for up to a minute. A command may so be applied more than once.
class Client : public iskra::RpcEndpoint {
 public:
  using Messages = iskra::Messages<Command>;

  explicit Client(std::vector<Replica::Ref> replicas) : replicas_(std::move(replicas)) {}

  iskra::Future<Command::Reply> receive_and_reply(Command command) {
    for (const iskra::Instant deadline = now() + 1min;;) {
      const std::size_t tried = leader_;
      try {
        co_return co_await replicas_[tried].ask(command, 2s);
      } catch (const iskra::Error&) {
        if (now() >= deadline) throw;
      }
      leader_ = (tried + 1) % replicas_.size();
      co_await sleep_for(50ms);
    }
  }

 private:
  std::vector<Replica::Ref> replicas_;
  std::size_t leader_ = 0;
};

}  // namespace store
