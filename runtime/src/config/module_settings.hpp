#pragma once

#include <iskra/config/conf.hpp>
#include <iskra/deploy/startup.hpp>
#include <iskra/rpc/settings.hpp>
#include <iskra/scheduler/settings.hpp>
#include <iskra/storage/settings.hpp>

#include <optional>
#include <string>
#include <vector>

#include "config/cluster_settings.hpp"

// The one place where keys become the plain settings that the modules take.
namespace iskra::detail {

/// Those of spark.local.dir, or else this machine's usual ones. At least one.
std::vector<std::string> local_directories(const Conf& conf);

/// Fills in what depends on the master, the machine or chance, so that every process reads the same values.
/// Throws ErrorKind::invalid_argument for settings that contradict each other.
Conf resolve_settings(Conf conf, Node& node, FileSystem& files);

/// The same for iskra-submit, which checks what it can of a driver that will run elsewhere. Scratch
/// directories are this machine's usual ones.
Conf resolve_for_submission(Conf conf, FileSystem& files);

/// Sets this process's log level, if `conf` names one.
void apply_log_level(const Conf& conf);

// The rest take a resolved Conf.

/// On another machine than the driver's: takes the directories that its manager has `given`, else those that
/// the user named, else that machine's usual ones.
void resolve_node_directories(Conf& conf, const std::optional<std::string>& given, FileSystem& files);

/// The first of `scratch_directories`, for what the processes of a host share.
std::string shared_files_directory(const Conf& conf);

std::uint16_t port_setting(const Conf& conf, std::string_view key);

SchedulerSettings scheduler_settings(const Conf& conf, FileSystem& files);
StorageSettings storage_settings(const Conf& conf, const std::string& executor);
RpcSettings rpc_settings(const Conf& conf, const Platform& platform, std::optional<ListenSettings> listen);
ListenSettings driver_listen_settings(const Conf& conf);

}  // namespace iskra::detail
