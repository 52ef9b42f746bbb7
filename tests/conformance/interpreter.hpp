#pragma once

#include <ostream>
#include <vector>

#include "program.hpp"

namespace iskra {
class Context;
}

namespace iskra::conformance {

/// Runs the programs, reports each one's first difference from Spark and then the totals, and returns how
/// many failed.
int run_programs(Context& context, const std::vector<Program>& programs, std::ostream& report);

}  // namespace iskra::conformance
