#include <iskra/base/error.hpp>
#include <iskra/base/log.hpp>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <random>

#include "config/values.hpp"
#include "http/client.hpp"

namespace iskra::detail::http {
namespace {

constexpr Duration noticeable_pause = std::chrono::seconds(1);

/// Only the form in seconds; a date counts as nothing.
Duration asked_pause(const Response& response) {
  return parse_duration(response.header("retry-after"), std::chrono::seconds(1)).value_or(Duration{});
}

}  // namespace

bool Backoff::pause(std::string_view failure, Duration at_least) {
  if (++failures_ >= policy_.attempts) return false;
  Duration pause = policy_.first_pause;
  for (int doubled = 1; doubled < failures_ && pause < policy_.longest_pause; ++doubled) pause *= 2;
  pause = std::min(pause, policy_.longest_pause);
  std::random_device entropy;
  pause -= Duration(std::uniform_int_distribution<Duration::rep>(0, pause.count() / 2)(entropy));
  pause = std::max(pause, std::min(at_least, policy_.longest_pause));
  log_at(pause >= noticeable_pause ? LogLevel::warning : LogLevel::debug, failure, "; attempt ",
         failures_ + 1, " of ", policy_.attempts, " follows in ", pause);

  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop_, pause, [] { return false; });
  if (stop_.stop_requested()) throw Error(ErrorKind::cancelled, concat("cancelled after: ", failure));
  return true;
}

bool is_transient(const Response& response) {
  const int status = response.status;
  return status == 408 || status == 429 || status == 500 || (status >= 502 && status <= 504);
}

bool is_broken_connection(const Error& error) {
  return error.kind() == ErrorKind::unreachable || error.kind() == ErrorKind::timeout;
}

Response retry(const RetryPolicy& policy, const std::function<Response()>& attempt,
               const std::function<bool(const Response&)>& should_retry, const std::stop_token& stop) {
  Backoff backoff(policy, stop);
  while (true) {
    try {
      Response response = attempt();
      response.was_resent |= backoff.failures() > 0;
      if (!should_retry(response) ||
          !backoff.pause(concat("a server answered with status ", response.status), asked_pause(response))) {
        return response;
      }
    } catch (const Error& error) {
      if (!is_broken_connection(error) || !backoff.pause(error.what())) throw;
    }
  }
}

}  // namespace iskra::detail::http
