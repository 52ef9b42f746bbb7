#pragma once

#include <iskra_yarn.pb.h>
#include <iskra/base/error.hpp>

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <variant>

#include "deploy/yarn/tcp_stream.hpp"

namespace iskra::detail::yarn {

using WireMessage = google::protobuf::MessageLite;

/// A user's name, which the server takes on trust, or a token.
using Identity = std::variant<std::string, wire::Token>;

/// An exception that the server threw.
class RemoteError : public Error {
 public:
  RemoteError(std::string java_class, std::string_view message);

  /// `name` has no package.
  bool is(std::string_view name) const { return name_ == name; }

 private:
  std::string name_;
};

/// Why a cluster that is secured with Kerberos cannot be used. `evidence` says how that is known.
Error kerberos_refusal(std::string_view evidence);

/// A Java exception's text without its stack trace.
std::string without_stack_trace(std::string_view text);

/// Reads a message that its length precedes, and moves past it. False if there is none.
bool take_delimited(std::string_view& rest, WireMessage& message);

/// A connection of Hadoop's RPC, version 9, for one call at a time. Calls throw RemoteError, what TcpStream
/// throws, or `corrupt`; after any of them the connection must be dropped.
class HadoopConnection {
 public:
  /// `protocol` is the name of a Java interface in org.apache.hadoop.yarn.api.
  HadoopConnection(const RpcAddress& address, std::string_view protocol, const Identity& identity,
                   const Patience& patience);

  void call(const std::string& method, const WireMessage& request, WireMessage& reply,
            const Patience& patience);

  bool has_gone_stale() const { return stream_.has_gone_stale(); }

 private:
  void authenticate(const wire::Token& token, const Patience& patience);
  void send(std::int32_t call_id, std::initializer_list<const WireMessage*> messages,
            const Patience& patience);
  void receive(std::int32_t call_id, WireMessage& reply, const Patience& patience);

  const std::string peer_;
  const std::string protocol_;
  TcpStream stream_;
  std::string client_id_;
  std::int32_t next_call_id_ = 0;
};

}  // namespace iskra::detail::yarn
