#pragma once

#include <iskra/base/random.hpp>
#include <iskra/iskra.hpp>

#include <cstdint>
#include <string>

// The jobs that docs/performance.md defines, as a user would write them. Each returns its check: text that
// is the same for every engine that gets the answer right.
namespace bench {

inline constexpr int partitions = 8;

/// SplitMix64's output for this state, less its lowest bit.
constexpr std::int64_t mix(std::int64_t state) {
  return static_cast<std::int64_t>(iskra::Random(static_cast<std::uint64_t>(state))() >> 1);
}

inline iskra::Rdd<std::int64_t> rows(iskra::Context& context, std::int64_t count) {
  return context.range(0, count, 1, partitions);
}

std::string wordcount(iskra::Context& context, const std::string& text);
std::string reduce_few(iskra::Context& context);
std::string reduce_many(iskra::Context& context);
std::string sort(iskra::Context& context);
std::string join(iskra::Context& context);

std::string pagerank(iskra::Context& context);
std::string kmeans(iskra::Context& context);

std::string tiny_jobs(iskra::Context& context);
std::string many_tasks(iskra::Context& context);
std::string start(iskra::Context& context);

std::string send_local(iskra::Context& context);
std::string ask_local(iskra::Context& context);
std::string send_remote(iskra::Context& context);
std::string ask_remote(iskra::Context& context);

/// In the process that the remote workloads start, holds their counter and never returns.
void serve_if_counter();

/// Writes the word count's standard input.
void write_text(const std::string& path);

}  // namespace bench
