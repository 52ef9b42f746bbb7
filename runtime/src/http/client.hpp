#pragma once

#include <iskra/base/error.hpp>
#include <iskra/base/time.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// HTTP/1.1 over libcurl. Every call blocks, so none belongs in a handler or a simulation.
//
// A status is never an error here, and no redirect is followed. A failure to get an answer throws an Error
// of the kind `unreachable` (no connection, or it broke), `timeout`, `refused` (a certificate), `cancelled`,
// `limit` (too long a body) or `invalid_argument` (a bad URL, header or key). Its text names the server and
// the cause, and never a query, a header or a body.
namespace iskra::detail::http {

using Fields = std::vector<std::pair<std::string, std::string>>;

class HandlePool;

struct Options {
  std::string ca_pem;  ///< The only authorities to trust. Empty for the system's.
  std::string client_certificate_pem;
  std::string client_key_pem;
  bool verifies_server = true;
  std::string tls_server_name;  ///< If the certificate is for another name than the URL's host.
  std::string proxy;            ///< Empty for what `https_proxy`, `http_proxy` and `no_proxy` say.
  Duration connect_timeout = std::chrono::seconds(10);
  Duration idle_timeout = std::chrono::seconds(60);  ///< The longest wait in which no byte moves.
  std::size_t max_body_bytes = 64 << 20;             ///< Of a body or a line that is read whole.
};

struct Request {
  std::string method = "GET";
  std::string url;  ///< Already percent-encoded; sent as it stands.
  Fields headers;
  std::string_view body;                 ///< Must outlive the exchange.
  std::optional<Duration> idle_timeout;  ///< Instead of the client's, as for a watch.
  std::stop_token stop;                  ///< Ends any wait at once, with `cancelled`.
};

struct Response {
  int status = 0;
  Fields headers;  ///< The names are in lower case.
  std::string body;
  bool was_resent = false;  ///< The server may have acted on an earlier copy of the request.

  bool is_ok() const noexcept { return status >= 200 && status < 300; }
  /// Empty if there is none. `name` is in lower case.
  std::string_view header(std::string_view name) const;
};

/// One request whose bodies are streamed, for one thread at a time. It may outlive its client. Destroying it
/// before the end of the answer closes its connection.
class Exchange {
 public:
  virtual ~Exchange() = default;

  /// Sends more of an upload's body. False if the server has answered early, as it does to refuse.
  virtual bool write(std::string_view bytes) = 0;

  /// Ends an upload's body, and waits for the status and the headers. The body is left empty.
  virtual const Response& head() = 0;

  /// Waits for some of the answer's body. Returns 0 only at its end, and throws if that came too soon.
  virtual std::size_t read(std::span<char> into) = 0;

  /// The next line without its LF, or nothing at the end.
  virtual std::optional<std::string> read_line() = 0;

  /// The head, with what is left of the body.
  virtual Response finish() = 0;
};

/// Pauses double from `first_pause` to `longest_pause`, each shortened at random by up to a half.
struct RetryPolicy {
  int attempts = 6;
  Duration first_pause = std::chrono::milliseconds(200);
  Duration longest_pause = std::chrono::seconds(5);
};

/// Counts the attempts at one thing.
class Backoff {
 public:
  explicit Backoff(RetryPolicy policy, std::stop_token stop = {}) : policy_(policy), stop_(std::move(stop)) {}

  /// Pauses after a failure; false at once if it was the last attempt. A long pause logs `failure`.
  bool pause(std::string_view failure, Duration at_least = {});
  int failures() const noexcept { return failures_; }

 private:
  RetryPolicy policy_;
  std::stop_token stop_;
  int failures_ = 0;
};

/// Whether the status is 408, 429, 500, 502, 503 or 504.
bool is_transient(const Response& response);
/// Whether the kind is `unreachable` or `timeout`.
bool is_broken_connection(const Error& error);

/// Calls `attempt` again while it throws `unreachable` or `timeout`, or `should_retry` holds for its answer,
/// heeding Retry-After. The last answer is returned, or the last error thrown. The server may have acted on
/// an attempt that failed.
Response retry(const RetryPolicy& policy, const std::function<Response()>& attempt,
               const std::function<bool(const Response&)>& should_retry = is_transient,
               const std::stop_token& stop = {});

/// Thread-safe. It keeps connections open for later requests, and costs nothing before the first.
class Client {
 public:
  explicit Client(Options options = {});

  /// One attempt.
  Response send(const Request& request) const;
  /// With `retry`.
  Response send(const Request& request, const RetryPolicy& policy) const;

  /// Does not wait. The answer is read as it arrives, and the server is held back while nobody reads.
  std::unique_ptr<Exchange> open(const Request& request) const;
  /// The same, with a body of unknown length that is given to `write`.
  std::unique_ptr<Exchange> upload(const Request& request) const;

 private:
  std::shared_ptr<HandlePool> pool_;
};

/// Percent-encodes all but letters, digits and "-._~".
std::string encode_component(std::string_view text);
/// The same, but '/' stays.
std::string encode_path(std::string_view path);
/// "a=1&b=2", encoded and sorted by name.
std::string encode_query(Fields parameters);
/// Undoes percent-encoding, and takes '+' for a space.
std::string decode_component(std::string_view text);

/// "https://host:port" of a URL, without a user or a password.
std::string origin_of(std::string_view url);

}  // namespace iskra::detail::http
