// Bugs that `simulate` found, each cut down to the events that matter.
#include <doctest/doctest.h>

#include <iskra/actors/this_thread.hpp>
#include <iskra/iskra.hpp>
#include <iskra/scheduler/driver_messages.hpp>
#include <iskra/sim/simulation.hpp>

#include <string>
#include <vector>

namespace iskra::test {
namespace {

using namespace std::chrono_literals;
using Numbers = std::vector<std::int64_t>;

template <class Future>
std::string error_of(Future& job) {
  job.wait("the job");
  return job.error() ? error_text(job.error()) : "";
}

std::string left_overs(Simulation& cluster) {
  std::string all;
  for (const std::string& line : cluster.left_overs()) all += line + '\n';
  return all;
}

struct SlowReader {
  static Numbers compute(const Partition& partition) {
    this_thread::sleep_for(10s);
    Numbers numbers;
    for (const std::int64_t number : partition.parent<std::int64_t>()) numbers.push_back(number);
    return numbers;
  }
};

TEST_CASE("a killed task that asks for a removed shuffle leaves no locations behind") {
  Simulation cluster{{.executors = 1}};
  auto job = cluster.start([](Context& context) {
    const auto shuffled = context.range(4).repartition(1);
    context.make_rdd(SlowReader{}, {.partitions = 1, .dependencies = {OneToOneDependency(shuffled)}}).count();
  });
  cluster.run_for(5s);
  cluster.run([](Context& context) { context.cancel_all_jobs("enough"); });
  CHECK(error_of(job).find("enough") != std::string::npos);
  cluster.expect(message<GetMapOutputStatuses>());
  CHECK(left_overs(cluster) == "");
}

}  // namespace
}  // namespace iskra::test
