#pragma once

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "deploy/slurm/node_scripts.hpp"
#include "deploy/slurm/tool.hpp"

namespace iskra::detail::slurm {

/// Puts what executors need on the nodes of an application's jobs. Any number of threads may use it.
class Staging {
 public:
  /// Packs the application now, since it may be rebuilt while its job waits.
  /// `patience` is how long the nodes wait for a silent driver.
  Staging(NodeLayout layout, Shipment& application, std::string launch_file, std::chrono::seconds patience);

  const NodeLayout& layout() const { return layout_; }
  const Shipment& application() const { return application_; }

  /// How often a keeper needs a line.
  Clock::duration pulse() const { return Clock::duration(patience_) / 4; }

  /// Returns the keeper: the step that holds the files until its input is closed. Throws Error with the
  /// cause.
  std::unique_ptr<Tool> stage(const std::string& job, const Words& nodes, bool owns_job,
                              const Doorbell& interrupt);

 private:
  class Turn;

  void fill(Tool& keeper, const std::string& job, std::size_t nodes, const Doorbell& interrupt);
  void broadcast(const std::string& job, const std::string& target, const Doorbell& interrupt);

  const NodeLayout layout_;
  Shipment& application_;
  const std::string launch_file_;
  const std::chrono::seconds patience_;
  NamelessFile archive_;

  std::mutex mutex_;
  std::condition_variable turn_ended_;
  std::set<std::string> busy_nodes_;
};

}  // namespace iskra::detail::slurm
