#include "config/table/sections.hpp"

namespace iskra::detail {
namespace {

using enum SettingType;

constexpr std::string_view clusters = "Clusters";
constexpr std::string_view shipping = "Shipping";
constexpr std::string_view elasticity = "Dynamic allocation";

// clang-format off
constexpr Setting deploy_rows[] = {
  {clusters, "spark.executor.instances", count, "", "The executors to ask a cluster for. By default 2; under `manual`, 1."},
  {clusters, "spark.cores.max", count, "", "The most cores of all executors together. Without the last setting, it gives their number.", 1},
  {clusters, "spark.driver.cores", count, "1", "The cores to ask for a driver in cluster mode.", 1},
  {clusters, "spark.executor.memoryOverhead", mebibytes, "",
   "What a cluster grants an executor beyond its budget, for the program and its own data. By default the next "
   "setting's share of the budget, and at least 384m."},
  {clusters, "spark.executor.memoryOverheadFactor", number, "0.1", "That share."},
  {clusters, "spark.driver.memoryOverhead", mebibytes, "", "The same for a driver in cluster mode."},
  {clusters, "spark.driver.memoryOverheadFactor", number, "0.1", "That share."},
  {clusters, "spark.executorEnv.*", text, "", "An environment variable of each executor process."},
  {clusters, "spark.iskra.executor.allocationTimeout", seconds, "",
   "The application fails if it has waited this long with no executor at all, or in cluster mode for its driver. "
   "0 is never. By default 10min; under `slurm`, never."},
  {clusters, "spark.driver.host", text, "",
   "The name or address at which executors reach the driver. By default loopback under `local-cluster`, and else "
   "an address of the driver's machine."},
  {clusters, "spark.driver.bindAddress", text, "",
   "The address that the driver listens on. By default the last setting's under `local-cluster`, and else all."},
  {clusters, "spark.blockManager.port", count, "0", "The port of each executor. 0 takes a free one."},
  {clusters, "spark.iskra.joinFile", text, "",
   "Where the driver writes the private file with which further executors join it. Under `manual`, by default "
   "`iskra.join`."},
  {clusters, "spark.redaction.regex", text, "",
   "A POSIX extended expression, in any letter case. Settings whose key or value it matches are never shown, beside "
   "those that look like secrets anyway."},

  {shipping, "spark.files", text, "", "Files or directories for `iskra::file_path`, separated by commas. `#name` renames one."},
  {shipping, "spark.archives", text, "", "The same for archives, which are unpacked."},
  {shipping, "spark.iskra.archives.maxSize", bytes, "32g", "The most that one archive may unpack to.", 1},
  {shipping, "spark.iskra.executable", text, "", "The program's path on the nodes, if they have it. Then it is not shipped."},
  {shipping, "spark.iskra.ship.libraries", text, "", "Paths of further shared libraries to ship, such as those that the program opens with `dlopen`."},
  {shipping, "spark.iskra.ship.exclude", text, "", "Beginnings of the names of libraries that must be the node's own, as in `libcuda,libmpi`."},
  {shipping, "spark.driver.extraLibraryPath", text, "", "Goes before the driver's `LD_LIBRARY_PATH`."},
  {shipping, "spark.executor.extraLibraryPath", text, "", "Goes before each executor's."},

  {elasticity, "spark.dynamicAllocation.enabled", flag, "false", "Ask for executors while work waits, and release idle ones."},
  {elasticity, "spark.dynamicAllocation.minExecutors", count, "0", "The fewest to keep."},
  {elasticity, "spark.dynamicAllocation.maxExecutors", count, "", "The most to ask for. By default no bound, but under `local-cluster` the master's number.", 1},
  {elasticity, "spark.dynamicAllocation.initialExecutors", count, "0", "How many to start with, unless the minimum or `spark.executor.instances` is more."},
  {elasticity, "spark.dynamicAllocation.executorAllocationRatio", fraction, "1", "The share of the tasks to have cores for."},
  {elasticity, "spark.dynamicAllocation.schedulerBacklogTimeout", seconds, "1s", "How long work waits before the first request.", 1},
  {elasticity, "spark.dynamicAllocation.sustainedSchedulerBacklogTimeout", seconds, "spark.dynamicAllocation.schedulerBacklogTimeout",
   "The time between later requests, each twice as large as the last.", 1},
  {elasticity, "spark.dynamicAllocation.executorIdleTimeout", seconds, "60s", "An executor without tasks or actors is released after this long."},
  {elasticity, "spark.dynamicAllocation.cachedExecutorIdleTimeout", seconds, "", "The same for one that holds cached partitions. By default never."},
  {elasticity, "spark.dynamicAllocation.shuffleTracking.enabled", flag, "true", "Must stay on, since executors serve their own shuffle output."},
  {elasticity, "spark.dynamicAllocation.shuffleTracking.timeout", milliseconds, "",
   "The same for one that holds output of a shuffle that the program can still use. It counts while no job runs. By default never."},
};
// clang-format on

}  // namespace

std::span<const Setting> deploy_settings() { return deploy_rows; }

}  // namespace iskra::detail
