#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "status/handler.hpp"

namespace iskra::detail::ui {

/// Decides who may see what, and answers them. It knows nothing of sockets. For one thread at a time.
class Site {
 public:
  /// A path may start with `prefix`, as it does behind a proxy that does not strip it.
  Site(std::string token, std::string prefix, status::Store& store, status::Handler rest);

  const std::string& token() const { return token_; }

  /// `target` is as in the request line. It does not throw.
  status::Response answer(std::string_view method, std::string_view target, std::string_view authorization);

  /// The content security policy of every response.
  const std::string& policy();

 private:
  bool admits(const status::Request& request, std::string_view authorization) const;
  status::Response route(const status::Request& request);

  const std::string token_;
  std::string prefix_;
  status::Store& store_;
  const status::Handler rest_;
  std::optional<std::string> policy_;
};

status::Response plain_response(int status, std::string_view text);

}  // namespace iskra::detail::ui
