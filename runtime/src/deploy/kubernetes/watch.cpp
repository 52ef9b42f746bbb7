#include "deploy/kubernetes/watch.hpp"

#include <iskra/base/log.hpp>

#include <algorithm>

#include "deploy/kubernetes/waiting.hpp"

namespace iskra::detail::kubernetes {

using namespace std::chrono_literals;

PodWatch::PodWatch(Api api, http::Fields selectors, Handlers handlers)
    : api_(std::move(api)), selectors_(std::move(selectors)), handlers_(std::move(handlers)) {
  list(api_);
  thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
}

void PodWatch::list(const Api& api) {
  const Instant asked_at = std::chrono::steady_clock::now();
  const Api::List pods = api.list(Resource::pods, selectors_);
  version_ = pods.version;
  handlers_.listed(pods.items, asked_at);
}

void PodWatch::follow(const Api& api) {
  // The server ends each watch before a load balancer would drop it in silence.
  http::Fields query = selectors_;
  query.insert(query.end(), {{"watch", "true"},
                             {"resourceVersion", version_},
                             {"allowWatchBookmarks", "true"},
                             {"timeoutSeconds", "50"}});
  const auto stream = api.open(Resource::pods, {}, query, 60s);
  has_watched_ = true;
  while (const std::optional<std::string> line = stream->read_line()) {
    const json::value event = parse_json(*line, "an event of Kubernetes");
    const std::string type = text_at(event, "/type");
    const json::value& object = value_at(event, "/object");
    if (type == "ERROR") {
      throw ApiError(ErrorKind::unreachable, value_at(object, "/code") == 410 ? 410 : 500,
                     text_at(object, "/message"));
    }
    version_ = text_at(object, "/metadata/resourceVersion");
    if (type != "BOOKMARK") handlers_.changed(object, type == "DELETED");
  }
}

void PodWatch::run(const std::stop_token& stop) {
  const Api api = api_.until(stop);
  constexpr Duration first_pause = 50ms;
  constexpr Duration longest_pause = 10s;
  Duration pause = first_pause;
  do {
    const auto start = std::chrono::steady_clock::now();
    try {
      if (version_.empty()) list(api);
      follow(api);
    } catch (const Error& error) {
      if (stop.stop_requested()) return;
      const auto* answer = dynamic_cast<const ApiError*>(&error);
      // 410 says that the version is too old. A server that was restored answers 504 to one that is too new.
      if (answer) version_.clear();
      // A server that is starting refuses everybody until it has read the roles.
      if (answer && answer->status() == 403 && !has_watched_) handlers_.refused(error.what());
      log_at(pause == longest_pause ? LogLevel::warning : LogLevel::debug,
             "the watch of the executors' Pods starts again: ", error.what());
    }
    const bool lasted = std::chrono::steady_clock::now() - start > 30s;
    pause = lasted ? first_pause : std::min(2 * pause, longest_pause);
  } while (sleep_unless_stopped(pause, stop));
}

}  // namespace iskra::detail::kubernetes
