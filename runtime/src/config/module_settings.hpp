#pragma once

#include <iskra/config/conf.hpp>
#include <iskra/deploy/startup.hpp>
#include <iskra/rpc/settings.hpp>
#include <iskra/scheduler/settings.hpp>
#include <iskra/storage/settings.hpp>

#include <optional>
#include <string>

// The one place where keys become the plain settings that the modules take.
namespace iskra::detail {

/// Fills in what depends on the master, the machine or chance, so that every process reads the same values.
/// Throws ErrorKind::invalid_argument for settings that contradict each other.
Conf resolve_settings(Conf conf, Node& node, FileSystem& files);

/// Sets this process's log level, if `conf` names one.
void apply_log_level(const Conf& conf);

// The rest take a resolved Conf.

/// The number of executor processes: 0 under a local master.
int executor_processes(const Conf& conf);

SchedulerSettings scheduler_settings(const Conf& conf, FileSystem& files);
StorageSettings storage_settings(const Conf& conf, const std::string& executor);
RpcSettings rpc_settings(const Conf& conf, const Platform& platform, std::optional<ListenSettings> listen);
ListenSettings driver_listen_settings(const Conf& conf);

}  // namespace iskra::detail
