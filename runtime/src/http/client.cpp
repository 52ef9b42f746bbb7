#include "http/client.hpp"

#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>

#include "config/values.hpp"
#include "http/handles.hpp"

namespace iskra::detail::http {
namespace {

using CurlList = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;
using CurlUrl = std::unique_ptr<CURLU, decltype(&curl_url_cleanup)>;

void add_line(CurlList& list, const std::string& line) {
  curl_slist* const longer = curl_slist_append(list.get(), line.c_str());
  if (longer == nullptr) throw std::bad_alloc();
  if (!list) list.reset(longer);
}

std::string url_part(const CurlUrl& url, CURLUPart part, unsigned flags = 0) {
  char* text = nullptr;
  if (curl_url_get(url.get(), part, &text, flags) != CURLUE_OK) return {};
  const std::unique_ptr<char, decltype(&curl_free)> owner(text, curl_free);
  return text;
}

ErrorKind kind_of_failure(CURLcode code) {
  switch (code) {
    case CURLE_OPERATION_TIMEDOUT:
      return ErrorKind::timeout;
    case CURLE_PEER_FAILED_VERIFICATION:
      return ErrorKind::refused;
    case CURLE_URL_MALFORMAT:
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_SSL_CERTPROBLEM:
    case CURLE_SSL_CACERT_BADFILE:
    case CURLE_BAD_FUNCTION_ARGUMENT:
      return ErrorKind::invalid_argument;
    default:
      return ErrorKind::unreachable;
  }
}

/// libcurl runs only inside `wait_until`, on the caller's thread, so what nobody reads stays in the socket.
class CurlExchange final : public Exchange {
 public:
  CurlExchange(std::shared_ptr<HandlePool> pool, const Request& request, bool streams_body)
      : pool_(std::move(pool)),
        origin_(origin_of(request.url)),
        idle_timeout_(request.idle_timeout.value_or(pool_->options().idle_timeout)),
        stop_(request.stop),
        body_(request.body),
        unsent_(request.body),
        expects_more_body_(streams_body),
        handles_(pool_->take()) {
    set_url(request.url);
    set_method(request.method, streams_body);
    set_headers(request);
    set_callbacks();
    if (curl_multi_add_handle(handles_->multi, handles_->easy) != CURLM_OK) throw std::bad_alloc();
  }
  CurlExchange(const CurlExchange&) = delete;
  CurlExchange& operator=(const CurlExchange&) = delete;
  ~CurlExchange() override { pool_->give_back(std::move(handles_)); }

  bool write(std::string_view bytes) override {
    unsent_ = bytes;
    resume_sending();
    wait_until([this] { return unsent_.empty() || has_head_; });
    unsent_ = {};
    if (!has_head_) check_result();
    return !has_head_;
  }

  const Response& head() override {
    if (std::exchange(expects_more_body_, false)) resume_sending();
    wait_until([this] { return has_head_; });
    if (!has_head_) check_result();
    return response_;
  }

  std::size_t read(std::span<char> into) override {
    if (unread().empty() && !receive_more()) return 0;
    const auto count = unread().copy(into.data(), into.size());
    consumed_ += count;
    return count;
  }

  std::optional<std::string> read_line() override {
    std::size_t end = unread().find('\n');
    while (end == std::string_view::npos) {
      const auto searched = unread().size();
      check_length(searched);
      if (!receive_more()) break;
      end = unread().find('\n', searched);
    }
    if (unread().empty()) return std::nullopt;
    std::string line(unread().substr(0, end));
    consumed_ = std::min(received_.size(), consumed_ + line.size() + 1);
    return line;
  }

  Response finish() override {
    do {
      check_length(unread().size());
    } while (receive_more());
    Response whole = response_;
    whole.body = std::exchange(received_, {});
    return whole;
  }

 private:
  template <class Value>
  requires std::is_scalar_v<Value>
  void set(CURLoption option, Value value) { set_option(handles_->easy, option, value); }

  void set_url(const std::string& text) {
    const std::string& name = pool_->options().tls_server_name;
    if (name.empty() || !text.starts_with("https:")) return set(CURLOPT_URL, text.c_str());
    const CurlUrl url(curl_url(), curl_url_cleanup);
    if (curl_url_set(url.get(), CURLUPART_URL, text.c_str(), CURLU_PATH_AS_IS) != CURLUE_OK) {
      throw Error(ErrorKind::invalid_argument, concat(origin_, " is no valid address"));
    }
    add_line(route_, concat("::", url_part(url, CURLUPART_HOST), ":",
                            url_part(url, CURLUPART_PORT, CURLU_DEFAULT_PORT)));
    if (curl_url_set(url.get(), CURLUPART_HOST, name.c_str(), 0) != CURLUE_OK) {
      throw Error(ErrorKind::invalid_argument, concat(quote(name), " is no valid server name"));
    }
    set(CURLOPT_CONNECT_TO, route_.get());
    set(CURLOPT_URL, url_part(url, CURLUPART_URL).c_str());
  }

