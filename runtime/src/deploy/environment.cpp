#include "deploy/environment.hpp"

#include <cstdlib>

namespace iskra::detail {

std::optional<std::string> find_variable(const char* name) {
  const char* text = std::getenv(name);
  if (text == nullptr || *text == '\0') return std::nullopt;
  return text;
}

std::optional<std::string> take_variable(const char* name) {
  std::optional<std::string> value = find_variable(name);
  unsetenv(name);
  return value;
}

void prepend_library_path(const std::string& directories) {
  const std::optional<std::string> before = find_variable("LD_LIBRARY_PATH");
  setenv("LD_LIBRARY_PATH", (before ? directories + ':' + *before : directories).c_str(), 1);
}

}  // namespace iskra::detail
