#include "deploy/environment.hpp"

#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>
#include <iskra/config/properties.hpp>

#include <cstdlib>
#include <cstring>

namespace iskra::detail {

std::string conf_to_variable(const Conf& conf) {
  constexpr std::size_t most_bytes = 127 << 10;
  std::string text = format_properties(conf.entries());
  if (text.size() > most_bytes) {
    throw Error(ErrorKind::limit,
                concat("the settings take ", text.size(), " bytes, and at most ", most_bytes,
                       " can be passed to a process; use a broadcast for large values"));
  }
  return text;
}

Conf submitted_conf() {
  Conf conf;
  if (const char* text = std::getenv(conf_variable)) {
    for (const auto& [key, value] : parse_properties(text, conf_variable)) conf.set(key, value);
  }
  return conf;
}

std::optional<std::string> take_variable(const char* name) {
  char* text = std::getenv(name);
  if (text == nullptr) return std::nullopt;
  std::string value = text;
  unsetenv(name);
  // /proc/PID/environ shows this memory for as long as the process lives.
  std::memset(text, 0, value.size());
  return value;
}

}  // namespace iskra::detail
