#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace iskra::conformance {

/// One step of a program, in the format of README.md.
struct Step {
  /// These throw std::runtime_error if the field is missing, or below `least`.
  std::int64_t number(const std::string& field, std::int64_t least = 0) const;
  const std::vector<std::int64_t>& list(const std::string& field) const;
  /// The field `n`.
  std::optional<int> requested_partitions() const;

  std::string op;
  std::map<std::string, std::int64_t> numbers;
  std::map<std::string, std::vector<std::int64_t>> lists;
};

struct Program {
  std::int64_t seed = 0;
  std::vector<Step> steps;
};

/// Throws std::runtime_error, naming the file and the line, if it is not a list of programs.
std::vector<Program> read_programs(const std::string& path);

}  // namespace iskra::conformance
