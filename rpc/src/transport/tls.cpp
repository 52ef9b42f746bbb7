#include "transport/tls.hpp"

#include "env/names.hpp"

#include <iskra/base/text.hpp>

#include <openssl/err.h>
#include <openssl/sha.h>

namespace iskra::detail {
namespace {

// Four full records each way, so that bulk data takes few system calls.
constexpr std::size_t buffer_bytes = std::size_t{4} * (SSL3_RT_MAX_PLAIN_LENGTH + 32);

constexpr std::array<std::string_view, lane_count> identities{"iskra/control", "iskra/user", "iskra/bulk"};
constexpr std::array<unsigned char, 2> tls_aes_128_gcm_sha256{0x13, 0x01};

/// Also empties this thread's queue of errors, which the next call's verdict depends on.
std::string take_reason() {
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  return reason ? reason : "the peer closed it";
}

void require(bool succeeded) {
  if (!succeeded) throw Error(ErrorKind::io, concat("cannot set up TLS: ", take_reason()));
}

SSL_CTX* new_context() {
  // Its exit handler would free what the loops' threads may still be using.
  require(OPENSSL_init_ssl(OPENSSL_INIT_NO_ATEXIT, nullptr) == 1);
  return SSL_CTX_new(TLS_method());
}

}  // namespace

TlsContext::TlsContext(std::string_view key) : context_(new_context(), SSL_CTX_free) {
  SSL_CTX* context = context_.get();
  require(context != nullptr);
  require(SHA256(reinterpret_cast<const unsigned char*>(key.data()), key.size(), secret_.data()) != nullptr);
  require(SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) == 1);
  require(SSL_CTX_set_ciphersuites(context, "TLS_AES_128_GCM_SHA256") == 1);
  require(SSL_CTX_set_num_tickets(context, 0) == 1);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
  SSL_CTX_set_psk_use_session_callback(context, TlsSession::offer_key);
  SSL_CTX_set_psk_find_session_callback(context, TlsSession::find_key);
}

TlsSession::TlsSession(std::shared_ptr<const TlsContext> context, std::optional<Lane> dialled)
    : context_(std::move(context)),
      lane_(dialled.value_or(Lane::control)),
      ssl_(SSL_new(context_->context_.get()), SSL_free) {
  BIO* inner = nullptr;
  require(ssl_ && SSL_set_app_data(ssl_.get(), this) == 1 &&
          BIO_new_bio_pair(&inner, buffer_bytes, &network_, buffer_bytes) == 1);
  SSL_set_bio(ssl_.get(), inner, inner);
  // A listener has no certificate and a dialler trusts none, so none can stand in for the key.
  if (dialled) SSL_set_verify(ssl_.get(), SSL_VERIFY_PEER, nullptr);
  dialled ? SSL_set_connect_state(ssl_.get()) : SSL_set_accept_state(ssl_.get());
}

TlsSession::~TlsSession() { BIO_free(network_); }

SSL_SESSION* TlsSession::new_key_session() const {
  std::unique_ptr<SSL_SESSION, void (*)(SSL_SESSION*)> session(SSL_SESSION_new(), SSL_SESSION_free);
  const SSL_CIPHER* cipher = SSL_CIPHER_find(ssl_.get(), tls_aes_128_gcm_sha256.data());
  const bool is_made =
      session && cipher &&
      SSL_SESSION_set1_master_key(session.get(), context_->secret_.data(), context_->secret_.size()) == 1 &&
      SSL_SESSION_set_cipher(session.get(), cipher) == 1 &&
      SSL_SESSION_set_protocol_version(session.get(), TLS1_3_VERSION) == 1;
  return is_made ? session.release() : nullptr;
}

int TlsSession::offer_key(SSL* ssl, const EVP_MD* /*digest*/, const unsigned char** identity,
                          std::size_t* size, SSL_SESSION** session) {
  const auto& self = *static_cast<const TlsSession*>(SSL_get_app_data(ssl));
  const std::string_view name = identities[static_cast<std::size_t>(self.lane_)];
  *identity = reinterpret_cast<const unsigned char*>(name.data());
  *size = name.size();
  *session = self.new_key_session();
  return *session ? 1 : 0;
}

int TlsSession::find_key(SSL* ssl, const unsigned char* identity, std::size_t size, SSL_SESSION** session) {
  auto& self = *static_cast<TlsSession*>(SSL_get_app_data(ssl));
  for (std::size_t lane = 0; lane < lane_count; ++lane) {
    if (identities[lane] != std::string_view(reinterpret_cast<const char*>(identity), size)) continue;
    self.lane_ = static_cast<Lane>(lane);
    *session = self.new_key_session();
    return *session ? 1 : 0;
  }
  return 0;
}

void TlsSession::check(int result, bool is_handshake) const {
  const int verdict = SSL_get_error(ssl_.get(), result);
  if (verdict == SSL_ERROR_WANT_READ || verdict == SSL_ERROR_WANT_WRITE) return;
  if (!is_handshake) throw Error(ErrorKind::unreachable, concat("TLS: ", take_reason()));
  throw Error(ErrorKind::refused,
              concat("its key differs from ours, or it is no Iskra peer (TLS: ", take_reason(), ")"));
}

bool TlsSession::shake_hands() {
  ERR_clear_error();
  const int result = SSL_do_handshake(ssl_.get());
  if (result != 1) {
    check(result, true);
    return false;
  }
  // OpenSSL counts a pre-shared key as a resumed session.
  if (SSL_session_reused(ssl_.get()) != 1) throw Error(ErrorKind::refused, "it did not use the key");
  return true;
}

std::size_t TlsSession::decrypt(char* buffer, std::size_t capacity) {
  // Asking OpenSSL costs more than knowing that it has nothing to work on.
  if (SSL_pending(ssl_.get()) == 0 && BIO_ctrl_wpending(network_) == 0) return 0;
  std::size_t size = 0;
  if (ERR_peek_error() != 0) ERR_clear_error();
  const int result = SSL_read_ex(ssl_.get(), buffer, capacity, &size);
  if (result == 1) return size;
  check(result, false);
  return 0;
}

std::size_t TlsSession::encrypt(std::string_view bytes) {
  std::size_t size = 0;
  if (ERR_peek_error() != 0) ERR_clear_error();
  const int result = SSL_write_ex(ssl_.get(), bytes.data(), bytes.size(), &size);
  if (result == 1) return size;
  check(result, false);
  return 0;
}

std::span<char> TlsSession::input_room() {
  char* room = nullptr;
  const int size = BIO_nwrite0(network_, &room);
  // Only an empty buffer stays in place while OpenSSL is called. It leaves input unread only while its own
  // handshake output cannot leave, which a peer that reads never causes.
  if (BIO_ctrl_wpending(network_) != 0 || size <= 0) {
    throw Error(ErrorKind::unreachable, "the peer sends TLS records, but reads none");
  }
  return {room, static_cast<std::size_t>(size)};
}

void TlsSession::received(std::size_t size) {
  char* room = nullptr;
  BIO_nwrite(network_, &room, static_cast<int>(size));
}

std::string_view TlsSession::output() {
  char* bytes = nullptr;
  if (BIO_ctrl_pending(network_) == 0) return {};
  const int size = BIO_nread0(network_, &bytes);
  return {bytes, static_cast<std::size_t>(size)};
}

void TlsSession::sent(std::size_t size) {
  char* bytes = nullptr;
  BIO_nread(network_, &bytes, static_cast<int>(size));
}

}  // namespace iskra::detail
