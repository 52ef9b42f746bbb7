#pragma once

#include <iskra/config/conf.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "deploy/process.hpp"

namespace iskra::detail {

/// All that a process needs to take its part in an application. It holds secrets.
struct LaunchFile {
  enum class Role : std::uint8_t { client_driver, cluster_driver, executor, agent };

  Role role = Role::executor;
  std::string driver;  ///< Its address.
  std::string key;
  std::vector<std::string> arguments;
  Conf::Entries environment;
  Conf::Entries settings;
  Conf::Entries store_settings;  ///< For the file system alone.
};

/// Lines of ASCII. Throws ErrorKind::limit for more than 16 MiB.
std::string format_launch_file(const LaunchFile& file);

/// Reads up to the launch file's last line, and no more than a buffer beyond. Throws Error, naming `source`.
LaunchFile read_launch_file(int descriptor, std::string_view source);

/// A nameless file in memory that holds `text`, at its start. Children inherit it only if told to.
Descriptor memory_file(std::string_view text);

}  // namespace iskra::detail
