#pragma once

// All that a program with actors needs, RDDs included.

#include <iskra/actor_jobs/background.hpp>
#include <iskra/actor_jobs/cluster_endpoint.hpp>
#include <iskra/iskra.hpp>
