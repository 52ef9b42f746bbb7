#pragma once

#include <iskra/config/conf.hpp>

#include <string>

namespace iskra::detail::slurm {

/// Chooses the executors' cores, memory and number, where the user has not, so that they fill a job that
/// exists. Throws ErrorKind::invalid_argument if those that the user asks for do not fit.
void fit_executors_into(const std::string& job, Conf& conf);

/// The value of a variable that Slurm sets in a job, or nothing.
std::string job_variable(const char* name);

}  // namespace iskra::detail::slurm
