#include "plain_channel.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <cstdio>
#include <deque>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <system_error>
#include <thread>
#include <unordered_map>
#include <utility>

namespace bench {
namespace {

constexpr std::int32_t no_key = -1;

class Totals {
 public:
  void add(std::int32_t key, const std::string& message) {
    (key == no_key ? total_ : by_key_[key]) += std::ssize(message);
  }

  std::int64_t take() {
    for (auto& entry : by_key_) total_ += std::exchange(entry.second, 0);
    return std::exchange(total_, 0);
  }

 private:
  std::int64_t total_ = 0;
  std::unordered_map<std::int32_t, std::int64_t> by_key_;
};

class Queue final : public PlainChannel {
 public:
  ~Queue() override { push({.is_last = true}); }

  void send(std::string message) override { push({std::move(message)}); }
  void send_to(std::int32_t key, std::string message) override { push({std::move(message), key}); }

  std::int64_t ask(std::string message) override {
    push({.text = std::move(message), .is_ask = true});
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return reply_.has_value(); });
    return *std::exchange(reply_, std::nullopt);
  }

 private:
  static constexpr std::size_t most_bytes = 1 << 20;
  static constexpr std::size_t overhead = 64;

  struct Item {
    std::string text;
    std::int32_t key = no_key;
    bool is_ask = false;
    bool is_last = false;
  };

  void push(Item item) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return bytes_ < most_bytes; });
    bytes_ += item.text.size() + overhead;
    items_.push_back(std::move(item));
    changed_.notify_all();
  }

  void serve() {
    for (Totals totals;;) {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [this] { return !items_.empty(); });
      const Item item = std::move(items_.front());
      items_.pop_front();
      if (item.is_last) return;
      bytes_ -= item.text.size() + overhead;
      totals.add(item.key, item.text);
      if (item.is_ask) reply_ = totals.take();
      changed_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Item> items_;
  std::size_t bytes_ = 0;
  std::optional<std::int64_t> reply_;
  std::jthread thread_{[this] { serve(); }};
};

int checked(int result) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), "the plain socket failed");
  return result;
}

/// The two ends of a new connection.
std::pair<int, int> connect_on_loopback() {
  sockaddr_in place{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* address = reinterpret_cast<sockaddr*>(&place);
  socklen_t size = sizeof place;
  const int listener = checked(socket(AF_INET, SOCK_STREAM, 0));
  checked(bind(listener, address, size));
  checked(listen(listener, 1));
  checked(getsockname(listener, address, &size));
  const int near = checked(socket(AF_INET, SOCK_STREAM, 0));
  checked(connect(near, address, size));
  const int far = checked(accept(listener, nullptr, nullptr));
  close(listener);
  const int on = 1;
  for (const int end : {near, far}) checked(setsockopt(end, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on));
  return {near, far};
}

/// An end that writes through a buffer if it dialled, and else reads through one.
class ClearEnd {
 public:
  ClearEnd(int descriptor, bool dialled) : file_(fdopen(descriptor, dialled ? "w" : "r"), &std::fclose) {}

  void write(const void* bytes, std::size_t size) { std::fwrite(bytes, 1, size, file_.get()); }
  bool read(void* bytes, std::size_t size) { return std::fread(bytes, 1, size, file_.get()) == size; }
  void reply(std::int64_t total) {
    checked(static_cast<int>(::write(fileno(file_.get()), &total, sizeof total)));
  }

  std::int64_t await_reply() {
    std::fflush(file_.get());
    std::int64_t total = 0;
    checked(static_cast<int>(recv(fileno(file_.get()), &total, sizeof total, MSG_WAITALL)));
    return total;
  }

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
};

class TlsEnd {
 public:
  TlsEnd(int descriptor, bool dialled) : stream_(BIO_new(BIO_f_buffer()), &BIO_free_all) {
    static constexpr std::string_view key = "thirty-two bytes of a shared key";
    SSL_CTX* context = SSL_CTX_new(TLS_method());
    SSL_CTX_set_ciphersuites(context, "TLS_AES_128_GCM_SHA256");
    SSL_CTX_set_num_tickets(context, 0);
    SSL_CTX_set_psk_client_callback(
        context, [](SSL*, const char*, char* identity, unsigned, unsigned char* out, unsigned) {
          std::ranges::copy("bench", identity);
          return static_cast<unsigned>(std::ranges::copy(key, out).out - out);
        });
    SSL_CTX_set_psk_server_callback(context, [](SSL*, const char*, unsigned char* out, unsigned) {
      return static_cast<unsigned>(std::ranges::copy(key, out).out - out);
    });
    BIO_set_buffer_size(stream_.get(), SSL3_RT_MAX_PLAIN_LENGTH);
    BIO_push(stream_.get(),
             BIO_push(BIO_new_ssl(context, dialled ? 1 : 0), BIO_new_socket(descriptor, BIO_CLOSE)));
    SSL_CTX_free(context);
  }

  void write(const void* bytes, std::size_t size) {
    if (size > 0) checked(BIO_write(stream_.get(), bytes, static_cast<int>(size)));
  }

  bool read(void* bytes, std::size_t size) {
    return size == 0 || BIO_read(stream_.get(), bytes, static_cast<int>(size)) == static_cast<int>(size);
  }

  void reply(std::int64_t total) {
    write(&total, sizeof total);
    BIO_flush(stream_.get());
  }

  std::int64_t await_reply() {
    BIO_flush(stream_.get());
    std::int64_t total = 0;
    if (!read(&total, sizeof total)) throw std::runtime_error("the plain TLS socket failed");
    return total;
  }

 private:
  std::unique_ptr<BIO, void (*)(BIO*)> stream_;
};

template <class End>
class Socket final : public PlainChannel {
 public:
  explicit Socket(std::pair<int, int> ends = connect_on_loopback())
      : thread_([far = ends.second] { serve(End(far, false)); }), near_(ends.first, true) {}

  void send(std::string message) override { put({message.size(), no_key, 0}, message); }
  void send_to(std::int32_t key, std::string message) override { put({message.size(), key, 0}, message); }

  std::int64_t ask(std::string message) override {
    put({message.size(), no_key, 1}, message);
    return near_.await_reply();
  }

 private:
  struct Header {
    std::uint64_t size;
    std::int32_t key;
    std::uint32_t is_ask;
  };

  void put(Header header, const std::string& message) {
    near_.write(&header, sizeof header);
    near_.write(message.data(), message.size());
  }

  static void serve(End far) {
    Totals totals;
    for (Header header{}; far.read(&header, sizeof header);) {
      std::string message(header.size, '\0');
      if (!far.read(message.data(), message.size())) return;
      totals.add(header.key, message);
      if (header.is_ask != 0) far.reply(totals.take());
    }
  }

  std::jthread thread_;
  End near_;  // Closing it ends the thread.
};

}  // namespace

std::unique_ptr<PlainChannel> plain_queue() { return std::make_unique<Queue>(); }
std::unique_ptr<PlainChannel> plain_socket() { return std::make_unique<Socket<ClearEnd>>(); }
std::unique_ptr<PlainChannel> plain_tls_socket() { return std::make_unique<Socket<TlsEnd>>(); }

}  // namespace bench
