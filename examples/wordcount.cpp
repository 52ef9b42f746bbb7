// wordcount INPUT [OUTPUT]: saves each word of INPUT with its count, or prints the 20 most frequent.
#include <iskra/iskra.hpp>

#include <iostream>

int main(int argc, char** argv) {
  return iskra::run(argc, argv, [](iskra::Context& context) {
    const auto& arguments = context.arguments();
    if (arguments.empty() || arguments.size() > 2)
      throw std::invalid_argument("usage: wordcount INPUT [OUTPUT]");

    const auto counts = context.text_file(arguments[0])
                            .flat_map([](std::string_view line) { return iskra::words(line); })
                            .map([](std::string_view word) {
                              return std::pair{word, 1L};
                            })
                            .reduce_by_key(std::plus{});
    if (arguments.size() == 2) return counts.save_as_text_file(arguments[1]);

    const auto is_rarer = [](const auto& left, const auto& right) {
      return std::tie(left.second, right.first) < std::tie(right.second, left.first);
    };
    for (const auto& [word, count] : counts.top(20, is_rarer)) std::cout << word << '\t' << count << '\n';
  });
}
