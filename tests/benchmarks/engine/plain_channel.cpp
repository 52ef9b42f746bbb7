#include "plain_channel.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <condition_variable>
#include <cstdio>
#include <deque>
#include <mutex>
#include <optional>
#include <system_error>
#include <thread>
#include <utility>

namespace bench {
namespace {

class Queue final : public PlainChannel {
 public:
  ~Queue() override { push({.is_last = true}); }

  void send(std::string message) override { push({std::move(message)}); }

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
    for (std::int64_t total = 0;;) {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [this] { return !items_.empty(); });
      const Item item = std::move(items_.front());
      items_.pop_front();
      if (item.is_last) return;
      bytes_ -= item.text.size() + overhead;
      total += std::ssize(item.text);
      if (item.is_ask) reply_ = std::exchange(total, 0);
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

class Socket final : public PlainChannel {
 public:
  Socket() {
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
    out_ = fdopen(near, "w");
    thread_ = std::jthread([far] { serve(far); });
  }

  ~Socket() override { std::fclose(out_); }

  void send(std::string message) override { put({message.size(), false}, message); }

  std::int64_t ask(std::string message) override {
    put({message.size(), true}, message);
    std::fflush(out_);
    std::int64_t total = 0;
    checked(static_cast<int>(recv(fileno(out_), &total, sizeof total, MSG_WAITALL)));
    return total;
  }

 private:
  struct Header {
    std::uint64_t size;
    std::uint64_t is_ask;
  };

  void put(Header header, const std::string& message) {
    std::fwrite(&header, sizeof header, 1, out_);
    std::fwrite(message.data(), 1, message.size(), out_);
  }

  static void serve(int descriptor) {
    std::FILE* in = fdopen(descriptor, "r");
    std::int64_t total = 0;
    for (Header header{}; std::fread(&header, sizeof header, 1, in) == 1;) {
      std::string message(header.size, '\0');
      total += static_cast<std::int64_t>(std::fread(message.data(), 1, message.size(), in));
      if (header.is_ask == 0) continue;
      checked(static_cast<int>(write(descriptor, &total, sizeof total)));
      total = 0;
    }
    std::fclose(in);
  }

  std::FILE* out_ = nullptr;
  std::jthread thread_;
};

}  // namespace

std::unique_ptr<PlainChannel> plain_queue() { return std::make_unique<Queue>(); }
std::unique_ptr<PlainChannel> plain_socket() { return std::make_unique<Socket>(); }

}  // namespace bench
