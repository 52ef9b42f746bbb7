#pragma once

#include <iskra/config/conf.hpp>
#include <iskra/io/file_system.hpp>

#include <memory>
#include <string>

#include "deploy/cluster_manager.hpp"
#include "deploy/kubernetes/api.hpp"
#include "deploy/kubernetes/pod_spec.hpp"

namespace iskra::detail::kubernetes {

/// An application's bundle under spark.kubernetes.file.upload.path.
class Upload {
 public:
  /// Chooses the place, and writes nothing yet. In a driver in cluster mode it is what iskra-submit chose.
  Upload(const Conf& conf, const Api& api, const std::string& application_id);

  ProgramSource source() const;
  bool is_remote() const { return is_remote_; }

  /// The application's own directory, which holds the bundle.
  std::string directory() const { return std::string(parent_path(bundle_)); }

  /// Writes the bundle unless it is there, and removes those of applications that have no Job any more. So
  /// this application must have one first.
  void put(const Api& api, Shipment& application) const;

  /// Tells a driver in cluster mode where it is.
  void describe(Conf& conf) const;

  /// The content of the Secret's `download_entry`, with a fresh signature if the store needs one.
  std::string download_line() const;

 private:
  void sweep(const Api& api) const;

  std::shared_ptr<FileSystem> files_;
  std::string bundle_;  ///< A tar file on a remote store, or else a directory.
  std::string pod_root_;
  bool is_remote_ = false;
};

/// Removes `directory` if its name is that of the application's upload. Warns if it cannot.
void remove_upload(const Conf& conf, const std::string& application_id, const std::string& directory);

}  // namespace iskra::detail::kubernetes
