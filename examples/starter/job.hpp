// job.hpp
#pragma once

#include <iskra/iskra.hpp>

using Count = std::pair<std::string, long>;

inline iskra::Rdd<Count> count_words(iskra::Context& context, const std::string& input) {
  return context.text_file(input, 4)
      .flat_map([](std::string_view line) { return iskra::words(line); })
      .map([](std::string_view word) { return std::pair(word, 1L); })
      .reduce_by_key(std::plus{});
}
