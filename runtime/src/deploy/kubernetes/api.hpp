#pragma once

#include <iskra/base/error.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>

#include "deploy/kubernetes/credentials.hpp"
#include "deploy/kubernetes/json.hpp"

namespace iskra::detail::kubernetes {

/// The server's refusal. Its kind is `unreachable` if a later attempt may succeed.
class ApiError : public Error {
 public:
  ApiError(ErrorKind kind, int status, const std::string& message) : Error(kind, message), status_(status) {}

  int status() const noexcept { return status_; }
  /// The request is allowed, but the namespace has no room for it now.
  bool is_over_quota() const;

 private:
  int status_;
};

/// Whether the same call may succeed later.
bool is_passing(const Error& error);

enum class Resource : std::uint8_t { pods, secrets, jobs, events };

/// One namespace of an API server. Thread-safe; copies share their connections. A call is tried again after
/// a 429, a 5xx or a broken connection, and once with new credentials after a 401. Then it throws.
class Api {
 public:
  Api(const Connection& connection, const http::RetryPolicy& retries);

  const std::string& namespace_name() const noexcept { return namespace_; }
  const std::string& server() const noexcept { return server_; }
  /// Hex digits that tell this namespace of this cluster from all others.
  std::string fingerprint() const;

  Api in_namespace(std::string name) const;
  /// Its calls throw ErrorKind::cancelled once `stop` is requested.
  Api until(std::stop_token stop) const;
  void throw_if_stopped() const;
  /// For a call that may fail: it is made once, and waits less.
  Api impatient() const;

  /// Null if there is none.
  json::value find(Resource resource, const std::string& name) const;

  /// Returns what was stored. An earlier attempt's object counts, if its labels are the same.
  json::value create(Resource resource, const json::object& object) const;

  /// A JSON merge patch. Returns the result, or null if there is no such object.
  json::value patch(Resource resource, const std::string& name, const json::object& changes) const;

  /// What they own follows in the background. A missing object is no error. `grace_seconds` is for Pods.
  void remove(Resource resource, const std::string& name, std::optional<int> grace_seconds = {}) const;
  void remove_all(Resource resource, const http::Fields& selectors,
                  std::optional<int> grace_seconds = {}) const;

  struct List {
    json::array items;
    std::string version;  ///< Where a watch goes on from.
  };

  /// All pages of one snapshot.
  List list(Resource resource, const http::Fields& selectors) const;

  /// A successful answer whose body is yet to be read. `below` is empty, or such as "NAME/log".
  std::unique_ptr<http::Exchange> open(Resource resource, const std::string& below, const http::Fields& query,
                                       Duration idle_timeout) const;

 private:
  struct Call;

  std::unique_ptr<http::Exchange> start(const Call& call) const;
  json::value finish(const Call& call) const;
  json::value finish_unless_missing(const Call& call) const;

  std::shared_ptr<Credentials> credentials_;
  std::string server_;
  std::string authority_;
  std::string namespace_;
  http::Fields headers_;
  http::RetryPolicy retries_;
  std::optional<Duration> idle_timeout_;
  std::stop_token stop_;
};

/// With the timeouts and retries that `conf` asks for.
Api connect(Connection connection, const Conf& conf);

}  // namespace iskra::detail::kubernetes
