#include "deploy/yarn/digest_md5.hpp"

#include <gsasl.h>
#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>

#include <mutex>

namespace iskra::detail::yarn {
namespace {

using SaslText = std::unique_ptr<char, void (*)(void*)>;

void check_sasl(int status) {
  if (status == GSASL_OK || status == GSASL_NEEDS_MORE) return;
  throw Error(ErrorKind::refused, concat("SASL authentication failed: ", gsasl_strerror(status)));
}

SaslText in_base64(const std::string& bytes) {
  char* text = nullptr;
  check_sasl(gsasl_base64_to(bytes.data(), bytes.size(), &text, nullptr));
  return {text, gsasl_free};
}

Gsasl* open_sasl_library() {
  // It sets up its cryptographic library without a lock.
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  Gsasl* library = nullptr;
  check_sasl(gsasl_init(&library));
  return library;
}

}  // namespace

DigestMd5::DigestMd5(const wire::Token& token, const wire::Sasl::Method& offer)
    : library_(open_sasl_library(), gsasl_done), session_(nullptr, gsasl_finish) {
  Gsasl_session* session = nullptr;
  check_sasl(gsasl_client_start(library_.get(), "DIGEST-MD5", &session));
  session_.reset(session);
  gsasl_property_set(session, GSASL_AUTHID, in_base64(token.identifier()).get());
  gsasl_property_set(session, GSASL_PASSWORD, in_base64(token.password()).get());
  gsasl_property_set(session, GSASL_SERVICE, offer.protocol().c_str());
  gsasl_property_set(session, GSASL_HOSTNAME, offer.server_id().c_str());
  gsasl_property_set(session, GSASL_REALM, offer.server_id().c_str());
  gsasl_property_set(session, GSASL_QOP, "qop-auth");
}

std::string DigestMd5::step(const std::string& input) {
  // GNU SASL takes no input for a request to wait, which would pass for a proof.
  if (input.empty()) check_sasl(GSASL_AUTHENTICATION_ERROR);
  char* output = nullptr;
  std::size_t length = 0;
  check_sasl(gsasl_step(session_.get(), input.data(), input.size(), &output, &length));
  const SaslText owner(output, gsasl_free);
  return length == 0 ? std::string() : std::string(output, length);
}

}  // namespace iskra::detail::yarn
