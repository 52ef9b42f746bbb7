#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <thread>

#include "deploy/kubernetes/api.hpp"

namespace iskra::detail::kubernetes {

/// Passes on a container's output as it comes, and goes on after a broken connection with nothing repeated.
class LogFollower {
 public:
  /// `write` is called on a thread of the follower's, and by `finish`.
  LogFollower(Api api, std::string pod, std::string container, std::function<void(std::string_view)> write);

  /// Passes on the rest. Warns if it cannot.
  void finish();

 private:
  void read(const Api& api, bool follows);
  void take(std::string_view bytes);
  void start_line();

  const Api api_;
  const std::string pod_;
  const std::string container_;
  const std::function<void(std::string_view)> write_;

  // The server can start again only from a whole second.
  std::chrono::system_clock::time_point second_;  ///< The latest that a line has had.
  std::uint64_t written_bytes_ = 0;               ///< Of that second.

  // Of the current connection.
  std::uint64_t read_bytes_ = 0;  ///< Of that second.
  std::string stamp_;
  enum class Line : std::uint8_t { in_stamp, of_this_second, earlier, unstamped } line_ = Line::in_stamp;

  std::jthread thread_;
};

}  // namespace iskra::detail::kubernetes
