// Transfers between sharded accounts, in which no money is made or lost while executors die.
//
// A message arrives at most once, so the client repeats a transfer until it hears the outcome. Accounts
// remember each transfer's id, which makes repeats harmless, and tell nobody anything that is not saved.
#pragma once

#include <iskra/actor_jobs.hpp>
#include <iskra/actors/this_thread.hpp>

#include <chrono>
#include <cstdint>
#include <map>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace bank {

inline constexpr std::int64_t opening_balance = 100;

struct Deposit {
  using Reply = void;
  int transfer = 0;
  std::int64_t amount = 0;
};

struct Payee {
  using Messages = iskra::Messages<Deposit>;
};

struct Transfer {
  int id = 0;
  iskra::RpcEndpointRef<Payee> to;
  std::int64_t amount = 0;
};

struct GetBalance {};

struct Books {
  static constexpr std::string_view type_name = "bank.Books";
  static constexpr int type_version = 1;

  std::int64_t balance = opening_balance;
  std::map<int, bool> decided;  // Whether each outgoing transfer was covered.
  std::set<int> received;
};

struct Account : iskra::ClusterEndpoint {
  using Messages = iskra::Messages<Transfer, Deposit, GetBalance>;

  Books saved_state;

  iskra::Future<bool> receive_and_reply(Transfer transfer) {
    const auto [decision, is_new] =
        saved_state.decided.try_emplace(transfer.id, saved_state.balance >= transfer.amount);
    const bool is_covered = decision->second;
    if (is_new && is_covered) saved_state.balance -= transfer.amount;
    co_await save_state();
    const Deposit deposit{transfer.id, transfer.amount};
    if (is_covered) co_await transfer.to.ask(deposit);
    co_return is_covered;
  }

  iskra::Future<void> receive_and_reply(Deposit deposit) {
    if (saved_state.received.insert(deposit.transfer).second) saved_state.balance += deposit.amount;
    return save_state();
  }

  iskra::Future<std::int64_t> receive_and_reply(GetBalance) { return reply_when_saved(saved_state.balance); }
};

/// Waits for `reply`, and asks again for as long as the account may be on its way to another executor.
template <class Message, class Reply>
Reply insist(const iskra::RpcEndpointRef<Account>& account, const Message& message,
             iskra::Future<Reply> reply) {
  for (int attempt = 0;; ++attempt) {
    reply.wait("an account");
    if (!reply.error() || attempt == 200) return reply.get();
    iskra::this_thread::sleep_for(std::chrono::milliseconds(10) * attempt);
    reply = account.ask(message, std::chrono::seconds(5));
  }
}

/// Makes `rounds` rounds of concurrent transfers, and throws unless each balance is what they add up to.
/// Returns how many were covered. The context needs a checkpoint directory.
inline int run(iskra::Context& context, int accounts, int rounds) {
  const iskra::SpawnOptions options{
      .name = "accounts",
      .supervision = {.max_restarts = 1000, .longest_backoff = std::chrono::milliseconds(200)}};
  const iskra::ShardedActors<Account> bank = context.actors().spawn_sharded<Account>(options, 4).get();
  iskra::Random random(context.driver()->random_seed());
  std::vector<std::int64_t> expected(static_cast<std::size_t>(accounts), opening_balance);
  int covered = 0;

  for (int round = 0, next_id = 0; round < rounds; ++round) {
    struct Order {
      std::size_t from;
      std::size_t to;
      Transfer transfer;
      iskra::Future<bool> outcome;
    };
    std::vector<Order> orders;
    for (int count = 0; count < accounts; ++count) {
      const std::size_t from = random.below(expected.size());
      const std::size_t to = random.below(expected.size());
      const Transfer transfer{next_id++, bank[to], 1 + static_cast<std::int64_t>(random.below(80))};
      orders.push_back({from, to, transfer, bank[from].ask(transfer, std::chrono::seconds(5))});
    }
    for (Order& order : orders) {
      if (!insist(bank[order.from], order.transfer, std::move(order.outcome))) continue;
      expected[order.from] -= order.transfer.amount;
      expected[order.to] += order.transfer.amount;
      ++covered;
    }
  }

  for (std::size_t number = 0; number < expected.size(); ++number) {
    const std::int64_t balance = insist(bank[number], GetBalance{}, bank[number].ask(GetBalance{}));
    if (balance == expected[number] && balance >= 0) continue;
    throw std::logic_error("account " + std::to_string(number) + " holds " + std::to_string(balance) +
                           ", not " + std::to_string(expected[number]));
  }
  return covered;
}

}  // namespace bank
