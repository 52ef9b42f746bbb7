#pragma once

#include <iskra_yarn.pb.h>

#include <memory>
#include <string>

struct Gsasl;
struct Gsasl_session;

namespace iskra::detail::yarn {

/// The client's side of one SASL DIGEST-MD5 exchange, by which a token's holder and a server prove themselves
/// to each other. Failures throw `refused`.
class DigestMd5 {
 public:
  DigestMd5(const wire::Token& token, const wire::Sasl::Method& offer);

  /// The response to the challenge; and then, given the server's proof, nothing.
  std::string step(const std::string& input);

 private:
  std::unique_ptr<Gsasl, void (*)(Gsasl*)> library_;
  std::unique_ptr<Gsasl_session, void (*)(Gsasl_session*)> session_;
};

}  // namespace iskra::detail::yarn
