// Bugs that `simulate` found, each cut down to the events that matter.
#include <doctest/doctest.h>

#include <iskra/actors/seeded_loop.hpp>
#include <iskra/actors/this_thread.hpp>
#include <iskra/iskra.hpp>
#include <iskra/scheduler/driver_messages.hpp>
#include <iskra/sim/simulation.hpp>
#include <iskra/storage/block_messages.hpp>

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

TEST_CASE("two stages whose crashes wipe each other's output do not run for ever") {
  Simulation cluster{{.executors = 1, .conf = {{"spark.iskra.task.maxUnchargedFailures", "10"}}}};
  auto job = cluster.start([](Context& context) {
    const auto fragile = context.range(0, 4, 1, 1).map([](std::int64_t number) {
      if (TaskContext::current().attempt() == 0) crash_process();
      return number;
    });
    fragile.repartition(1).union_with(fragile.repartition(1)).count();
  });
  CHECK(error_of(job).find("spark.iskra.task.maxUnchargedFailures") != std::string::npos);
  CHECK(left_overs(cluster) == "");
}

TEST_CASE("take_sample does not pick from another run of an indeterminate stage than it counted") {
  Simulation cluster{{.executors = 1}};
  cluster.before(2, message<JobSubmitted>(), fault::crash("executor-0"));
  auto job =
      cluster.start([](Context& context) { context.range(20).repartition(2).repartition(2).take_sample(5); });
  CHECK(error_of(job).find("has been recomputed since") != std::string::npos);
}

TEST_CASE("a checkpoint does not hide that its RDD was recomputed after zip_with_index counted it") {
  const auto number = [](Context& context) {
    context.set_checkpoint_dir("/checkpoints");
    const auto dealt = context.range(20).repartition(2).repartition(2);
    dealt.checkpoint();
    return dealt.zip_with_index().count();
  };
  Simulation cluster{{.executors = 1}};
  SUBCASE("without a loss it succeeds") { CHECK(cluster.run(number) == 20); }
  SUBCASE("a loss before the checkpoint's job fails it") {
    cluster.before(2, message<JobSubmitted>(), fault::crash("executor-0"));
    auto job = cluster.start(number);
    CHECK(error_of(job).find("has been recomputed since") != std::string::npos);
  }
  SUBCASE("a loss after the checkpoint does not") {
    cluster.before(3, message<JobSubmitted>(), fault::crash("executor-0"));
    CHECK(cluster.run(number) == 20);
  }
}

TEST_CASE("a death that first loses a task's result uses up only one of its attempts") {
  const Conf conf{{"spark.task.maxFailures", "2"},
                  {"spark.task.maxDirectResultSize", "1"},
                  {"spark.shuffle.io.maxRetries", "0"}};
  int charged_first_for_the_result = 0;
  // The seed decides which of the executor's connections the driver sees end first.
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    Simulation cluster{{.seed = seed, .executors = 1, .conf = conf}};
    cluster.before(1, message<FetchBlocks>(), crash_receiver);
    CHECK(cluster.run([](Context& context) { return context.range(0, 4, 1, 1).count(); }) == 4);
    if (cluster.trace().text().find("its result was lost") != std::string::npos)
      ++charged_first_for_the_result;
  }
  CHECK(charged_first_for_the_result > 0);
}

}  // namespace
}  // namespace iskra::test
