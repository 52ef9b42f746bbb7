#pragma once

#include <iskra/rpc/address.hpp>

#include <openssl/ssl.h>

#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

namespace iskra::detail {

/// What all connections under one key share. Making the first one initialises OpenSSL.
class TlsContext {
 public:
  explicit TlsContext(std::string_view key);

 private:
  friend class TlsSession;

  std::array<unsigned char, 32> secret_{};
  std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> context_;
};

/// One end of TLS 1.3 under a pre-shared key, with no I/O: its owner moves the encrypted bytes. The key's
/// identity names the lane. Methods throw `refused` during the handshake, and `unreachable` after it.
class TlsSession {
 public:
  /// The end that dials knows the lane. The other learns it in the handshake.
  TlsSession(std::shared_ptr<const TlsContext> context, std::optional<Lane> dialled);
  TlsSession(const TlsSession&) = delete;
  TlsSession& operator=(const TlsSession&) = delete;
  ~TlsSession();

  /// True once the peer has shown the key; until then, it needs more input.
  bool shake_hands();
  Lane lane() const noexcept { return lane_; }

  /// Zero if it needs more input.
  std::size_t decrypt(char* buffer, std::size_t capacity);

  /// Zero if the output must be sent first.
  std::size_t encrypt(std::string_view bytes);

  /// Where to put input, when more is needed. The place holds until `received`.
  std::span<char> input_room();
  void received(std::size_t size);

  std::string_view output();
  void sent(std::size_t size);

 private:
  friend class TlsContext;

  static int offer_key(SSL* ssl, const EVP_MD* digest, const unsigned char** identity, std::size_t* size,
                       SSL_SESSION** session);
  static int find_key(SSL* ssl, const unsigned char* identity, std::size_t size, SSL_SESSION** session);
  SSL_SESSION* new_key_session() const;
  void check(int result, bool is_handshake) const;

  std::shared_ptr<const TlsContext> context_;
  Lane lane_;
  std::unique_ptr<SSL, void (*)(SSL*)> ssl_;
  BIO* network_ = nullptr;
};

}  // namespace iskra::detail
