#pragma once

#include <iskra/base/error.hpp>

#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace iskra::fuzz {

using Inputs = std::vector<std::string>;

/// Code that reads bytes from outside.
struct Target {
  std::string_view name;

  /// Good inputs, made by the code that writes the format.
  Inputs (*seeds)();

  /// Whether the input was accepted. A crash, a hang or any exception is a bug.
  bool (*run)(std::string_view input);
};

Target frames_target();
Target messages_target();
Target lineage_target();
Target object_files_target();
Target block_files_target();
Target settings_target();

inline std::array<Target, 6> all_targets() {
  return {frames_target(),       messages_target(),    lineage_target(),
          object_files_target(), block_files_target(), settings_target()};
}

/// False if `read` throws an Error, which is the one proper way to refuse input.
template <class Read>
bool is_accepted(Read read) {
  try {
    read();
    return true;
  } catch (const Error&) {
    return false;
  }
}

/// Takes the first byte, by which a target chooses among `count` ways to use the rest.
inline std::size_t take_choice(std::string_view& input, std::size_t count) {
  if (input.empty()) return 0;
  const auto byte = static_cast<unsigned char>(input.front());
  input.remove_prefix(1);
  return byte % count;
}

inline std::string with_choice(std::size_t choice, std::string_view rest) {
  return static_cast<char>(choice) + std::string(rest);
}

}  // namespace iskra::fuzz
