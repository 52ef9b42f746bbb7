#include <iskra/iskra.hpp>
#include <iskra/scheduler/messages.hpp>
#include <iskra/sim/simulation.hpp>

#include "io/checks.hpp"

namespace iskra::test {
namespace {

using namespace std::chrono_literals;

constexpr int partitions = 4;

/// Each line names the attempt that wrote it, so that a mix of two attempts would show.
void save_numbers(Context& context) {
  context.range(0, 2 * partitions, 1, partitions)
      .map([](auto number) {
        return std::pair{number, TaskContext::current().task_id()};
      })
      .save_as_text_file("/out", {SaveMode::replace});
}

void check_saved_once(Simulation& cluster) {
  cluster.heal();
  cluster.run_for(5min);  // Attempts that were given up get to finish.
  CHECK(cluster.files().list("/out").size() == 2 * partitions + 1);
  for (int partition = 0; partition < partitions; ++partition) {
    const auto part = cluster.files().read_file(concat("/out/part-0000", partition));
    const auto attempt = part.substr(1, part.find('\n'));
    CHECK(part == concat(2 * partition, attempt, 2 * partition + 1, attempt));
  }
  CHECK(cluster.run([](Context& context) { return context.text_file("/out").count(); }) == 2 * partitions);
}

TEST_CASE("each partition is saved once when an executor fails in the middle of a commit") {
  const std::vector<Fault> faults{
      crash_sender, fault::pause(fault::sender).lasting(3min), fault::partition(fault::sender).lasting(3min),
      fault::block(fault::sender, "driver").lasting(3min), fault::fail_disk(fault::sender).lasting(30ms)};
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    const Fault& fault = faults[seed % faults.size()];
    INFO("seed ", seed, ": ", fault.to_text());
    Simulation cluster{{.seed = seed,
                        .conf = {{"spark.speculation", seed % 2 == 0 ? "true" : "false"}},
                        .torn_writes = true}};
    cluster.after<AskPermissionToCommitOutput>(static_cast<int>(1 + seed / 10), fault);
    cluster.run(save_numbers);
    CHECK(cluster.trace().count(message<LaunchTask>()) > partitions);
    check_saved_once(cluster);
  }
}

TEST_CASE("a speculative copy and its slow original save their partition once") {
  Simulation cluster{
      {.seed = 1, .conf = {{"spark.speculation", "true"}, {"spark.speculation.quantile", "0.5"}}}};
  cluster.wait_for_executors();
  cluster.inject(fault::slow_down("executor-0", 1000));
  cluster.run(save_numbers);
  CHECK(cluster.trace().count(message<LaunchTask>()) > partitions);
  check_saved_once(cluster);
}

TEST_CASE("full disks fail a save by name, and the earlier output stays") {
  Simulation cluster{{.seed = 2}};
  cluster.run(save_numbers);
  const auto earlier = cluster.read_output("/out");
  cluster.inject(fault::fill_disk("executor-0"));
  cluster.inject(fault::fill_disk("executor-1"));
  check_fails(ErrorKind::job_failed, {"/out/"}, [&] { cluster.run(save_numbers); });
  check_saved_once(cluster);
  CHECK(cluster.read_output("/out") == earlier);
}

TEST_CASE("a directory that the executors do not share with the driver fails the save") {
  Simulation cluster{{.seed = 3}};
  check_fails(ErrorKind::job_failed, {"/local/out", "does not share"}, [&] {
    cluster.run([](Context& context) { context.range(0, 4, 1, 2).save_as_text_file("/local/out"); });
  });
  CHECK_FALSE(cluster.files("driver").status("/local/out"));
}

}  // namespace
}  // namespace iskra::test