  void set_method(const std::string& method, bool streams_body) {
    if (method == "HEAD") return set(CURLOPT_NOBODY, 1L);
    set(CURLOPT_CUSTOMREQUEST, method.c_str());
    if (!streams_body && body_.empty() && (method == "GET" || method == "DELETE")) return;
    set(CURLOPT_UPLOAD, 1L);
    set(CURLOPT_INFILESIZE_LARGE, streams_body ? curl_off_t{-1} : static_cast<curl_off_t>(body_.size()));
    // A kept connection may turn out dead, and a streamed body cannot be sent again.
    if (streams_body) set(CURLOPT_FRESH_CONNECT, 1L);
  }

  void set_headers(const Request& request) {
    for (const auto& [name, value] : request.headers) {
      const std::string line = concat(name, value.empty() ? ";" : ": ", value);
      if (line.find_first_of(std::string_view("\r\n\0", 3)) != std::string::npos) {
        throw Error(ErrorKind::invalid_argument,
                    concat("the header ", quote(name), " for ", origin_, " holds a line break or a NUL"));
      }
      add_line(headers_, line);
    }
    add_line(headers_, "Expect:");
    set(CURLOPT_HTTPHEADER, headers_.get());
  }

  void set_callbacks() {
    set(CURLOPT_ERRORBUFFER, failure_.data());
    for (const auto option :
         {CURLOPT_HEADERDATA, CURLOPT_WRITEDATA, CURLOPT_READDATA, CURLOPT_SEEKDATA, CURLOPT_PREREQDATA}) {
      set(option, static_cast<void*>(this));
    }
    set(CURLOPT_HEADERFUNCTION, &on_header);
    set(CURLOPT_WRITEFUNCTION, &on_body);
    set(CURLOPT_READFUNCTION, &on_room);
    set(CURLOPT_SEEKFUNCTION, &on_rewind);
    set(CURLOPT_PREREQFUNCTION, &on_sending);
  }

  static CurlExchange& progressing(void* self) noexcept {
    auto& exchange = *static_cast<CurlExchange*>(self);
    exchange.has_progressed_ = true;
    return exchange;
  }

  static std::size_t on_header(char* data, std::size_t, std::size_t size, void* self) noexcept {
    progressing(self).take_header(trim({data, size}));
    return size;
  }

  static std::size_t on_body(char* data, std::size_t, std::size_t size, void* self) noexcept {
    progressing(self).received_.append(data, size);
    return size;
  }

  static std::size_t on_room(char* room, std::size_t, std::size_t size, void* self) noexcept {
    CurlExchange& exchange = progressing(self);
    exchange.is_paused_ = exchange.unsent_.empty() && exchange.expects_more_body_;
    if (exchange.is_paused_) return CURL_READFUNC_PAUSE;
    const auto count = exchange.unsent_.copy(room, size);
    exchange.unsent_.remove_prefix(count);
    return count;
  }

  static int on_rewind(void* self, curl_off_t offset, int origin) noexcept {
    CurlExchange& exchange = progressing(self);
    if (offset != 0 || origin != SEEK_SET || exchange.expects_more_body_) return CURL_SEEKFUNC_CANTSEEK;
    exchange.unsent_ = exchange.body_;
    return CURL_SEEKFUNC_OK;
  }

  /// libcurl sends a request again by itself if a kept connection closes without an answer.
  static int on_sending(void* self, char*, char*, int, int) noexcept {
    CurlExchange& exchange = progressing(self);
    exchange.response_.was_resent = std::exchange(exchange.was_sent_, true);
    return CURL_PREREQFUNC_OK;
  }

  void take_header(std::string_view line) {
    if (has_head_) return;
    if (line.empty()) {
      long status = 0;
      curl_easy_getinfo(handles_->easy, CURLINFO_RESPONSE_CODE, &status);
      response_.status = static_cast<int>(status);
      has_head_ = status >= 200;
    } else if (const auto colon = line.find(':');
               colon != std::string_view::npos && response_.headers.size() < max_headers) {
      response_.headers.emplace_back(lower_case(line.substr(0, colon)), trim(line.substr(colon + 1)));
    }
  }

