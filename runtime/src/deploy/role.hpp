#pragma once

#include <iskra/config/conf.hpp>

#include <optional>
#include <string>
#include <vector>

#include "deploy/launch_file.hpp"

namespace iskra::detail {

/// What this process was started as. It is taken from the environment before main, so that no program that
/// main starts inherits it.
struct ProcessRole {
  bool is(LaunchFile::Role role) const { return launch && launch->role == role; }

  std::optional<LaunchFile> launch;
  std::optional<std::string> executor_id;
  std::optional<std::string> host;
  std::optional<std::string> rack;
  std::optional<std::string> local_directories;
  std::optional<std::string> advertised_address;
  std::optional<std::string> log;
  std::optional<std::string> bundle;  ///< The directory of the one that holds the program.
  std::string files_bundle;           ///< That of the one that holds the application's files, or empty.
  bool owns_directory = false;
  int launcher = -1;  ///< The socket to the process that started this one, if there is one.

  std::vector<std::string> arguments;  ///< Those of main, without the program's name.
  std::string executable;              ///< A path by which this program can be read.
  /// What must precede `executable` on a command line: a bundle's loader and its options, or nothing.
  std::vector<std::string> loader;
};

const ProcessRole& own_role();

/// The settings that this process was started with.
Conf submitted_conf();

}  // namespace iskra::detail
