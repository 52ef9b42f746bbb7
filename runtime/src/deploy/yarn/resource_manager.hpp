#pragma once

#include <optional>
#include <string>
#include <vector>

#include "deploy/yarn/hadoop_rpc.hpp"

namespace iskra::detail::yarn {

/// One protocol of whichever ResourceManager is active, for one thread at a time.
class ResourceManager {
 public:
  ResourceManager(std::vector<RpcAddress> addresses, std::string protocol, Identity identity);

  /// Repeats the call, going round the addresses, until one answers it; YARN makes that safe for every
  /// method. Throws `unreachable` once the patience ends, `cancelled`, or the server's refusal.
  template <std::derived_from<WireMessage> Reply>
  Reply call(const std::string& method, const WireMessage& request, const Patience& patience) {
    Reply reply;
    call(method, request, reply, patience);
    return reply;
  }

  /// For later connections.
  void renew(wire::Token token) { identity_ = std::move(token); }

 private:
  void call(const std::string& method, const WireMessage& request, WireMessage& reply,
            const Patience& patience);
  /// Why this address could not serve the call; nothing if it did.
  std::optional<std::string> attempt(const std::string& method, const WireMessage& request,
                                     WireMessage& reply, const Patience& patience);

  const std::vector<RpcAddress> addresses_;
  const std::string protocol_;
  Identity identity_;
  std::size_t current_ = 0;
  std::optional<HadoopConnection> connection_;
};

}  // namespace iskra::detail::yarn