  void resume_sending() {
    if (std::exchange(is_paused_, false) && !result_) curl_easy_pause(handles_->easy, CURLPAUSE_CONT);
  }

  /// Also returns once the transfer has ended, well or not.
  void wait_until(const std::function<bool()>& is_enough) {
    using Clock = std::chrono::steady_clock;
    CURLM* const multi = handles_->multi;
    const std::stop_callback wake(stop_, [multi] { curl_multi_wakeup(multi); });
    auto last_progress = Clock::now();
    while (!result_ && !is_enough()) {
      if (stop_.stop_requested()) {
        throw Error(ErrorKind::cancelled, concat("the request to ", origin_, " was cancelled"));
      }
      int count = 0;
      if (const CURLMcode code = curl_multi_perform(multi, &count); code != CURLM_OK) {
        throw Error(ErrorKind::io, concat("libcurl failed on ", origin_, ": ", curl_multi_strerror(code)));
      }
      if (const CURLMsg* ended = curl_multi_info_read(multi, &count)) result_ = ended->data.result;
      if (result_ || is_enough()) return;
      if (std::exchange(has_progressed_, false)) last_progress = Clock::now();
      const Duration left = idle_timeout_ - (Clock::now() - last_progress);
      if (left <= Duration{}) {
        throw Error(ErrorKind::timeout, concat(origin_, " has been silent for ", idle_timeout_));
      }
      const auto pause = std::min<Duration>(left, std::chrono::seconds(1)) / std::chrono::milliseconds(1);
      curl_multi_poll(multi, nullptr, 0, static_cast<int>(pause) + 1, nullptr);
    }
  }

  void check_result() const {
    if (!result_ || (*result_ == CURLE_OK && has_head_)) return;
    const CURLcode code = *result_ == CURLE_OK ? CURLE_GOT_NOTHING : *result_;
    const char* const cause = failure_[0] != '\0' ? failure_.data() : curl_easy_strerror(code);
    throw Error(kind_of_failure(code),
                concat(has_head_ ? "the answer broke off from " : "no answer from ", origin_, ": ", cause));
  }

  void check_length(std::size_t bytes) const {
    const auto most = pool_->options().max_body_bytes;
    if (bytes > most) throw Error(ErrorKind::limit, concat(origin_, " answers with over ", most, " bytes"));
  }

  std::string_view unread() const { return std::string_view(received_).substr(consumed_); }

  /// False at the end of the body.
  bool receive_more() {
    received_.erase(0, std::exchange(consumed_, 0));
    const auto before = received_.size();
    head();
    wait_until([&] { return received_.size() > before; });
    if (received_.size() > before) return true;
    check_result();
    return false;
  }

  static constexpr std::size_t max_headers = 256;

  std::shared_ptr<HandlePool> pool_;
  std::string origin_;
  Duration idle_timeout_;
  std::stop_token stop_;
  std::string_view body_;
  std::string_view unsent_;
  bool expects_more_body_;
  bool is_paused_ = false;
  bool was_sent_ = false;
  bool has_progressed_ = false;
  bool has_head_ = false;
  Response response_;
  std::string received_;
  std::size_t consumed_ = 0;
  std::optional<CURLcode> result_;
  std::array<char, CURL_ERROR_SIZE> failure_{};
  CurlList headers_{nullptr, curl_slist_free_all};
  CurlList route_{nullptr, curl_slist_free_all};
  std::unique_ptr<Handles> handles_;
};

}  // namespace

std::string_view Response::header(std::string_view name) const {
  const auto found = std::ranges::find(headers, name, &Fields::value_type::first);
  return found == headers.end() ? std::string_view() : found->second;
}

Client::Client(Options options) : pool_(std::make_shared<HandlePool>(std::move(options))) {}

Response Client::send(const Request& request) const { return open(request)->finish(); }

Response Client::send(const Request& request, const RetryPolicy& policy) const {
  return retry(
      policy, [&] { return send(request); }, is_transient, request.stop);
}

std::unique_ptr<Exchange> Client::open(const Request& request) const {
  return std::make_unique<CurlExchange>(pool_, request, false);
}

std::unique_ptr<Exchange> Client::upload(const Request& request) const {
  return std::make_unique<CurlExchange>(pool_, request, true);
}

}  // namespace iskra::detail::http
