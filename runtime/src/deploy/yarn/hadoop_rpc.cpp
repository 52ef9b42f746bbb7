#include "deploy/yarn/hadoop_rpc.hpp"

#include <arpa/inet.h>
#include <sys/random.h>
#include <iskra/base/text.hpp>

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#include "config/values.hpp"
#include "deploy/yarn/digest_md5.hpp"

namespace iskra::detail::yarn {
namespace {

constexpr std::int32_t context_call_id = -3;
constexpr std::int32_t sasl_call_id = -33;
constexpr std::int32_t protobuf_rpc_kind = 2;
/// Hadoop's own clients stop here too (ipc.maximum.response.length).
constexpr std::uint32_t most_reply_bytes = 128 << 20;

std::string simple_class_name(std::string name) { return name.erase(0, name.find_last_of(".$") + 1); }

void append_delimited(std::string& frame, const WireMessage& message) {
  std::array<std::uint8_t, 5> length{};
  frame.append(length.data(), google::protobuf::io::CodedOutputStream::WriteVarint32ToArray(
                                  static_cast<std::uint32_t>(message.ByteSizeLong()), length.data()));
  message.AppendToString(&frame);
}

}  // namespace

bool take_delimited(std::string_view& rest, WireMessage& message) {
  google::protobuf::io::CodedInputStream input(reinterpret_cast<const std::uint8_t*>(rest.data()),
                                               static_cast<int>(rest.size()));
  int length = 0;
  std::string bytes;
  if (!input.ReadVarintSizeAsInt(&length) || !input.ReadString(&bytes, length)) return false;
  rest.remove_prefix(static_cast<std::size_t>(input.CurrentPosition()));
  return message.ParseFromString(bytes);
}

RemoteError::RemoteError(std::string java_class, std::string_view message)
    : Error(ErrorKind::refused,
            concat(without_stack_trace(message), " (", simple_class_name(java_class), ")")),
      name_(simple_class_name(std::move(java_class))) {}

Error kerberos_refusal(std::string_view evidence) {
  return {ErrorKind::refused,
          concat("this Hadoop cluster requires Kerberos, which Iskra does not support: ", evidence)};
}

std::string without_stack_trace(std::string_view text) {
  std::string kept;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    if (!line.starts_with("\tat ") && !line.starts_with("\t... ") && !trim(line).empty()) {
      kept += concat(line, '\n');
    }
    text.remove_prefix(std::min(text.size(), line.size() + 1));
  }
  return std::string(trim(kept));
}

HadoopConnection::HadoopConnection(const RpcAddress& address, std::string_view protocol,
                                   const Identity& identity, const Patience& patience)
    : peer_(address.to_string()),
      protocol_(concat("org.apache.hadoop.yarn.api.", protocol)),
      stream_(address, patience) {
  const auto* token = std::get_if<wire::Token>(&identity);
  stream_.write(concat("hrpc\x09", '\0', token != nullptr ? '\xDF' : '\0'), patience);
  if (token != nullptr) authenticate(*token, patience);

  client_id_.resize(16);
  if (getentropy(client_id_.data(), client_id_.size()) != 0) throw_system_error("cannot draw random bytes");
  wire::ConnectionContext context;
  if (token == nullptr) context.mutable_user()->set_name(std::get<std::string>(identity));
  context.set_protocol(protocol_);
  send(context_call_id, {&context}, patience);
}

void HadoopConnection::authenticate(const wire::Token& token, const Patience& patience) {
  const auto exchange = [&](const wire::Sasl& request) {
    send(sasl_call_id, {&request}, patience);
    wire::Sasl reply;
    receive(sasl_call_id, reply, patience);
    return reply;
  };
  wire::Sasl request;
  request.set_state(wire::Sasl::NEGOTIATE);
  const wire::Sasl offers = exchange(request);
  const auto offer = std::find_if(offers.methods().begin(), offers.methods().end(), [](const auto& each) {
    return each.method() == "TOKEN" && each.mechanism() == "DIGEST-MD5";
  });
  if (offer == offers.methods().end()) {
    throw Error(ErrorKind::refused, peer_ + " does not accept tokens by SASL DIGEST-MD5");
  }
  const std::string& challenge = offer->challenge();
  if (challenge.find("qop=\"auth-") != challenge.npos && challenge.find(",auth\"") == challenge.npos &&
      challenge.find(",auth,") == challenge.npos) {
    throw Error(
        ErrorKind::refused,
        peer_ + " requires signed or encrypted RPC (hadoop.rpc.protection), which Iskra does not support");
  }

  DigestMd5 digest(token, *offer);
  request.set_state(wire::Sasl::INITIATE);
  request.set_token(digest.step(challenge));
  *request.add_methods() = *offer;
  request.mutable_methods(0)->clear_challenge();
  const wire::Sasl proof = exchange(request);
  if (proof.state() != wire::Sasl::SUCCESS)
    throw Error(ErrorKind::refused, peer_ + " did not accept the token");
  digest.step(proof.token());
}

void HadoopConnection::call(const std::string& method, const WireMessage& request, WireMessage& reply,
                            const Patience& patience) {
  wire::MethodHeader header;
  header.set_method(method);
  header.set_protocol(protocol_);
  header.set_version(1);
  const std::int32_t call_id = next_call_id_;
  next_call_id_ = call_id == std::numeric_limits<std::int32_t>::max() ? 0 : call_id + 1;
  send(call_id, {&header, &request}, patience);
  receive(call_id, reply, patience);
}

void HadoopConnection::send(std::int32_t call_id, std::initializer_list<const WireMessage*> messages,
                            const Patience& patience) {
  wire::RequestHeader header;
  header.set_kind(protobuf_rpc_kind);
  header.set_operation(0);
  header.set_call_id(call_id);
  header.set_client_id(client_id_);
  header.set_retry_count(call_id < 0 ? -1 : 0);

  std::uint32_t length = 0;
  std::string frame(sizeof length, '\0');
  append_delimited(frame, header);
  for (const WireMessage* message : messages) append_delimited(frame, *message);
  length = htonl(static_cast<std::uint32_t>(frame.size() - sizeof length));
  std::memcpy(frame.data(), &length, sizeof length);
  stream_.write(frame, patience);
}

void HadoopConnection::receive(std::int32_t call_id, WireMessage& reply, const Patience& patience) {
  const auto require = [&](bool holds) {
    if (!holds) throw Error(ErrorKind::corrupt, peer_ + " does not answer in Hadoop's RPC protocol");
  };
  std::uint32_t length = 0;
  std::memcpy(&length, stream_.read(sizeof length, patience).data(), sizeof length);
  length = ntohl(length);
  require(length <= most_reply_bytes);
  const std::string frame = stream_.read(length, patience);

  std::string_view rest = frame;
  wire::ReplyHeader header;
  require(take_delimited(rest, header));
  if (header.status() != 0) {
    if (header.message().find("KERBEROS") != std::string::npos) {
      throw kerberos_refusal(concat(peer_, " says: ", without_stack_trace(header.message())));
    }
    throw RemoteError(header.exception(), header.message());
  }
  require(header.call_id() == static_cast<std::uint32_t>(call_id));
  require(take_delimited(rest, reply));
}

}  // namespace iskra::detail::yarn
