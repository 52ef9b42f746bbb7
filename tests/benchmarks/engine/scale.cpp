// bench_scale [tasks|locality|shuffle|dense]...: how the driver's cost for a task grows with the cluster and
// the job. Each workload runs in the simulator at full size, and with a hundredth of the executors and tasks.
#include <fmt/format.h>
#include <sys/resource.h>
#include <iskra/iskra.hpp>
#include <iskra/sim/simulation.hpp>

#include <algorithm>
#include <cstdio>

#include "driver_meter.hpp"

namespace {

constexpr int shrinkage = 100;
constexpr int small_runs = 5;
constexpr double most_growth = 2;
constexpr double most_mebibytes = 1024;

struct Workload {
  std::string_view name;
  int executors;
  int partitions;
  int stages;
  /// Returns whether the answer is right.
  bool (*run)(iskra::Context& context, int partitions, int executors);
};

bool count_rows(iskra::Context& context, int partitions, int /*executors*/) {
  return context.range(0, partitions, 1, partitions).count() == partitions;
}

struct OneRow {
  std::array<int, 1> compute(const iskra::Partition& /*partition*/) const { return {1}; }
};

bool count_placed_rows(iskra::Context& context, int partitions, int executors) {
  iskra::RddShape shape{.partitions = partitions};
  for (int partition = 0; partition < partitions; ++partition) {
    shape.preferred_locations.push_back({{fmt::format("host-{}", partition % executors), {}}});
  }
  return context.make_rdd(OneRow{}, std::move(shape)).count() == partitions;
}

/// Each map has 50 keys, so most blocks of a large shuffle are empty.
bool shuffle_rows(iskra::Context& context, int partitions, int /*executors*/) {
  const std::int64_t rows = std::int64_t{partitions} * 100;
  return context.range(0, rows, 1, partitions)
             .map([](std::int64_t row) {
               return std::pair{row / 2, row};
             })
             .reduce_by_key(std::plus{}, partitions)
             .values()
             .sum() == rows * (rows - 1) / 2;
}

/// Each map has four keys for each reducer, so hardly a block is empty.
bool shuffle_densely(iskra::Context& context, int partitions, int /*executors*/) {
  const std::int64_t keys = std::int64_t{partitions} * 4;
  return context.range(0, keys * partitions, 1, partitions)
             .map([keys](std::int64_t row) {
               return std::pair{row % keys, std::int64_t{1}};
             })
             .reduce_by_key(std::plus{}, partitions)
             .values()
             .sum() == keys * partitions;
}

constexpr std::array<Workload, 4> workloads{{{"tasks", 1'000, 1'000'000, 1, count_rows},
                                             {"locality", 1'000, 1'000'000, 1, count_placed_rows},
                                             {"shuffle", 1'000, 10'000, 2, shuffle_rows},
                                             {"dense", 300, 3'000, 2, shuffle_densely}}};

struct Cost {
  double microseconds_a_task;
  double mebibytes;
};

Cost measure(const Workload& workload, int divisor, int runs) {
  const int executors = workload.executors / divisor;
  const int partitions = workload.partitions / divisor;
  iskra::Simulation cluster{{.executors = executors, .step_limit = 5'000'000'000, .trace_limit = 0}};
  bench::DriverMeter meter(cluster);
  cluster.run([&](iskra::Context& context) { count_rows(context, executors, executors); });
  std::vector<double> seconds;
  for (int run = 0; run < runs; ++run) {
    meter.restart_clock();
    cluster.check(
        cluster.run([&](iskra::Context& context) { return workload.run(context, partitions, executors); }),
        "the answer is wrong");
    seconds.push_back(meter.seconds());
  }
  std::ranges::sort(seconds);
  const Cost cost{seconds[seconds.size() / 2] * 1e6 / (partitions * workload.stages),
                  static_cast<double>(meter.peak_bytes()) / (1 << 20)};
  fmt::print("{:8} {:5} executors {:8} tasks a stage {:6.2f} us a task {:7.1f} MiB\n", workload.name,
             executors, partitions, cost.microseconds_a_task, cost.mebibytes);
  return cost;
}

bool meets_targets(const Workload& workload) {
  const Cost small = measure(workload, shrinkage, small_runs);
  const Cost large = measure(workload, 1, 1);
  const double growth = large.microseconds_a_task / small.microseconds_a_task;
  const bool is_met = growth <= most_growth && large.mebibytes < most_mebibytes;
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  fmt::print("{:8} {:.2f}x: {}. The whole simulation has taken {} MiB.\n", workload.name, growth,
             is_met ? "met" : "MISSED", usage.ru_maxrss / 1024);
  std::fflush(stdout);
  return is_met;
}

}  // namespace

int main(int argc, char** argv) {
  std::vector<const Workload*> chosen;
  for (const std::string_view name : std::span(argv + 1, argv + argc)) {
    chosen.push_back(std::ranges::find(workloads, name, &Workload::name));
    if (chosen.back() != workloads.end()) continue;
    fmt::print(stderr, "usage: bench_scale [tasks|locality|shuffle|dense]...\n");
    return 2;
  }
  if (chosen.empty()) {
    for (const Workload& workload : workloads) chosen.push_back(&workload);
  }
  int status = 0;
  for (const Workload* workload : chosen) status |= meets_targets(*workload) ? 0 : 1;
  return status;
}
