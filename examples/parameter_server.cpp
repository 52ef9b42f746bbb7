// parameter_server: logistic regression by RDD tasks and actors. See parameter_server.hpp.
#include "parameter_server.hpp"

#include <iostream>
#include <stdexcept>

#include "scratch_directory.hpp"

int main(int argc, char** argv) {
  return iskra::run(argc, argv, [](iskra::Context& context) {
    const ScratchDirectory scratch(context);
    context.set_checkpoint_dir(scratch.path());
    const parameter_server::Model model = parameter_server::train(context, 20);
    context.stop();
    std::cout << "The model gets " << 100 * model.accuracy << "% of its examples right\n";
    if (model.accuracy < 0.95) throw std::runtime_error("it should get at least 95% right");
  });
}
