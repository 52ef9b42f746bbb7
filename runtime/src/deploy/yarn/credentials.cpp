#include "deploy/yarn/credentials.hpp"

#include <iskra/base/error.hpp>

#include "deploy/yarn/hadoop_rpc.hpp"

namespace iskra::detail::yarn {
namespace {

constexpr std::string_view credentials_magic = "HDTS";
constexpr char writable_format = 0;
constexpr char protobuf_format = 1;

// Hadoop's variable-length integer: up to 127 is one byte; else a byte of -112 minus n, and n bytes follow.
constexpr int length_marker = -112;

void append_sized(std::string& file, std::string_view bytes) {
  std::string digits;
  for (std::size_t rest = bytes.size(); rest != 0 || digits.empty(); rest >>= 8) {
    digits.insert(0, 1, static_cast<char>(rest & 0xFF));
  }
  if (bytes.size() > 127) file += static_cast<char>(length_marker - static_cast<int>(digits.size()));
  file.append(digits).append(bytes);
}

[[noreturn]] void throw_no_master_token() {
  throw Error(ErrorKind::corrupt, "the container's file of tokens has no YARN_AM_RM_TOKEN that can be read");
}

std::string_view take_bytes(std::string_view& rest, std::size_t length) {
  if (length > rest.size()) throw_no_master_token();
  const std::string_view taken = rest.substr(0, length);
  rest.remove_prefix(length);
  return taken;
}

std::size_t take_count(std::string_view& rest) {
  const int first = static_cast<signed char>(take_bytes(rest, 1)[0]);  // NOLINT(bugprone-signed-char-misuse)
  if (first >= 0) return static_cast<std::size_t>(first);
  if (first >= length_marker || first < length_marker - 4) throw_no_master_token();
  std::size_t count = 0;
  for (const char byte : take_bytes(rest, static_cast<std::size_t>(length_marker - first))) {
    count = count << 8 | static_cast<unsigned char>(byte);
  }
  return count;
}

wire::Credentials parse_credentials(std::string_view rest) {
  if (take_bytes(rest, credentials_magic.size()) != credentials_magic) throw_no_master_token();
  wire::Credentials credentials;
  if (take_bytes(rest, 1)[0] == protobuf_format) {
    if (!take_delimited(rest, credentials)) throw_no_master_token();
    return credentials;
  }
  const auto field = [&] { return std::string(take_bytes(rest, take_count(rest))); };
  for (std::size_t count = take_count(rest); count > 0; --count) {
    field();  // The alias.
    wire::Token& token = *credentials.add_tokens()->mutable_token();
    token.set_identifier(field());
    token.set_password(field());
    token.set_kind(field());
    token.set_service(field());
  }
  return credentials;
}

}  // namespace

std::string credentials_with_secret(std::string_view secret) {
  std::string file(credentials_magic);
  file += {writable_format, /*tokens*/ 0, /*secrets*/ 1};
  append_sized(file, "iskra.launch");
  append_sized(file, secret);
  return file;
}

wire::Token master_token_in(std::string_view file) {
  const wire::Credentials credentials = parse_credentials(file);
  for (const auto& entry : credentials.tokens()) {
    if (entry.token().kind() == "YARN_AM_RM_TOKEN") return entry.token();
  }
  throw_no_master_token();
}

}  // namespace iskra::detail::yarn
