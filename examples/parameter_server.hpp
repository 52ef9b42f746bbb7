// Logistic regression, with RDD tasks as the workers and actors that each hold a slice of the weights.
//
// A retried task sends its gradient again, so a server keeps one for each partition, not a running sum.
#pragma once

#include <iskra/actor_jobs.hpp>

#include <array>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

namespace parameter_server {

inline constexpr std::size_t servers = 2;
inline constexpr std::size_t slice_size = 2;
inline constexpr std::int64_t examples = 2000;

using Slice = std::array<double, slice_size>;
using Vector = std::vector<Slice>;  // By server.

struct Example {
  Vector features;
  bool label = false;
};

inline double dot(const Vector& left, const Vector& right) {
  double sum = 0;
  for (std::size_t server = 0; server < servers; ++server) {
    for (std::size_t i = 0; i < slice_size; ++i) sum += left[server][i] * right[server][i];
  }
  return sum;
}

inline Example make_example(std::int64_t number) {
  iskra::Random random(1, static_cast<std::uint64_t>(number));
  Vector features(servers);
  for (Slice& slice : features) {
    for (double& feature : slice) feature = 2 * random.uniform() - 1;
  }
  return {features, dot(features, {{2, -1}, {0.5, 3}}) > 0};
}

struct Pull {};

struct Push {
  int round = 0;
  int partition = 0;
  Slice gradient{};
};

struct EndRound {
  int round = 0;
};

struct Weights {
  static constexpr std::string_view type_name = "parameter_server.Weights";
  static constexpr int type_version = 1;

  int round = 0;
  Slice values{};
  std::map<int, Slice> gradients;  // Of this round, by partition.
};

struct Server : iskra::ClusterEndpoint {
  using Messages = iskra::Messages<Pull, Push, EndRound>;

  Weights saved_state;

  Slice receive_and_reply(Pull) const { return saved_state.values; }

  iskra::Future<void> receive_and_reply(Push push) {
    if (push.round == saved_state.round) saved_state.gradients[push.partition] = push.gradient;
    return save_state();
  }

  iskra::Future<void> receive_and_reply(EndRound end) {
    if (end.round == saved_state.round) {
      for (const auto& [partition, gradient] : saved_state.gradients) {
        for (std::size_t i = 0; i < slice_size; ++i) saved_state.values[i] -= 4 * gradient[i] / examples;
      }
      saved_state.gradients.clear();
      ++saved_state.round;
    }
    return save_state();
  }
};

using Servers = iskra::ActorPool<Server>;

/// One task's share of a round.
inline void work(iskra::Records<Example>& records, const Servers& pool, int round) {
  const Vector weights = pool.gather(Pull{}).get();
  std::vector<Push> pushes(servers, Push{round, iskra::TaskContext::current().partition()});
  for (const Example& example : records) {
    const double error = 1 / (1 + std::exp(-dot(weights, example.features))) - example.label;
    for (std::size_t server = 0; server < servers; ++server) {
      for (std::size_t i = 0; i < slice_size; ++i)
        pushes[server].gradient[i] += error * example.features[server][i];
    }
  }
  pool.scatter(pushes).get();
}

struct Train {
  int rounds = 0;
};

/// Runs on the driver, where a handler may await jobs.
class Trainer : public iskra::RpcEndpoint {
 public:
  using Messages = iskra::Messages<Train>;

  Trainer(iskra::Rdd<Example> data, Servers pool) : data_(std::move(data)), pool_(std::move(pool)) {}

  iskra::Future<Vector> receive_and_reply(Train train) {
    for (int round = 0; round < train.rounds; ++round) {
      auto job = data_.for_each_partition_async(iskra::with(iskra::fn<work>, pool_, round));
      co_await job;
      co_await ask_all(EndRound{round});
    }
    co_return co_await ask_all(Pull{});
  }

 private:
  /// An ask fails if its server's executor dies. The next one waits for the restart.
  template <class Message>
  auto ask_all(Message message) -> decltype(std::declval<Servers>().gather(message)) {
    for (int attempt = 0;; ++attempt) {
      try {
        co_return co_await pool_.gather(message);
      } catch (const iskra::Error&) {
        if (attempt == 10) throw;
      }
      co_await sleep_for(std::chrono::milliseconds(100));
    }
  }

  iskra::Rdd<Example> data_;
  Servers pool_;
};

struct Model {
  Vector weights;
  double accuracy = 0;
};

/// The context needs a checkpoint directory.
inline Model train(iskra::Context& context, int rounds) {
  const iskra::Rdd<Example> data = context.range(0, examples, 1, 4).map(iskra::fn<make_example>).cache();
  const Servers pool = context.actors().spawn_pool<Server>({.name = "weights"}, servers).get();
  const auto trainer = context.actors().spawn_on_driver<Trainer>({.name = "trainer"}, data, pool).get();
  const Vector weights = trainer.ask(Train{rounds}, std::chrono::hours(1)).get();
  const auto is_right = [](const Example& example, const Vector& model) {
    return (dot(model, example.features) > 0) == example.label;
  };
  return {weights, static_cast<double>(data.filter(is_right, weights).count()) / examples};
}

}  // namespace parameter_server
