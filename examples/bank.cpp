// bank: transfers between sharded accounts with saved state. See bank.hpp.
#include "bank.hpp"

#include <iostream>

#include "scratch_directory.hpp"

int main(int argc, char** argv) {
  return iskra::run(argc, argv, [](iskra::Context& context) {
    const ScratchDirectory scratch(context.conf().find("spark.checkpoint.dir"));
    context.set_checkpoint_dir(scratch.path());
    const int covered = bank::run(context, 20, 10);
    context.stop();
    std::cout << covered << " of 200 transfers were covered, and every balance adds up\n";
  });
}
