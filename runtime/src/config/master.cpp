#include "config/master.hpp"

#include <fmt/format.h>
#include <iskra/base/error.hpp>

#include <vector>

#include "config/values.hpp"

namespace iskra::detail {
namespace {

constexpr int most_threads = 4096;
constexpr int most_master_executors = 100'000;

[[noreturn]] void refuse(std::string_view master, std::string_view why) {
  throw Error(ErrorKind::invalid_argument,
              fmt::format("cannot use the master {}: {}. Use local, local[N], local[*], local[N,F], "
                          "local-cluster[executors,cores,MiB], yarn, k8s://SERVER, slurm or manual",
                          quote(master), why));
}

/// The parts of `name[a,b,c]`, or none for any other text.
std::vector<std::string_view> parameters(std::string_view text, std::string_view opening) {
  if (!text.starts_with(opening) || !text.ends_with(']')) return {};
  text = text.substr(opening.size(), text.size() - opening.size() - 1);
  std::vector<std::string_view> parts;
  while (true) {
    const std::size_t comma = text.find(',');
    parts.push_back(trim(text.substr(0, comma)));
    if (comma == text.npos) return parts;
    text.remove_prefix(comma + 1);
  }
}

}  // namespace

Master parse_master(std::string_view text) {
  text = trim(text);
  const auto number = [text](std::string_view part, std::string_view what, int least, int most) {
    const auto value = parse_int(part);
    if (!value || *value < least || *value > most) {
      refuse(text, fmt::format("{} must be a number from {} to {}", what, least, most));
    }
    return static_cast<int>(*value);
  };

  if (text == "local") return LocalMaster{.threads = 1};
  if (const auto parts = parameters(text, "local["); parts.size() == 1 || parts.size() == 2) {
    LocalMaster master;
    if (parts[0] != "*") master.threads = number(parts[0], "the thread count", 1, most_threads);
    if (parts.size() == 2) master.max_failures = number(parts[1], "the attempts per task", 1, 1'000'000);
    return master;
  }
  if (const auto parts = parameters(text, "local-cluster["); parts.size() == 3) {
    return LocalClusterMaster{
        .executors = number(parts[0], "the executor count", 1, most_master_executors),
        .cores = number(parts[1], "the cores per executor", 1, most_threads),
        .memory_bytes = static_cast<std::uint64_t>(number(parts[2], "the MiB per executor", 1, 1 << 30))
                        << 20};
  }
  if (text == "yarn") return ClusterMaster{ClusterKind::yarn};
  if (text == "slurm") return ClusterMaster{ClusterKind::slurm};
  if (text == "manual") return ClusterMaster{ClusterKind::manual};
  if (text.starts_with("k8s://")) return ClusterMaster{ClusterKind::kubernetes};
  if (text.starts_with("spark://")) refuse(text, "Spark's standalone cluster runs only JVMs");
  refuse(text, "it has none of the known forms");
}

std::optional<ClusterKind> cluster_kind(const Conf& conf) {
  const Master master = parse_master(conf.get("spark.master"));
  const auto* cluster = std::get_if<ClusterMaster>(&master);
  return cluster != nullptr ? std::optional(cluster->kind) : std::nullopt;
}

}  // namespace iskra::detail
