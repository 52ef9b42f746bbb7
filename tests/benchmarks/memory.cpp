// bench_memory [WORKLOAD...]: sorts, reduces, groups and joins 256 MiB and then 2.5 GiB, under two budgets.
// It fails if peak resident memory passes 1.25 times the budget, or the larger run takes over 13 times as
// long as the smaller. Under 256 MiB the smaller run spills only a little; under 128 MiB, most of its data.
#include <iskra/iskra.hpp>
#include <iskra/scheduler/listener.hpp>

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace {

using Number = std::int64_t;

constexpr Number small_mib = 256;
constexpr int partitions = 8;
constexpr double max_memory_ratio = 1.25;
constexpr double max_time_ratio = 13;

/// A bijection, so that distinct numbers give distinct keys in no useful order.
std::uint64_t scramble(Number number) { return iskra::Random(static_cast<std::uint64_t>(number))(); }

struct Numbers {
  static constexpr Number record_bytes = 16;
  static auto make(Number key, Number index) { return std::pair{scramble(key), index}; }
};

/// Key and value both live on the heap.
struct Texts {
  static constexpr Number record_bytes = 100;
  static auto make(Number key, Number index) {
    std::pair record{fmt::format("{:018x}", scramble(key)), std::string()};
    for (Number part = 0; part < 5; ++part)
      record.second += fmt::format("{:016x}", scramble(5 * index + part));
    return record;
  }
};

template <class Data>
auto records(iskra::Context& context, Number count, Number keys) {
  return context.range(0, count, 1, partitions).map([keys](Number index) {
    return Data::make(index % keys, index);
  });
}

/// Whether the operation gave as many records as it must.
template <class Data>
bool run_operation(iskra::Context& context, std::string_view operation, Number mib) {
  const Number count = (mib << 20) / Data::record_bytes;
  const auto gave = [](auto result, Number expected) { return std::cmp_equal(result.count(), expected); };
  if (operation == "sort") return gave(records<Data>(context, count, count).sort_by_key(), count);
  if (operation == "group") return gave(records<Data>(context, count, count / 8).group_by_key(), count / 8);
  const Number half = count / 2;
  if (operation == "join") {
    return gave(records<Data>(context, half, half).join(records<Data>(context, half, half)), half);
  }
  const auto larger = [](const auto& left, const auto& right) { return std::max(left, right); };
  return gave(records<Data>(context, count, half).reduce_by_key(larger), half);
}

struct SpillCounter : iskra::Listener {
  void on_event(const iskra::ListenerEvent& event) override {
    if (const auto* end = std::get_if<iskra::event::TaskEnd>(&event.what))
      bytes += end->metrics.disk_bytes_spilled;
  }

  std::uint64_t bytes = 0;
};

void run_workload(std::string_view workload, Number mib, Number budget_mib) {
  iskra::Context context(
      {{"spark.master", "local[2]"}, {"spark.driver.memory", fmt::format("{}m", budget_mib)}});
  const auto spills = std::make_shared<SpillCounter>();
  context.add_listener(spills);
  const std::string_view operation = workload.substr(0, workload.find('_'));
  const bool is_right = operation == workload ? run_operation<Numbers>(context, operation, mib)
                                              : run_operation<Texts>(context, operation, mib);
  context.stop();
  if (!is_right) throw std::runtime_error("the count is wrong");
  if (spills->bytes == 0) throw std::runtime_error("nothing was spilled");
}

struct Measurement {
  double seconds = 0;
  double peak_mib = 0;
};

/// In a process of its own, since a process's peak never falls.
Measurement measure(std::string_view workload, Number mib, Number budget_mib) {
  std::fflush(stdout);
  const auto start = std::chrono::steady_clock::now();
  const pid_t child = fork();
  if (child == 0) {
    try {
      run_workload(workload, mib, budget_mib);
      _exit(0);
    } catch (const std::exception& error) {
      fmt::print(stderr, "{}\n", error.what());
      _exit(1);
    }
  }
  int status = 0;
  rusage usage{};
  if (child < 0 || wait4(child, &status, 0, &usage) != child || status != 0) {
    throw std::runtime_error(fmt::format("{} of {} MiB failed", workload, mib));
  }
  return {std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(),
          static_cast<double>(usage.ru_maxrss) / 1024};
}

/// The best time and the worst peak. One run mostly measures whether the kernel had pages at hand.
Measurement measure_thrice(std::string_view workload, Number mib, Number budget_mib) {
  Measurement all = measure(workload, mib, budget_mib);
  for (int again = 0; again < 2; ++again) {
    const Measurement next = measure(workload, mib, budget_mib);
    all = {std::min(all.seconds, next.seconds), std::max(all.peak_mib, next.peak_mib)};
  }
  return all;
}

bool meets_targets(std::string_view workload, Number budget_mib) {
  const Measurement small = measure_thrice(workload, small_mib, budget_mib);
  const Measurement large = measure_thrice(workload, 10 * small_mib, budget_mib);
  const double peak_mib = std::max(small.peak_mib, large.peak_mib);
  const double memory_ratio = peak_mib / static_cast<double>(budget_mib);
  const double time_ratio = large.seconds / small.seconds;
  const bool is_met = memory_ratio < max_memory_ratio && time_ratio <= max_time_ratio;
  fmt::print("{:12} in {} MiB {:6.2f} s {:6.2f} s {:5.1f}x   peak {:3.0f} MiB {:.2f}x   {}\n", workload,
             budget_mib, small.seconds, large.seconds, time_ratio, peak_mib, memory_ratio,
             is_met ? "ok" : "MISSED");
  return is_met;
}

}  // namespace

int main(int argc, char** argv) {
  constexpr std::array<std::string_view, 8> known{"sort",      "reduce",      "group",      "join",
                                                  "sort_text", "reduce_text", "group_text", "join_text"};
  std::vector<std::string_view> workloads(argv + 1, argv + argc);
  if (workloads.empty()) workloads.assign(known.begin(), known.end());
  try {
    for (const std::string_view workload : workloads) {
      if (std::ranges::find(known, workload) == known.end()) {
        throw std::runtime_error(fmt::format(
            "no workload is called '{}'; take sort, reduce, group or join, or one of those with _text",
            workload));
      }
    }
    bool all_met = true;
    for (const std::string_view workload : workloads) {
      for (const Number budget_mib : {256, 128}) all_met = meets_targets(workload, budget_mib) && all_met;
    }
    return all_met ? 0 : 1;
  } catch (const std::exception& error) {
    fmt::print(stderr, "bench_memory: {}\n", error.what());
    return 1;
  }
}
