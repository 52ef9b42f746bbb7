// main.cpp
#include <iostream>

#include "job.hpp"

int main(int argc, char** argv) {
  return iskra::run(argc, argv, [](iskra::Context& context) {
    const auto& arguments = context.arguments();
    if (arguments.empty()) throw std::invalid_argument("usage: words INPUT [OUTPUT]");

    const auto counts = count_words(context, arguments[0]);
    const auto is_rarer = [](const Count& left, const Count& right) { return left.second < right.second; };
    for (const auto& [word, count] : counts.top(3, is_rarer)) std::cout << word << ' ' << count << '\n';
    if (arguments.size() > 1) counts.save_as_text_file(arguments[1]);
  });
}
