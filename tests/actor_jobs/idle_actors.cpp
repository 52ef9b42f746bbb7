// idle_actors [COUNT]: makes that many sharded actors on one executor, and prints that process's memory.
#include <iskra/actor_jobs.hpp>

#include <fstream>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

struct Visit {};
struct GetPeakMemory {};

struct Idler : iskra::RpcEndpoint {
  using Messages = iskra::Messages<Visit, GetPeakMemory>;

  int receive_and_reply(Visit) { return ++visits; }

  long receive_and_reply(GetPeakMemory) const {
    std::ifstream status("/proc/self/status");
    for (std::string line; std::getline(status, line);) {
      if (line.starts_with("VmHWM:")) return std::stol(line.substr(line.find(':') + 1)) / 1024;
    }
    throw std::runtime_error("/proc/self/status has no VmHWM");
  }

  int visits = 0;
};

}  // namespace

int main(int argc, char** argv) {
  iskra::serve_if_executor();
  const int count = argc > 1 ? std::stoi(argv[1]) : 1'000'000;
  iskra::Context context(iskra::Conf{{"spark.master", "local-cluster[1,1,2048]"}});
  const auto idlers = context.actors().spawn_sharded<Idler>({.name = "idlers"}, 16).get();
  // The second round shows that every one of them has lived on.
  for (int round = 1; round <= 2; ++round) {
    for (int first = 0; first < count; first += 1000) {
      std::vector<iskra::Future<int>> visits;
      for (int key = first; key < count && key < first + 1000; ++key)
        visits.push_back(idlers[key].ask(Visit{}));
      for (auto& visit : visits) {
        if (visit.get() != round) return 1;
      }
    }
  }
  const long mebibytes = idlers[0].ask(GetPeakMemory{}).get();
  std::cout << count << " idle actors: the executor peaked at " << mebibytes << " MiB\n";
  return mebibytes < 1536 ? 0 : 1;
}
