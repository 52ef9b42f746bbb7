// bank [ROUNDS]: rounds of 20 transfers between sharded accounts with saved state. See bank.hpp.
#include "bank.hpp"

#include <iostream>

#include "count_argument.hpp"
#include "scratch_directory.hpp"

int main(int argc, char** argv) {
  return iskra::run(argc, argv, [](iskra::Context& context) {
    constexpr int accounts = 20;
    const int rounds = count_argument(context.arguments(), 10, "bank [ROUNDS]");
    const ScratchDirectory scratch(context);
    context.set_checkpoint_dir(scratch.path());
    const int covered = bank::run(context, accounts, rounds);
    context.stop();
    std::cout << covered << " of " << std::int64_t{accounts} * rounds
              << " transfers were covered, and every balance adds up\n";
  });
}
