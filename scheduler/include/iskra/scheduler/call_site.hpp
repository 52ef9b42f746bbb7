#pragma once

#include <string>

namespace iskra {

/// Where in the user's program something was asked for.
struct CallSite {
  const char* file = "";  ///< A string literal.
  int line = 0;

  /// As a default argument, gives the caller's place.
  static constexpr CallSite current(const char* file = __builtin_FILE(),
                                    int line = __builtin_LINE()) noexcept {
    return {file, line};
  }

  /// As in "wordcount.cpp:12".
  std::string short_form() const;
};

}  // namespace iskra
