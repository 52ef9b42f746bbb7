#pragma once

#include <iskra/config/conf.hpp>

#include <chrono>
#include <cstddef>
#include <string>

#include "deploy/cluster_manager.hpp"
#include "deploy/slurm/tool.hpp"

// The shell scripts that run on the nodes. They show in process lists, so they hold nothing secret.
namespace iskra::detail::slurm {

/// Where an application keeps files on the nodes. Under each root, a job has the private directory STEM-JOB,
/// and in that each node has one of its name, in case several nodes see the same root.
struct NodeLayout {
  /// With a fresh stem, unless iskra-submit has chosen one.
  explicit NodeLayout(const Conf& conf);

  /// Under the first root, which holds the bundle.
  std::string job_directory(const std::string& job) const { return roots.front() + "/" + stem + "-" + job; }

  Words roots;
  std::string stem;
};

/// Adds `script` to an srun command, as what its tasks run.
Words with_script(Words command, const std::string& script);

/// Removes the job's directories.
std::string clean_up_script(const NodeLayout& layout, const std::string& job);

/// Makes them, and in the first the program `clean-up`, which is that script.
std::string preparing_script(const NodeLayout& layout, const std::string& job);

struct KeeperPlan {
  std::size_t launch_file_bytes = 0;
  bool needs_bundle = false;
  std::chrono::seconds patience{};  ///< It gives up after a silence of this length, or up to twice that.
  bool owns_job = false;            ///< It then cancels the job.
};

/// Keeps a node's files for as long as its input is open. It reads the executors' launch file, and says
/// "iskra: need NODE" or "iskra: have NODE" of the bundle. After the next line it unpacks `bundle.tar` if
/// need be, and says "iskra: ready". Further lines show that the driver lives.
std::string keeper_script(const NodeLayout& layout, const std::string& job, const KeeperPlan& plan);

/// Runs an executor, kills it when the input ends, and removes its scratch files.
std::string executor_script(const NodeLayout& layout, const std::string& job, const std::string& executor,
                            const Shipment& application);

/// The batch job: it waits for its delivery, runs the driver, removes its files and exits as it did.
std::string batch_script(const NodeLayout& layout, unsigned umask, const Shipment& application);

// The delivery is one file: the driver's launch file, and then the bundle if `batch_needs_bundle`.

/// Waits for the batch script's private directory. One that it made itself would stay if that script never
/// ran.
std::string receiving_script(const NodeLayout& layout);
std::string delivery_path(const NodeLayout& layout);
/// Takes it apart, which starts the driver.
std::string unpacking_script(const NodeLayout& layout, std::size_t launch_file_bytes,
                             const Shipment& application);

inline bool batch_needs_bundle(const Shipment& application) {
  return !application.is_on_nodes() || application.has_files();
}

}  // namespace iskra::detail::slurm
