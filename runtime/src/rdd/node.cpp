#include <iskra/scheduler/lineage.hpp>
