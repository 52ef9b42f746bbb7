#pragma once

#include <functional>
#include <string>

namespace bench {

/// Work that gives its check: text that is the same for every engine that gets the answer right.
using Job = std::function<std::string()>;

/// Prints `ENGINE NAME SECONDS CHECK` for the best of `runs`. Throws if the runs' checks differ. `check`, if
/// given, is called off the clock and takes the place of the job's own.
void time_job(const std::string& engine, const std::string& name, const Job& job, int runs = 3,
              const Job& check = {});

}  // namespace bench
