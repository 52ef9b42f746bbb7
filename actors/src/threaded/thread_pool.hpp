#pragma once

#include <iskra/actors/node.hpp>

#include <memory>
#include <string>

namespace iskra::detail {

/// Up to `threads` threads, each started when a task finds the others busy.
std::unique_ptr<TaskPool> make_thread_pool(std::string name, int threads);

}  // namespace iskra::detail
