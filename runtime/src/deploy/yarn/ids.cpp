#include "deploy/yarn/ids.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/split.hpp>
#include <limits>
#include <vector>

#include "config/values.hpp"

namespace iskra::detail::yarn {
namespace {

/// The `count` numbers of an id of that kind, but for the ResourceManager's epoch. Empty if it is no such id.
std::vector<std::int64_t> numbers_in_id(const std::string& text, std::string_view kind, std::size_t count) {
  std::vector<std::string> parts;
  boost::split(parts, text, [](char character) { return character == '_'; });
  if (kind == "container" && parts.size() > 1 && parts[1].starts_with('e')) parts.erase(parts.begin() + 1);
  if (parts.size() != count + 1 || parts[0] != kind) return {};
  std::vector<std::int64_t> numbers;
  for (std::size_t index = 1; index <= count; ++index)
    numbers.push_back(parse_int(parts[index]).value_or(-1));
  const bool fits = numbers[1] <= std::numeric_limits<std::int32_t>::max();
  if (!fits || *std::min_element(numbers.begin(), numbers.end()) < 0) return {};
  return numbers;
}

wire::ApplicationId application_from(const std::vector<std::int64_t>& numbers) {
  wire::ApplicationId id;
  id.set_cluster_timestamp(numbers[0]);
  id.set_number(static_cast<std::int32_t>(numbers[1]));
  return id;
}

}  // namespace

std::string name_of(const wire::ApplicationId& id) {
  return fmt::format("application_{}_{:04}", id.cluster_timestamp(), id.number());
}

std::string name_of(const wire::ContainerId& id) {
  constexpr int epoch_shift = 40;
  const std::int64_t epoch = id.number() >> epoch_shift;
  const wire::ApplicationId& application = id.attempt().application();
  return fmt::format("container_{}{}_{:04}_{:02}_{:06}", epoch > 0 ? fmt::format("e{:02}_", epoch) : "",
                     application.cluster_timestamp(), application.number(), id.attempt().number(),
                     id.number() - (epoch << epoch_shift));
}

std::string name_of(const wire::NodeId& id) { return fmt::format("{}:{}", id.host(), id.port()); }

std::optional<wire::ApplicationId> parse_application_id(const std::string& text) {
  const std::vector<std::int64_t> numbers = numbers_in_id(text, "application", 2);
  if (numbers.empty()) return std::nullopt;
  return application_from(numbers);
}

std::optional<wire::AttemptId> attempt_of_container(const std::string& container) {
  const std::vector<std::int64_t> numbers = numbers_in_id(container, "container", 4);
  if (numbers.empty()) return std::nullopt;
  wire::AttemptId id;
  *id.mutable_application() = application_from(numbers);
  id.set_number(static_cast<std::int32_t>(numbers[2]));
  return id;
}

}  // namespace iskra::detail::yarn
