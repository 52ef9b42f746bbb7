#pragma once

#include <curl/curl.h>

#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "http/client.hpp"

namespace iskra::detail::http {

/// What one transfer at a time runs on. Open connections stay with it between transfers.
struct Handles {
  Handles();
  Handles(const Handles&) = delete;
  Handles& operator=(const Handles&) = delete;
  ~Handles();

  CURLM* multi = nullptr;
  CURL* easy = nullptr;
};

/// A client's idle handles. Thread-safe.
class HandlePool {
 public:
  explicit HandlePool(Options options) : options_(std::move(options)) {}

  const Options& options() const noexcept { return options_; }

  /// With nothing set but what the options say.
  std::unique_ptr<Handles> take();
  void give_back(std::unique_ptr<Handles> handles);

 private:
  const Options options_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Handles>> idle_;
};

[[noreturn]] void refuse_option(CURLcode code);

template <class Value>
requires std::is_scalar_v<Value>
void set_option(CURL* easy, CURLoption option, Value value) {
  if (const CURLcode code = curl_easy_setopt(easy, option, value); code != CURLE_OK) refuse_option(code);
}

}  // namespace iskra::detail::http
