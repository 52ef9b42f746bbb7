#pragma once

#include <string>

namespace iskra::test {

/// A file of the checkout, given as in "tests/io/fixtures/points".
std::string source_path(const std::string& relative);

/// A program of this build, such as "iskra-submit". The suite must depend on its target.
std::string program_path(const std::string& name);

}  // namespace iskra::test
