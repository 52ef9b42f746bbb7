#include "deploy/slurm/batch_job.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <iskra/base/text.hpp>
#include <iskra/io/file_system.hpp>

#include <algorithm>

#include "config/module_settings.hpp"
#include "config/values.hpp"
#include "deploy/slurm/options.hpp"

namespace iskra::detail::slurm {
namespace {

using State = ApplicationReport::State;

/// One job spares a second wait in the queue. But all its tasks are of one size, and it cannot shrink.
bool one_job_holds_all(const Conf& conf) {
  const ProcessResources driver = driver_resources(conf);
  const ProcessResources executor = executor_resources(conf);
  return !conf.get_bool("spark.dynamicAllocation.enabled") && driver.cores <= executor.cores &&
         driver.memory_mib <= executor.memory_mib;
}

/// The last lines of the driver's output, if this machine sees that file.
std::string end_of_output(const std::string& path) {
  constexpr std::uint64_t most_bytes = 1500;
  try {
    const auto file = local_file_system()->open(path);
    std::string text(std::min(file->size(), most_bytes), '\0');
    text.resize(file->read_at(file->size() - text.size(), text));
    if (file->size() > most_bytes) text.erase(0, text.find('\n') + 1);
    return text.empty() ? text : concat(". Its output ends:\n", trim(text));
  } catch (const Error&) {
    return concat(". Its output is not visible here. If the job's node cannot write ", path,
                  ", name another file in spark.iskra.slurm.output");
  }
}

}  // namespace

BatchJob::BatchJob(Conf conf, Shipment& application) : application_(application), layout_(conf) {
  const bool holds_executors = one_job_holds_all(conf);
  conf.set(stem_key, layout_.stem);
  conf.set(holds_executors_key, holds_executors ? "true" : "false");
  conf.set("spark.local.dir", fmt::format("{}", fmt::join(layout_.roots, ",")));

  // Before the job, so that a file that cannot be read costs no wait, and a rebuild meanwhile changes
  // nothing.
  const std::string launch_file = application.driver_launch_file(conf, "spark.iskra.slurm.driverEnv.");
  launch_file_bytes_ = launch_file.size();
  // Not spark.local.dir, which only the nodes need have.
  const std::string here = local_directories({}).front();
  NamelessFile& delivery = delivery_.emplace(here);
  delivery.append(launch_file);
  if (batch_needs_bundle(application)) {
    application.bundle().write_tar([&delivery](std::string_view piece) { delivery.append(piece); });
  }

  Words command =
      job_command("sbatch", conf,
                  holds_executors ? JobShape{1 + initial_executors(conf), executor_resources(conf)}
                                  : JobShape{1, driver_resources(conf), false});
  // The script waits only so long for its delivery, which cannot come while nodes boot.
  command.insert(command.end(), {"--parsable", "--no-requeue", "--wait-all-nodes=1"});
  // The output shows the UI's token, so Slurm is to make that file private. The script restores the mask.
  command.insert(command.begin(), "SLURM_UMASK=0077");
  const mode_t mask = umask(0077);
  umask(mask);
  NamelessFile script(here);
  script.append(batch_script(layout_, mask, application));
  try {
    // A site's filter may print lines of its own. Ours is "ID" or "ID;CLUSTER".
    for (const std::string& line : run_tool(command, script.descriptor())) {
      const std::string number = line.substr(0, line.find(';'));
      if (parse_int(number)) id_ = number;
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::refused) throw;
    throw Error(ErrorKind::refused, concat("Slurm did not accept the driver's job: ", error.what()));
  }
  if (id_.empty()) throw Error(ErrorKind::corrupt, "sbatch did not name the job that it made");
}

ApplicationReport BatchJob::follow() {
  if (Clock::now() < pace_.next()) return last_;
  const JobRecord job = read_job(id_);
  pace_.asked();
  if (job.can_never_start()) return last_ = abandon(job.describe());
  if (job.state == "RUNNING" && delivery_) {
    try {
      deliver(job, *delivery_);
    } catch (const Error& error) {
      const JobRecord later = read_job(id_);
      if (!later.is_running()) return last_ = report_on(later);
      return last_ = abandon(concat("the application did not reach node ", job.batch_host, " of Slurm job ",
                                    id_, ": ", error.what()));
    }
  }
  return last_ = report_on(job);
}

void BatchJob::deliver(const JobRecord& job, const NamelessFile& delivery) {
  Words command = step_command(id_, "iskra-delivery", {job.batch_host});
  command.emplace_back("--mem=0");
  run_tool(with_script(command, receiving_script(layout_)));
  run_tool({"sbcast", "--force", concat("--jobid=", id_, ".batch"), "/dev/stdin", delivery_path(layout_)},
           delivery.descriptor(), transfer_time);
  run_tool(with_script(command, unpacking_script(layout_, launch_file_bytes_, application_)), -1,
           transfer_time);
  delivery_.reset();
  pace_ = PollingPace(std::chrono::milliseconds(100));
}

ApplicationReport BatchJob::abandon(std::string cause) const {
  run_tool({"scancel", "--quiet", id_});
  return {.state = State::failed, .diagnostics = std::move(cause)};
}

ApplicationReport report_on(const JobRecord& job) {
  ApplicationReport report;
  for (const auto& [name, value] : {std::pair{"Slurm state", job.state},
                                    {"partition", job.partition},
                                    {"nodes", job.node_list},
                                    {"driver's node", job.is_waiting() ? "" : job.batch_host},
                                    {"output", job.output}}) {
    if (!value.empty()) report.details.emplace_back(name, value);
  }
  if (job.is_waiting()) {
    report.diagnostics = job.describe();
    return report;
  }
  if (job.is_running() || job.state == "COMPLETING" || job.state == "STAGE_OUT") {
    report.state = State::running;
    return report;
  }
  if (job.state == "COMPLETED") {
    report.state = State::succeeded;
    report.exit_code = 0;
    return report;
  }
  report.state = job.state == "CANCELLED" ? State::killed : State::failed;
  report.diagnostics = job.describe();
  if (const Words parts = split_list(job.exit_code, ':'); parts.size() == 2 && job.exit_code != "0:0") {
    const auto signal = parse_int(parts[1]).value_or(0);
    report.exit_code = static_cast<int>(signal != 0 ? 128 + signal : parse_int(parts[0]).value_or(1));
  }
  if (job.state == "OUT_OF_MEMORY") {
    report.diagnostics +=
        "; raise spark.driver.memory or spark.driver.memoryOverhead, or the executors' like";
  }
  if (job.state == "FAILED" && !job.output.empty()) report.diagnostics += end_of_output(job.output);
  return report;
}

}  // namespace iskra::detail::slurm
