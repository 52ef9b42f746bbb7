#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace iskra {

using JobId = int;
using StageId = int;

/// Names one attempt of one task; unique in an application.
using TaskId = std::int64_t;

/// Names one attempt of one stage; unique in an application.
using TaskSetId = std::int64_t;

/// A driver's counter that rises when map output is lost or a map stage ends.
using Epoch = std::int64_t;

/// A thread's local properties, copied into each job that it submits.
using Properties = std::map<std::string, std::string, std::less<>>;

/// The properties that Iskra itself reads.
inline constexpr const char* job_group_property = "spark.jobGroup.id";
inline constexpr const char* pool_property = "spark.scheduler.pool";
inline constexpr const char* job_description_property = "spark.job.description";

/// Whether a local property is there to be shown, whatever it says.
inline bool is_job_label(std::string_view key) {
  return key == job_description_property || key == job_group_property || key == pool_property;
}

/// Stands for a setting or a property that may be a secret.
inline constexpr std::string_view redacted_value = "*********(redacted)";

}  // namespace iskra
