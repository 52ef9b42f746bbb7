// ui_probe: an application that runs one command for each line of its input, and answers each with "done".
// ui_probe simulate DIRECTORY: writes the trace and the event log of a simulated run with faults.
#include <iskra/actor_jobs.hpp>
#include <iskra/actors/this_thread.hpp>
#include <iskra/iskra.hpp>
#include <iskra/scheduler/driver_messages.hpp>
#include <iskra/sim/simulation.hpp>

#include <chrono>
#include <csignal>
#include <fstream>
#include <iostream>
#include <stdexcept>

namespace {

using namespace std::chrono_literals;
using Count = std::pair<std::int64_t, std::int64_t>;

constexpr int slow_partition = 11;

/// What a task does besides passing its numbers on.
struct Trouble {
  int milliseconds = 0;
  int slow_milliseconds = 0;  // Of the slow partition.
  std::string error;          // Which partition 2 throws, if it is not empty.
  std::string doomed_executor;
};

Count cause_trouble(Count count, const Trouble& trouble) {
  iskra::TaskContext& task = iskra::TaskContext::current();
  if (task.executor_id() == trouble.doomed_executor) std::raise(SIGKILL);
  if (task.partition() == 2 && !trouble.error.empty()) throw std::runtime_error(trouble.error);
  const bool is_slow = task.partition() == slow_partition && trouble.slow_milliseconds > 0;
  const int usual = trouble.milliseconds * (4 + task.partition() * 7 % 5) / 6;
  iskra::this_thread::sleep_for(std::chrono::milliseconds(is_slow ? trouble.slow_milliseconds : usual));
  return count;
}

iskra::Rdd<Count> tally(iskra::Context& context, std::int64_t keys, int partitions, const std::string& name) {
  return context.range(0, 20'000, 1, 8)
      .map([keys](std::int64_t number) {
        return Count{number % keys, 1};
      })
      .set_name(name)
      .reduce_by_key([](std::int64_t one, std::int64_t other) { return one + other; }, partitions);
}

/// Its last stage has one record in each partition.
void run_job(iskra::Context& context, const std::string& name, const Trouble& trouble) {
  constexpr int partitions = 48;
  context.set_job_description(name);
  tally(context, 2000, partitions, name)
      .join(tally(context, 1500, partitions, "customers"))
      .map_partitions(
          [](auto& joined, const Trouble& given) {
            Count total;
            for (const auto& record : joined) total.second += record.second.first;
            return std::vector{cause_trouble(total, given)};
          },
          trouble)
      .count();
}

struct Ping {};
struct Break {
  std::string why;
};
struct Rest {};

/// Handles a steady stream of its own messages.
struct Worker : iskra::RpcEndpoint {
  using Messages = iskra::Messages<Ping, Break, Rest>;

  void receive(Ping) {}
  void receive(const Break& order) { throw std::runtime_error(order.why); }
  void receive(Rest) {
    every(10ms, [this] { self(this).send(Ping{}); }).detach();
  }
};

void spawn_actors(iskra::Context& context, const std::string& name) {
  const iskra::Supervision restarts{.on_error = iskra::OnError::restart};
  const auto worker = context.spawn<Worker>({.name = "<b>worker", .supervision = restarts});
  worker.send(Break{name});
  worker.send(Rest{});
  const auto stalled = context.spawn<Worker>(
      {.name = "stalled",
       .supervision = {.on_error = iskra::OnError::restart, .first_backoff = 1h, .longest_backoff = 1h}});
  stalled.send(Break{"the ledger is locked"});
  for (int sent = 0; sent < 12; ++sent) stalled.send(Ping{});
  const auto accounts = context.actors().spawn_sharded<Worker>({.name = "accounts"}, 8).get();
  for (int key = 0; key < 500; ++key) accounts[std::to_string(key)].send(Ping{});
}

int obey(iskra::Context& context) {
  std::vector<iskra::Rdd<Count>> cached;
  for (std::string command, text; std::cin >> command && std::getline(std::cin >> std::ws, text);) {
    try {
      if (command == "plain") run_job(context, text, {.milliseconds = 10});
      if (command == "skew") run_job(context, text, {.milliseconds = 60, .slow_milliseconds = 3000});
      if (command == "hang") run_job(context, text, {.slow_milliseconds = 4000});
      if (command == "fail") run_job(context, "Check the invoices", {.error = text});
      if (command == "kill") run_job(context, "Lose an executor", {.doomed_executor = text});
      if (command == "actors") spawn_actors(context, text);
      context.set_job_description(command == "cache" ? "Fill the cache" : "");
      if (command == "cache")
        cached.emplace_back(tally(context, 2000, 4, "orders").set_name(text).cache()).count();
      if (command == "many") context.range(0, std::stoi(text), 1, std::stoi(text)).count();
    } catch (const iskra::Error& error) {
      std::cerr << error.what() << '\n';
    }
    std::cout << "done" << std::endl;
  }
  return 0;
}

int simulate(const std::string& directory) {
  iskra::Simulation cluster{{.seed = 3,
                             .executors = 2,
                             .conf = {{"spark.eventLog.enabled", "true"},
                                      {"spark.eventLog.dir", "/events"},
                                      {"spark.eventLog.compress", "false"},
                                      {"spark.eventLog.rolling.enabled", "false"}}}};
  cluster.files().create_directories("/events");
  cluster.before<iskra::LaunchTask>(5, iskra::crash_receiver);
  cluster.run([](iskra::Context& context) {
    run_job(context, "Simulated", {});
    const auto people = context.actors().spawn_sharded<Worker>({.name = "people"}, 2).get();
    people["<img src=x> Ada Lovelace"].send(Break{"</script><script>window.isHacked = true</script>"});
  });
  cluster.inject(iskra::fault::pause("executor-1").lasting(1s));
  cluster.run_for(2s);
  cluster.stop();
  std::ofstream(directory + "/run.trace") << cluster.trace().text();
  std::ofstream(directory + "/bare.trace") << cluster.trace().text({.times = false, .contents = false});
  std::ofstream(directory + "/run.mermaid") << cluster.trace().mermaid();
  std::ofstream(directory + "/run.log")
      << cluster.files().read_file(cluster.files().list("/events").at(0).path);
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc == 3 && std::string_view(argv[1]) == "simulate") return simulate(argv[2]);
  return iskra::run(argc, argv, obey);
}
