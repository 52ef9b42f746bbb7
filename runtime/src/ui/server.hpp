#pragma once

#include <iskra/config/conf.hpp>

#include <memory>
#include <string>

#include "status/handler.hpp"

namespace iskra::detail::ui {

/// The driver's web server, on a thread of its own. Destroying it closes every connection at once.
class Server {
 public:
  virtual ~Server() = default;

  /// What a user opens. It holds the token.
  virtual std::string address() const = 0;
  virtual std::string public_address() const = 0;
};

/// Serves the pages from `store`, which must outlive the server, and all other paths from `rest`. `host` is
/// the driver's name in the address, unless it listens on loopback. Throws an Error if it cannot listen.
std::unique_ptr<Server> start_server(const Conf& conf, const std::string& host, bool is_cluster_mode,
                                     status::Store& store, status::Handler rest);

}  // namespace iskra::detail::ui
