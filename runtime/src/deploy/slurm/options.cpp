#include "deploy/slurm/options.hpp"

#include <fmt/format.h>
#include <iskra/base/text.hpp>

#include <map>

#include "config/values.hpp"

namespace iskra::detail::slurm {
namespace {

/// Long options by name. An empty value is an option that takes none.
using Options = std::map<std::string, std::string>;

Options options_under(const Conf& conf, std::string_view prefix) {
  static const Options ours{{"ntasks", "use --num-executors"},
                            {"cpus-per-task", "use --executor-cores"},
                            {"array", "an application is one job"},
                            {"cluster", "set SLURM_CONF to that cluster's file"},
                            {"clusters", "set SLURM_CONF to that cluster's file"},
                            {"no-shell", "the job would outlive the driver"},
                            {"requeue", "a requeued job would have nobody to send it the application"},
                            {"test-only", "nothing would run"},
                            {"wait", "use spark.iskra.slurm.waitAppCompletion"},
                            {"wrap", "Iskra writes the job's script"}};
  Options options;
  for (const auto& [key, value] : conf.entries()) {
    if (!key.starts_with(prefix)) continue;
    const std::string name = key.substr(prefix.size());
    if (name.size() < 2 || name.starts_with('-') ||
        name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") != name.npos) {
      throw Error(ErrorKind::invalid_argument,
                  concat(quote(key), " must end in the long name of a Slurm option, as in ", prefix, "qos"));
    }
    if (const auto found = ours.find(name); found != ours.end()) {
      throw Error(ErrorKind::invalid_argument, concat(key, " cannot be set: ", found->second));
    }
    options[name] = value;
  }
  return options;
}

Words as_words(const Options& options) {
  Words words;
  for (const auto& [name, value] : options)
    words.push_back(concat("--", name, value.empty() ? "" : "=", value));
  return words;
}

}  // namespace

Words job_command(const std::string& tool, const Conf& conf, const JobShape& shape) {
  Options options = options_under(conf, "spark.iskra.slurm.option.");
  for (const char* name : {"partition", "account", "time", "output"}) {
    if (const auto value = conf.find(concat("spark.iskra.slurm.", name))) options[name] = *value;
  }
  if (tool != "sbatch") {
    for (const char* batch_only : {"batch", "error", "export", "export-file", "ignore-pbs", "input",
                                   "no-requeue", "open-mode", "output", "propagate"}) {
      options.erase(batch_only);
    }
  }
  if (!shape.is_whole) options.erase("nodes");
  if (!shape.excluded_nodes.empty()) {
    std::string& list = options["exclude"];
    list += fmt::format("{}{}", list.empty() ? "" : ",", fmt::join(shape.excluded_nodes, ","));
  }

  options.try_emplace("job-name", one_line(conf.find("spark.app.name").value_or("iskra")));
  options.try_emplace("no-kill");
  options["ntasks"] = std::to_string(shape.processes);
  options["cpus-per-task"] = std::to_string(shape.each.cores);
  if (!options.contains("mem") && !options.contains("mem-per-gpu")) {
    options.try_emplace("mem-per-cpu",
                        concat((shape.each.memory_mib + shape.each.cores - 1) / shape.each.cores, "M"));
  }
  Words words = as_words(options);
  words.insert(words.begin(), tool);
  return words;
}

// Iskra divides the job among its executors itself. Steps that Slurm kept apart would wait for ever behind
// one that holds the whole job, such as the interactive shell in which the driver was started.
Words step_command(const std::string& job, const std::string& name, const Words& nodes) {
  return {"srun",
          "--jobid=" + job,
          "--job-name=" + name,
          fmt::format("--nodelist={}", fmt::join(nodes, ",")),
          concat("--nodes=", nodes.size()),
          concat("--ntasks=", nodes.size()),
          "--ntasks-per-node=1",
          "--overlap",
          "--cpu-bind=none",
          "--mpi=none",
          "--export=ALL",
          "--chdir=/",
          "--quiet"};
}

Words step_options(const Conf& conf) {
  return as_words(options_under(conf, "spark.iskra.slurm.stepOption."));
}

}  // namespace iskra::detail::slurm
