#pragma once

#include <vector>

namespace iskra::test {

/// The children of `driver` that have started their program and have not ended, but for its sweepers.
std::vector<int> executors_of(int driver);

/// False for a zombie.
bool is_running(int pid);

}  // namespace iskra::test
