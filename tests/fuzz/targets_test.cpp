#include "target.hpp"

#include <iskra/base/random.hpp>

#include <doctest/doctest.h>

namespace iskra::fuzz {
namespace {

std::string damage(std::string input, Random& random) {
  const std::size_t at = random.below(input.size());
  const std::uint64_t how = random.below(3);
  if (how == 0) input.resize(at);
  if (how == 1) input[at] = static_cast<char>(random());
  if (how == 2) input.insert(at, 1 + random.below(9), '\xff');
  return input;
}

TEST_CASE("each fuzz target accepts its seeds, and survives and notices damage to them") {
  for (const Target& target : all_targets()) {
    INFO(std::string(target.name));
    const Inputs seeds = target.seeds();
    REQUIRE_FALSE(seeds.empty());
    for (std::size_t index = 0; index < seeds.size(); ++index) {
      CAPTURE(index);
      CHECK(target.run(seeds[index]));
    }
    Random random(1);
    int refused = 0;
    for (int round = 0; round < 100; ++round) {
      if (!target.run(damage(seeds[random.below(seeds.size())], random))) ++refused;
    }
    CHECK(refused > 0);
  }
}

}  // namespace
}  // namespace iskra::fuzz
