#pragma once

// All that an RDD program needs. Endpoints are in <iskra/rpc/rpc_env.hpp>, and the simulator in
// <iskra/sim/simulation.hpp>.

#include <iskra/context/context.hpp>
#include <iskra/context/run.hpp>
#include <iskra/rdd/words.hpp>
#include <iskra/scheduler/job.hpp>
