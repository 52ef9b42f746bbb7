#include "program.hpp"

#include <iskra/base/text.hpp>

#include <simdjson.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <stdexcept>

namespace iskra::conformance {
namespace {

Step parse_step(simdjson::dom::object fields) {
  Step step;
  for (const auto [name, value] : fields) {
    if (name == "op") {
      step.op = std::string_view(value);
    } else if (value.is_array()) {
      auto& list = step.lists[std::string(name)];
      for (const simdjson::dom::element item : simdjson::dom::array(value))
        list.push_back(std::int64_t{item});
    } else {
      step.numbers[std::string(name)] = std::int64_t{value};
    }
  }
  return step;
}

Program parse_program(simdjson::dom::element json) {
  Program program{.seed = std::int64_t{json["seed"]}};
  for (const simdjson::dom::element step : simdjson::dom::array(json["steps"])) {
    program.steps.push_back(parse_step(step));
  }
  return program;
}

}  // namespace

std::int64_t Step::number(const std::string& field, std::int64_t least) const {
  const auto found = numbers.find(field);
  if (found == numbers.end() || found->second < least) {
    throw std::runtime_error(concat("it needs a number '", field, "' of at least ", least));
  }
  return found->second;
}

const std::vector<std::int64_t>& Step::list(const std::string& field) const {
  const auto found = lists.find(field);
  if (found == lists.end()) throw std::runtime_error(concat("it needs a list '", field, "'"));
  return found->second;
}

std::optional<int> Step::requested_partitions() const {
  if (!numbers.contains("n")) return std::nullopt;
  return static_cast<int>(std::min<std::int64_t>(number("n"), std::numeric_limits<int>::max()));
}

std::vector<Program> read_programs(const std::string& path) {
  std::ifstream file(path);
  simdjson::dom::parser parser;
  std::vector<Program> programs;
  int number = 0;
  for (std::string line; std::getline(file, line);) {
    ++number;
    if (number == 1 && line.starts_with("\xef\xbb\xbf")) line.erase(0, 3);
    if (line.find_first_not_of(" \t\r") == std::string::npos) continue;
    try {
      programs.push_back(parse_program(parser.parse(line)));
    } catch (const simdjson::simdjson_error& error) {
      throw std::runtime_error(concat(path, ":", number, " is not a program: ", error.what()));
    }
  }
  if (!file.eof()) throw std::runtime_error(concat("cannot read ", path));
  if (programs.empty()) throw std::runtime_error(concat(path, " holds no program"));
  return programs;
}

}  // namespace iskra::conformance
