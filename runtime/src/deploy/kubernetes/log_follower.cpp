#include "deploy/kubernetes/log_follower.hpp"

#include <fmt/chrono.h>
#include <iskra/base/log.hpp>

#include <algorithm>
#include <vector>

#include "deploy/kubernetes/waiting.hpp"

namespace iskra::detail::kubernetes {

using namespace std::chrono_literals;

LogFollower::LogFollower(Api api, std::string pod, std::string container,
                         std::function<void(std::string_view)> write)
    : api_(std::move(api)), pod_(std::move(pod)), container_(std::move(container)), write_(std::move(write)) {
  thread_ = std::jthread([this](const std::stop_token& stop) {
    do {
      try {
        read(api_.impatient().until(stop), true);
      } catch (const Error& error) {
        log_debug("the driver's log will be read again: ", error.what());
      }
    } while (sleep_unless_stopped(1s, stop));
  });
}

void LogFollower::finish() {
  thread_ = {};
  try {
    read(api_, false);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::not_found)
      log_warning("the driver's output may be cut short: ", error.what());
  }
}

void LogFollower::read(const Api& api, bool follows) {
  http::Fields query{
      {"container", container_}, {"timestamps", "true"}, {"follow", follows ? "true" : "false"}};
  if (const std::time_t since = std::chrono::system_clock::to_time_t(second_); since != 0) {
    query.emplace_back("sinceTime", fmt::format("{:%FT%TZ}", fmt::gmtime(since)));
  }
  read_bytes_ = 0;
  stamp_.clear();
  line_ = Line::in_stamp;
  const auto stream = api.open(Resource::pods, pod_ + "/log", query, follows ? 120s : 30s);
  std::vector<char> buffer(64 << 10);
  while (const std::size_t size = stream->read(buffer)) take({buffer.data(), size});
}

void LogFollower::take(std::string_view bytes) {
  constexpr std::size_t longest_stamp = 40;
  std::string output;
  while (!bytes.empty()) {
    const std::size_t end = bytes.find(line_ == Line::in_stamp ? ' ' : '\n');
    std::string_view piece = bytes.substr(0, end == bytes.npos ? end : end + 1);
    bytes.remove_prefix(piece.size());
    if (line_ == Line::in_stamp) {
      stamp_ += piece.substr(0, longest_stamp - stamp_.size());
      if (end != bytes.npos) start_line();
      continue;
    }
    if (line_ == Line::of_this_second) {
      const std::uint64_t repeated = std::min<std::uint64_t>(written_bytes_ - read_bytes_, piece.size());
      read_bytes_ += piece.size();
      written_bytes_ = std::max(written_bytes_, read_bytes_);
      piece.remove_prefix(repeated);
    }
    if (line_ != Line::unstamped) output += piece;
    if (end != bytes.npos) line_ = Line::in_stamp;
  }
  if (!output.empty()) write_(output);
}

void LogFollower::start_line() {
  const std::string stamp = std::exchange(stamp_, {});
  const auto second = parse_timestamp(stamp);
  if (!second) {
    line_ = Line::unstamped;  // The kubelet's own complaint, that the container has gone.
    return;
  }
  if (*second > second_) {
    second_ = *second;
    written_bytes_ = read_bytes_ = 0;
  }
  line_ = *second == second_ ? Line::of_this_second : Line::earlier;
}

}  // namespace iskra::detail::kubernetes
