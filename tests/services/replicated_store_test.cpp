#include <iskra/sim/explore.hpp>

#include <csignal>
#include <cstdlib>

#include "replicated_store/replica.hpp"
#include "rpc/testbed.hpp"
#include "support/paths.hpp"
#include "support/program.hpp"

namespace iskra::test {
namespace {

using store::Command;
using store::Replica;

const std::array<std::string, 3> names{"a", "b", "c"};

/// For longer runs than a suite can afford.
std::uint64_t count_from(const char* variable, std::uint64_t otherwise) {
  const char* text = std::getenv(variable);
  return text ? std::stoull(text) : otherwise;
}

/// What all replicas have ever shown.
struct History {
  std::map<int, std::string> leaders;
  std::vector<store::Entry> committed;
  std::map<std::string, std::size_t> compared;

  bool admits(const std::string& name, const Replica& replica) {
    if (replica.is_leader() && leaders.emplace(replica.log().term(), name).first->second != name)
      return false;
    std::size_t& index = compared[name];
    for (index = std::min(index, replica.committed()); index < replica.committed(); ++index) {
      if (index == committed.size()) committed.push_back(replica.log().entries().at(index));
      if (committed[index] != replica.log().entries().at(index)) return false;
    }
    return true;
  }
};

/// Returns their client.
RpcEndpointRef<store::Client> add_replicas(Simulation& cluster) {
  std::vector<RpcAddress> addresses;
  addresses.reserve(names.size());
  for (const std::string& name : names) addresses.push_back(cluster.address(name));
  int number = 0;
  for (const std::string& name : names) {
    cluster.node(name, [addresses, own = number++](RpcEnv& env) {
      store::start_replica(env, own, addresses, "store");
    });
  }
  return cluster.env().setup_endpoint<store::Client>({"client"},
                                                     store::replicas_at(cluster.env(), addresses));
}

/// Returns how many terms had a leader.
std::size_t write_under_faults(Simulation& cluster) {
  const auto client = add_replicas(cluster);
  const auto history = std::make_shared<History>();
  cluster.add_invariant("one leader per term, and one committed log", [&cluster, history] {
    return std::all_of(names.begin(), names.end(), [&](const std::string& name) {
      const auto* replica = cluster.inspect<Replica>(name, "replica");
      return !replica || history->admits(name, *replica);
    });
  });

  std::vector<Future<Command::Reply>> writes;
  for (int key = 0; key < 12; ++key) {
    writes.push_back(client.ask(Command{concat(key), concat("value ", key)}));
    cluster.run_for(Duration(cluster.random().below(600'000'000)));
  }
  cluster.heal();
  for (auto& write : writes) write.get();

  for (const std::string& name : names) cluster.inject(fault::restart(name));
  std::vector<Future<Command::Reply>> reads;
  for (std::size_t key = 0; key < writes.size(); ++key) reads.push_back(client.ask(Command{concat(key)}));
  for (std::size_t key = 0; key < reads.size(); ++key) {
    cluster.check(reads[key].get() == concat("value ", key), "no acknowledged write is lost");
  }
  return history->leaders.size();
}

TEST_CASE(
    "replicated_store has one leader per term and loses no acknowledged write, under crashes and "
    "partitions") {
  using Kind = Fault::Kind;
  const ExploreOptions options{.seeds = count_from("ISKRA_STORE_SEEDS", 25),
                               .cluster = {.torn_writes = true},
                               .faults = {.most_faults = 10,
                                          .kinds = {Kind::crash, Kind::pause, Kind::partition, Kind::block,
                                                    Kind::delay, Kind::drop_connections},
                                          .within = 3s,
                                          .within_messages = 200,
                                          .longest = 3s}};
  std::size_t leaderships = 0;
  const Exploration result =
      explore(options, [&](Simulation& cluster) { leaderships += write_under_faults(cluster); });
  CHECK(result.passed == options.seeds);
  // Without faults there are two a run: at the start, and after the last restart.
  CHECK(leaderships > 2 * options.seeds);
  MESSAGE(result.passed, " seeds passed, with ", leaderships, " leaderships");
}

TEST_CASE("replicated_store elects another leader when the leader's disk fails") {
  Simulation cluster({.seed = 1});
  const auto client = add_replicas(cluster);
  client.ask(Command{"key", "before"}).get();
  const auto leader = std::find_if(names.begin(), names.end(), [&](const std::string& name) {
    return cluster.inspect<Replica>(name, "replica")->is_leader();
  });
  REQUIRE(leader != names.end());
  cluster.inject(fault::fail_disk(*leader));
  CHECK(client.ask(Command{"key", "after"}).get() == "after");
}

TEST_CASE("replicated_store drops a change that was cut short, and refuses a damaged log") {
  const TemporaryDirectory directory;
  const auto files = local_file_system();
  const auto reopen = [&] { return store::DurableLog(*files, directory / "store"); };
  {
    store::DurableLog log = reopen();
    log.set_vote(3, 1);
    log.replace_after(0, {{3, {"key", "value"}}});
  }
  std::string content = directory.read("store/log");
  directory.write("store/log", content.substr(0, content.size() - 1));
  CHECK(reopen().term() == 3);
  CHECK(reopen().size() == 0);
  for (std::size_t at = 0; at < content.size(); at += 7) {
    content[at] ^= 0x40;
    directory.write("store/log", content);
    check_error(reopen, ErrorKind::corrupt, "log is damaged");
    content[at] ^= 0x40;
  }
}

TEST_CASE("replicated_store loses no acknowledged write when its processes are killed") {
  Testbed bed;
  const TemporaryDirectory directory;
  const std::vector addresses{bed.vacant_address(), bed.vacant_address(), bed.vacant_address()};
  std::array<std::optional<Program>, 3> replicas;
  const auto restart = [&](std::size_t number) {
    if (replicas[number]) {
      replicas[number]->send_signal(SIGKILL);
      REQUIRE(replicas[number]->wait().exit_code == 128 + SIGKILL);
    }
    Lines command{program_path("replicated_store"), "serve", concat(number), directory / concat(number)};
    for (const RpcAddress& address : addresses) command.push_back(address.to_string());
    replicas[number].emplace(command, ProgramOptions{.environment = {"STORE_KEY=" + test_key}});
  };
  for (std::size_t number = 0; number < replicas.size(); ++number) restart(number);

  // This is another program than the replicas, so the two meet as services.
  RpcEnv& env = bed.client("client", {.service_messages = declare_messages<Replica>()});
  const auto client = env.setup_endpoint<store::Client>({"client"}, store::replicas_at(env, addresses));
  Random random(1);
  int keys = 0;
  for (std::uint64_t kills = count_from("ISKRA_STORE_KILLS", 3); kills > 0; --kills) {
    std::vector<Future<Command::Reply>> writes(5);
    for (auto& write : writes) write = client.ask(Command{concat(keys++), "written"});
    writes.front().wait();
    restart(random.below(replicas.size()));
    for (auto& write : writes) write.get();
  }
  for (std::size_t number = 0; number < replicas.size(); ++number) restart(number);
  while (keys > 0) CHECK(client.ask(Command{concat(--keys)}).get() == "written");
}

}  // namespace
}  // namespace iskra::test
