#pragma once

#include <iskra/config/conf.hpp>
#include <iskra/scheduler/settings.hpp>

#include <optional>
#include <string>

// How many executors an application has. These take any Conf, resolved or not.
namespace iskra::detail {

/// False under a local master.
bool has_executor_processes(const Conf& conf);

/// Whether executors may run on other machines than the driver.
bool spans_machines(const Conf& conf);

bool is_cluster_mode(const Conf& conf);

/// The executors that the application starts with, and the most that it may ever want.
int initial_executors(const Conf& conf);
int most_executors(const Conf& conf);

/// The number to plan partitions and failures for: the most if that has a bound, else the initial ones.
int nominal_executors(const Conf& conf);

std::optional<DynamicAllocationSettings> dynamic_allocation_settings(const Conf& conf);

/// Adds the defaults of a master that spans machines.
void add_cluster_defaults(Conf& conf);

/// Throws ErrorKind::invalid_argument for a deploy mode, a way of allocation or a login that cannot work.
void check_deployment(const Conf& conf);

}  // namespace iskra::detail
