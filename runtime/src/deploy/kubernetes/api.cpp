#include "deploy/kubernetes/api.hpp"

#include <fmt/format.h>
#include <xxhash.h>
#include <iskra/base/text.hpp>

#include <algorithm>

#include "config/values.hpp"

namespace iskra::detail::kubernetes {
namespace {

constexpr std::size_t most_listed_items = 100'000;

std::string_view plural(Resource resource) {
  constexpr std::string_view names[] = {"pods", "secrets", "jobs", "events"};
  return names[static_cast<int>(resource)];
}

/// The server answers with a Status, and a proxy in front of it with anything.
std::string words_of(const http::Response& response) {
  json::error_code ignored;
  const std::string message = text_at(json::parse(response.body, ignored), "/message");
  return one_line(message.empty() ? trim(response.body).substr(0, 200) : std::string_view(message));
}

bool should_repeat(const http::Response& response) {
  // Creations that race for a quota's counter get a Conflict.
  return http::is_transient(response) ||
         (response.status == 409 && response.body.find("resourcequotas") != std::string::npos);
}

ApiError refusal(const http::Response& response, const std::string& action) {
  const std::string words = words_of(response);
  std::string_view advice;
  if (response.status == 401) advice = ". Check the kubeconfig's user, whose credentials may have expired";
  if (response.status == 403 && words.find(" cannot ") != words.npos) {
    advice =
        ". Grant it the Role in Iskra's rbac.yaml; a driver in cluster mode acts as "
        "spark.kubernetes.authenticate.driver.serviceAccountName";
  }
  const ErrorKind kind = should_repeat(response)  ? ErrorKind::unreachable
                         : response.status == 404 ? ErrorKind::not_found
                         : response.status == 409 ? ErrorKind::already_exists
                                                  : ErrorKind::refused;
  return {kind, response.status, concat(action, ": ", response.status, ' ', words, advice)};
}

std::string delete_options(std::optional<int> grace_seconds) {
  // By default a Job leaves what it owns behind.
  json::object options{{"propagationPolicy", "Background"}};
  if (grace_seconds) options["gracePeriodSeconds"] = *grace_seconds;
  return json::serialize(options);
}

}  // namespace

bool ApiError::is_over_quota() const {
  const std::string_view text = what();
  return status_ == 403 &&
         (text.find("exceeded quota") != text.npos || text.find("status unknown for quota") != text.npos);
}

bool is_passing(const Error& error) {
  return error.kind() == ErrorKind::unreachable || error.kind() == ErrorKind::timeout;
}

struct Api::Call {
  std::string_view verb;  ///< As RBAC says it.
  std::string method;
  Resource resource;
  std::string below = {};
  http::Fields query = {};
  std::string body = {};
  std::optional<Duration> idle_timeout = {};
};

Api::Api(const Connection& connection, const http::RetryPolicy& retries)
    : credentials_(std::make_shared<Credentials>(connection)),
      server_(connection.server),
      authority_(connection.transport.ca_pem),
      namespace_(connection.namespace_name),
      headers_(connection.headers),
      retries_(retries) {}

std::string Api::fingerprint() const {
  const std::string whole = concat(server_, '\n', namespace_, '\n', authority_);
  return fmt::format("{:016x}", XXH3_64bits(whole.data(), whole.size()));
}

Api Api::in_namespace(std::string name) const {
  Api api = *this;
  api.namespace_ = std::move(name);
  return api;
}

Api Api::until(std::stop_token stop) const {
  Api api = *this;
  api.stop_ = std::move(stop);
  return api;
}

void Api::throw_if_stopped() const {
  if (stop_.stop_requested()) throw Error(ErrorKind::cancelled, "the application was told to stop");
}

Api Api::impatient() const {
  Api api = *this;
  api.retries_.attempts = 1;
  api.idle_timeout_ = std::chrono::seconds(5);
  return api;
}

std::unique_ptr<http::Exchange> Api::start(const Call& call) const {
  http::Request request;
  request.method = call.method;
  request.url = concat(server_, call.resource == Resource::jobs ? "/apis/batch/v1" : "/api/v1",
                       "/namespaces/", http::encode_component(namespace_), '/', plural(call.resource));
  if (!call.below.empty()) request.url += '/' + http::encode_path(call.below);
  if (!call.query.empty()) request.url += '?' + http::encode_query(call.query);
  request.body = call.body;
  request.idle_timeout = call.idle_timeout ? call.idle_timeout : idle_timeout_;
  request.stop = stop_;

  std::unique_ptr<http::Exchange> exchange;
  const auto send = [&] {
    const Credentials::Current current = credentials_->current(stop_);
    request.headers = headers_;
    request.headers.emplace_back("Accept", "application/json, */*");
    request.headers.emplace_back(
        "Content-Type", call.method == "PATCH" ? "application/merge-patch+json" : "application/json");
    if (!current.token.empty()) request.headers.emplace_back("Authorization", "Bearer " + current.token);
    exchange = current.client.open(request);
    return exchange->head().is_ok() ? exchange->head() : exchange->finish();
  };
  const auto attempt = [&] {
    const http::Response response = send();
    return response.status == 401 && credentials_->discard() ? send() : response;
  };

  const std::string action = concat("cannot ", call.verb, ' ', plural(call.resource), " in the namespace ",
                                    quote(namespace_), " of Kubernetes at ", http::origin_of(server_));
  http::Response response;
  try {
    response = http::retry(retries_, attempt, should_repeat, stop_);
  } catch (const Error& error) {
    throw Error(error.kind(), concat(action, ": ", error.what()));
  }
  if (!response.is_ok()) throw refusal(response, action);
  return exchange;
}

json::value Api::finish(const Call& call) const {
  for (http::Backoff backoff(retries_, stop_);;) {
    const std::unique_ptr<http::Exchange> exchange = start(call);
    try {
      return parse_json(exchange->finish().body, concat("the answer of ", http::origin_of(server_)));
    } catch (const Error& error) {
      if (!is_passing(error) || !backoff.pause(error.what())) throw;
    }
  }
}

json::value Api::finish_unless_missing(const Call& call) const {
  try {
    return finish(call);
  } catch (const ApiError& error) {
    if (error.status() != 404) throw;
    return nullptr;
  }
}

json::value Api::find(Resource resource, const std::string& name) const {
  return finish_unless_missing({"get", "GET", resource, name});
}

json::value Api::create(Resource resource, const json::object& object) const {
  try {
    // Strict, so that a mistyped field of a template is an error and not dropped.
    return finish({"create", "POST", resource, {}, {{"fieldValidation", "Strict"}}, json::serialize(object)});
  } catch (const ApiError& error) {
    if (error.kind() != ErrorKind::already_exists) throw;
    const json::value& metadata = object.at("metadata");
    const std::string name = text_at(metadata, "/name");
    // An empty patch reads a Secret without the right to get any.
    json::value stored = resource == Resource::secrets ? patch(resource, name, {}) : find(resource, name);
    if (text_at(stored, "/metadata/labels/spark-app-selector") !=
        text_at(metadata, "/labels/spark-app-selector")) {
      throw;
    }
    return stored;
  }
}

json::value Api::patch(Resource resource, const std::string& name, const json::object& changes) const {
  return finish_unless_missing({"patch", "PATCH", resource, name, {}, json::serialize(changes)});
}

void Api::remove(Resource resource, const std::string& name, std::optional<int> grace_seconds) const {
  invariant(!name.empty(), "deleting an object with no name would delete them all");
  finish_unless_missing({"delete", "DELETE", resource, name, {}, delete_options(grace_seconds)});
}

void Api::remove_all(Resource resource, const http::Fields& selectors,
                     std::optional<int> grace_seconds) const {
  invariant(!selectors.empty(), "deleting with no selector would delete everything");
  start({"delete", "DELETE", resource, {}, selectors, delete_options(grace_seconds)});
}

Api::List Api::list(Resource resource, const http::Fields& selectors) const {
  List all;
  std::string next;
  for (http::Backoff backoff(retries_, stop_); all.items.size() <= most_listed_items;) {
    Call call{"list", "GET", resource, {}, selectors};
    call.query.emplace_back("limit", "500");
    if (!next.empty()) call.query.emplace_back("continue", next);
    try {
      const json::value page = finish(call);
      for (const json::value& item : list_at(page, "/items")) all.items.push_back(item);
      all.version = text_at(page, "/metadata/resourceVersion");
      const std::string last = std::exchange(next, text_at(page, "/metadata/continue"));
      if (next.empty()) return all;
      if (next == last) throw Error(ErrorKind::corrupt, "Kubernetes sent the same page of a list twice");
    } catch (const ApiError& error) {
      // The snapshot has expired between two pages.
      if (error.status() != 410 || !backoff.pause(error.what())) throw;
      all = {};
      next.clear();
    }
  }
  throw Error(ErrorKind::limit,
              concat("Kubernetes lists more than ", most_listed_items, ' ', plural(resource)));
}

std::unique_ptr<http::Exchange> Api::open(Resource resource, const std::string& below,
                                          const http::Fields& query, Duration idle_timeout) const {
  return start(
      {below.empty() ? "watch" : "read the log of", "GET", resource, below, query, {}, idle_timeout});
}

Api connect(Connection connection, const Conf& conf) {
  connection.transport.connect_timeout = conf.get_duration("spark.iskra.kubernetes.connectionTimeout");
  connection.transport.idle_timeout = conf.get_duration("spark.iskra.kubernetes.requestTimeout");
  return {connection, {.attempts = static_cast<int>(conf.get_int("spark.iskra.kubernetes.maxAttempts"))}};
}

}  // namespace iskra::detail::kubernetes
