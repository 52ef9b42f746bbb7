#pragma once

#include <doctest/doctest.h>
#include <iskra/base/error.hpp>
#include <iskra/base/log.hpp>

#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "support/program.hpp"
#include "support/temporary_directory.hpp"

namespace iskra::test {

using Strings = std::vector<std::string>;

/// Checks that `action` throws an Error of that kind whose message has all of `phrases`.
inline void check_fails(ErrorKind kind, std::initializer_list<std::string_view> phrases,
                        const std::function<void()>& action) {
  try {
    action();
    FAIL_CHECK("nothing was thrown instead of: ", std::string(*phrases.begin()));
  } catch (const Error& error) {
    const std::string message = error.what();
    INFO(message);
    CHECK(error.kind() == kind);
    for (const auto phrase : phrases)
      CHECK_MESSAGE(message.find(phrase) != std::string::npos, std::string(phrase));
  }
}

/// What a tool such as gzip makes of `input`.
inline std::string through(const Strings& command, const std::string& input) {
  auto result = run_program(command, {.input = input});
  REQUIRE_MESSAGE(result.exit_code == 0, result.errors);
  return std::move(result.output);
}

}  // namespace iskra::test

template <>
struct doctest::StringMaker<iskra::test::Strings> {
  static String convert(const iskra::test::Strings& strings) {
    std::string text;
    for (const auto& one : strings) text += "<" + one + ">";
    return text.substr(0, 2000).c_str();
  }
};
