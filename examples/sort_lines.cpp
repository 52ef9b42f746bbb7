// sort_lines INPUT OUTPUT: sorts lines bytewise. The parts of OUTPUT, in name order, are the sorted whole.
#include <iskra/iskra.hpp>

int main(int argc, char** argv) {
  return iskra::run(argc, argv, [](iskra::Context& context) {
    const auto& arguments = context.arguments();
    if (arguments.size() != 2) throw std::invalid_argument("usage: sort_lines INPUT OUTPUT");

    context.text_file(arguments[0])
        .map([](std::string_view line) {
          return std::pair{line, std::monostate{}};
        })
        .sort_by_key()
        .keys()
        .save_as_text_file(arguments[1]);
  });
}
