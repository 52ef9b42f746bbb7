#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace iskra {

/// What went wrong, for callers that react to the cause. The text of an Error is for people.
enum class ErrorKind : std::uint8_t {
  invalid_argument,  ///< A call, setting or command line that cannot be right.
  not_found,         ///< A file, endpoint or block that does not exist.
  already_exists,    ///< An output or a name that is taken.
  io,                ///< The operating system refused a read or a write.
  corrupt,           ///< Bytes that are not what their format promises.
  limit,             ///< Input past a stated limit, or data that cannot fit the memory budget.
  timeout,
  unreachable,  ///< A peer cannot be dialled, or its connection is gone.
  refused,      ///< A peer or an endpoint declined.
  stopped,      ///< The endpoint, environment or context has ended.
  cancelled,
  check_failed,    ///< An expectation or an invariant of a simulation does not hold.
  handler_failed,  ///< The handler of an ask threw.
  job_failed,
};

/// The base of every exception that Iskra throws.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  ErrorKind kind() const noexcept { return kind_; }

 private:
  ErrorKind kind_;
};

[[noreturn]] void invariant_broken(const char* what, const char* file, int line);

/// Stops the process if Iskra's own state is wrong, in release builds too. Never for users' input.
inline void invariant(bool holds, const char* what, const char* file = __builtin_FILE(),
                      int line = __builtin_LINE()) {
  if (!holds) [[unlikely]] {
    invariant_broken(what, file, line);
  }
}

}  // namespace iskra
