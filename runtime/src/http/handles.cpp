#include "http/handles.hpp"

#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>

#include <new>

namespace iskra::detail::http {
namespace {

constexpr std::size_t max_idle_handles = 32;
constexpr long connections_per_handle = 8;
constexpr long transfer_buffer_bytes = 128 << 10;

void set_pem(CURL* easy, CURLoption option, std::string pem) {
  if (pem.empty()) return;
  curl_blob blob{pem.data(), pem.size(), CURL_BLOB_COPY};
  set_option(easy, option, &blob);
}

void apply_options(CURL* easy, const Options& options) {
  set_option(easy, CURLOPT_PROTOCOLS_STR, "http,https");
  set_option(easy, CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
  set_option(easy, CURLOPT_USERAGENT, "iskra/" ISKRA_VERSION);
  set_option(easy, CURLOPT_NOSIGNAL, 1L);
  set_option(easy, CURLOPT_PATH_AS_IS, 1L);
  set_option(easy, CURLOPT_TCP_KEEPALIVE, 1L);
  set_option(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  set_option(easy, CURLOPT_BUFFERSIZE, transfer_buffer_bytes);
  set_option(easy, CURLOPT_UPLOAD_BUFFERSIZE, transfer_buffer_bytes);
  set_option(easy, CURLOPT_CONNECTTIMEOUT_MS,
             static_cast<long>(options.connect_timeout / std::chrono::milliseconds(1)));
  if (!options.proxy.empty()) set_option(easy, CURLOPT_PROXY, options.proxy.c_str());

  set_option(easy, CURLOPT_SSL_VERIFYPEER, options.verifies_server ? 1L : 0L);
  set_option(easy, CURLOPT_SSL_VERIFYHOST, options.verifies_server ? 2L : 0L);
  if (!options.ca_pem.empty()) set_option(easy, CURLOPT_CAPATH, static_cast<const char*>(nullptr));
  set_pem(easy, CURLOPT_CAINFO_BLOB, options.ca_pem);
  set_pem(easy, CURLOPT_SSLCERT_BLOB, options.client_certificate_pem);
  set_pem(easy, CURLOPT_SSLKEY_BLOB, options.client_key_pem);
}

}  // namespace

void refuse_option(CURLcode code) {
  throw Error(ErrorKind::invalid_argument, concat("libcurl refuses an option: ", curl_easy_strerror(code)));
}

Handles::Handles() {
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  if (started != CURLE_OK) {
    throw Error(ErrorKind::io, concat("libcurl cannot start: ", curl_easy_strerror(started)));
  }
  multi = curl_multi_init();
  easy = multi == nullptr ? nullptr : curl_easy_init();
  if (easy == nullptr) {
    curl_multi_cleanup(multi);
    throw std::bad_alloc();
  }
  curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS, connections_per_handle);
}

Handles::~Handles() {
  curl_multi_remove_handle(multi, easy);
  curl_easy_cleanup(easy);
  curl_multi_cleanup(multi);
}

std::unique_ptr<Handles> HandlePool::take() {
  std::unique_ptr<Handles> handles;
  if (const std::lock_guard lock(mutex_); !idle_.empty()) {
    handles = std::move(idle_.back());
    idle_.pop_back();
  }
  if (!handles) handles = std::make_unique<Handles>();
  apply_options(handles->easy, options_);
  return handles;
}

void HandlePool::give_back(std::unique_ptr<Handles> handles) {
  curl_multi_remove_handle(handles->multi, handles->easy);
  curl_easy_reset(handles->easy);
  const std::lock_guard lock(mutex_);
  if (idle_.size() < max_idle_handles) idle_.push_back(std::move(handles));
}

}  // namespace iskra::detail::http
