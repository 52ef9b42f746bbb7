#include "io/s3/signature.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>

#include <algorithm>
#include <array>
#include <ctime>
#include <span>
#include <utility>
#include <vector>

namespace iskra::detail::s3 {
namespace {

using Digest = std::vector<unsigned char>;

constexpr std::string_view algorithm_name = "AWS4-HMAC-SHA256";

Digest digest_of(const EVP_MD* algorithm, std::string_view bytes) {
  Digest digest(static_cast<std::size_t>(EVP_MD_get_size(algorithm)));
  if (EVP_Digest(bytes.data(), bytes.size(), digest.data(), nullptr, algorithm, nullptr) != 1) {
    throw Error(ErrorKind::io, concat("OpenSSL cannot compute ", EVP_MD_get0_name(algorithm)));
  }
  return digest;
}

Digest hmac_of(const Digest& key, std::string_view text) {
  Digest digest(static_cast<std::size_t>(EVP_MD_get_size(EVP_sha256())));
  if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
           reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data(),
           nullptr) == nullptr) {
    throw Error(ErrorKind::io, "OpenSSL cannot compute an HMAC");
  }
  return digest;
}

std::string as_hex(const Digest& digest) { return fmt::format("{:02x}", fmt::join(digest, "")); }

std::string url_of(const Signable& request) {
  return concat(request.origin, http::encode_path(request.path), request.query.empty() ? "" : "?",
                http::encode_query(request.query));
}

http::Fields::value_type host_header(const Signable& request) {
  return {"host", request.origin.substr(request.origin.rfind('/') + 1)};
}

std::string names_of(const http::Fields& headers) {
  std::string names;
  for (const auto& header : headers) names += concat(names.empty() ? "" : ";", header.first);
  return names;
}

class Signer {
 public:
  Signer(const Credentials& credentials, const std::string& region)
      : time(fmt::format("{:%Y%m%dT%H%M%SZ}", fmt::gmtime(std::time(nullptr)))) {
    const std::string secret = "AWS4" + credentials.secret_key;
    key_.assign(secret.begin(), secret.end());
    for (const std::string& step :
         std::array<std::string, 4>{time.substr(0, 8), region, "s3", "aws4_request"}) {
      key_ = hmac_of(key_, step);
      scope_ += concat(scope_.empty() ? "" : "/", step);
    }
    credential = concat(credentials.access_key, "/", scope_);
  }

  /// The headers are sorted.
  std::string sign(const Signable& request, std::string_view body_hash) const {
    std::string canonical = concat(request.method, "\n", http::encode_path(request.path), "\n",
                                   http::encode_query(request.query), "\n");
    for (const auto& [name, value] : request.headers) canonical += concat(name, ":", value, "\n");
    canonical += concat("\n", names_of(request.headers), "\n", body_hash);
    return as_hex(hmac_of(key_, concat(algorithm_name, "\n", time, "\n", scope_, "\n",
                                       as_hex(digest_of(EVP_sha256(), canonical)))));
  }

  std::string time;
  std::string credential;

 private:
  std::string scope_;
  Digest key_;
};

}  // namespace

http::Request signed_request(Signable request, const Credentials& credentials, const std::string& region) {
  if (!credentials.access_key.empty()) {
    const Signer signer(credentials, region);
    const auto body_hash = as_hex(digest_of(EVP_sha256(), request.body));
    request.headers.insert(
        request.headers.end(),
        {host_header(request), {"x-amz-date", signer.time}, {"x-amz-content-sha256", body_hash}});
    if (!credentials.session_token.empty()) {
      request.headers.emplace_back("x-amz-security-token", credentials.session_token);
    }
    std::ranges::sort(request.headers);
    request.headers.emplace_back("authorization", concat(algorithm_name, " Credential=", signer.credential,
                                                         ", SignedHeaders=", names_of(request.headers),
                                                         ", Signature=", signer.sign(request, body_hash)));
  }
  return {request.method, url_of(request), request.headers, request.body};
}

std::string signed_url(Signable request, const Credentials& credentials, const std::string& region,
                       std::chrono::seconds lifetime) {
  if (credentials.access_key.empty()) return url_of(request);
  const Signer signer(credentials, region);
  request.headers = {host_header(request)};
  request.query.insert(request.query.end(), {{"X-Amz-Algorithm", std::string(algorithm_name)},
                                             {"X-Amz-Credential", signer.credential},
                                             {"X-Amz-Date", signer.time},
                                             {"X-Amz-Expires", std::to_string(lifetime.count())},
                                             {"X-Amz-SignedHeaders", "host"}});
  if (!credentials.session_token.empty())
    request.query.emplace_back("X-Amz-Security-Token", credentials.session_token);
  return concat(url_of(request), "&X-Amz-Signature=", signer.sign(request, "UNSIGNED-PAYLOAD"));
}

std::string md5_header(std::string_view body) {
  const Digest digest = digest_of(EVP_md5(), body);
  std::array<unsigned char, 32> text{};
  const int size = EVP_EncodeBlock(text.data(), digest.data(), static_cast<int>(digest.size()));
  return {text.begin(), text.begin() + size};
}

}  // namespace iskra::detail::s3
