#include "benchmarks/workloads.hpp"

namespace bench {
namespace {

std::int64_t tiny_job(iskra::Context& context) { return context.parallelize({1, 2}, 2).count(); }

}  // namespace

std::string tiny_jobs(iskra::Context& context) {
  std::int64_t total = 0;
  for (int job = 0; job < 1000; ++job) total += tiny_job(context);
  return std::to_string(total);
}

std::string many_tasks(iskra::Context& context) {
  return std::to_string(context.range(0, 20'000, 1, 20'000).count());
}

std::string start(iskra::Context& context) { return std::to_string(tiny_job(context)); }

}  // namespace bench
