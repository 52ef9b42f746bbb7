#pragma once

#include <iskra_yarn.pb.h>
#include <iskra/config/conf.hpp>
#include <iskra/io/file_system.hpp>

#include <memory>
#include <string>

#include "deploy/bundle.hpp"

namespace iskra::detail::yarn {

class Client;

/// The user's staging directories: a private one for each application, from which nodes fetch its bundle.
class Staging {
 public:
  Staging(const Conf& conf, std::string user);

  /// Uploads the bundle, and notes in `conf` what `staged_bundle` and a Staging in a container need.
  void stage(const wire::ApplicationId& application, const Bundle& bundle, Conf& conf);

  /// Puts the ApplicationMaster's launch file beside the bundle.
  wire::LocalResource stage_launch_file(const wire::ApplicationId& application, std::string_view text);

  /// Of a directory that is to be preserved, only the launch file goes. A failure is a warning.
  void remove(const wire::ApplicationId& application);

  /// Removes what ended applications have left, as one does whose driver was killed with nobody watching.
  void sweep(Client& client, const wire::ApplicationId& own);

 private:
  const std::string& root();

  const Conf conf_;
  const std::string user_;
  const std::shared_ptr<FileSystem> files_;
  std::string root_;
};

wire::LocalResource staged_bundle(const Conf& conf);

}  // namespace iskra::detail::yarn
