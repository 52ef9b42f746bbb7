#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

namespace iskra::detail::status {

class Store;

struct Request {
  std::string path;                               ///< Decoded, and without a proxy's prefix.
  std::multimap<std::string, std::string> query;  ///< Decoded.
};

struct Response {
  int status = 200;
  std::string content_type;
  std::string body;
  std::string
      download_name;  ///< If not empty, the body is an attachment of this name, which needs no quoting.
};

/// Answers a GET under /api/v1 or /metrics, errors included; empty for any other path. Any thread may call
/// it.
using Handler = std::function<std::optional<Response>(const Request&)>;

/// `store` must outlive the handler. `zipped_logs` gives the event log as a ZIP archive, if there is one.
Handler make_handler(Store& store, std::function<std::string()> zipped_logs = {});

}  // namespace iskra::detail::status
