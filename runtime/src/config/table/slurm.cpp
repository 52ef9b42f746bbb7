#include "config/table/sections.hpp"

namespace iskra::detail {
namespace {

constexpr std::string_view slurm_group = "Slurm";

// clang-format off
constexpr Setting slurm_rows[] = {
  {slurm_group, "spark.iskra.slurm.partition", SettingType::text, "", "The partition of the jobs that Iskra asks for. `--queue` sets it."},
  {slurm_group, "spark.iskra.slurm.account", SettingType::text, "", "The account that they are charged to."},
  {slurm_group, "spark.iskra.slurm.time", SettingType::text, "", "Their time limit as Slurm writes it, such as `90` (minutes) or `2-12:00:00`."},
  {slurm_group, "spark.iskra.slurm.output", SettingType::text, "",
   "In cluster mode, the file for all output, as its node sees it. By default `slurm-%j.out` in the working directory."},
  {slurm_group, "spark.iskra.slurm.option.*", SettingType::text, "",
   "Any other option of `salloc` and `sbatch`, by its long name. An empty value is an option that takes none."},
  {slurm_group, "spark.iskra.slurm.stepOption.*", SettingType::text, "", "The same for the `srun` of each executor."},
  {slurm_group, "spark.iskra.slurm.driverEnv.*", SettingType::text, "", "An environment variable of a driver in cluster mode."},
  {slurm_group, "spark.iskra.slurm.waitAppCompletion", SettingType::flag, "true",
   "In cluster mode, `iskra-submit` waits for the end. If false, it waits only until the job has started."},
};
// clang-format on

}  // namespace

std::span<const Setting> slurm_settings() { return slurm_rows; }

}  // namespace iskra::detail
