#pragma once

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "deploy/kubernetes/api.hpp"
#include "deploy/process.hpp"

namespace iskra::test {

/// An API server that gives its answers in turn, for what a real one does only on a bad day.
class ScriptedServer {
 public:
  struct Answer {
    int status = 200;
    std::string body = "{}";
    std::string headers = {};
    bool is_cut_short = false;
  };

  /// After the last answer, it answers 503.
  explicit ScriptedServer(std::vector<Answer> answers)
      : answers_(std::move(answers)), listener_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    auto* any = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof address;
    if (bind(listener_.number(), any, size) != 0 || listen(listener_.number(), 8) != 0 ||
        getsockname(listener_.number(), any, &size) != 0) {
      detail::throw_system_error("cannot listen");
    }
    port_ = ntohs(address.sin_port);
    thread_ = std::jthread([this] {
      while (const detail::Descriptor peer{accept4(listener_.number(), nullptr, nullptr, SOCK_CLOEXEC)})
        serve(peer);
    });
  }

  ~ScriptedServer() { shutdown(listener_.number(), SHUT_RDWR); }

  detail::kubernetes::Api api(detail::kubernetes::Connection connection = {}) const {
    connection.server = "http://127.0.0.1:" + std::to_string(port_);
    connection.namespace_name = "jobs";
    return {connection, {.attempts = 3, .first_pause = std::chrono::milliseconds(1)}};
  }

  /// Each with its headers and its body.
  std::vector<std::string> requests() const {
    const std::lock_guard lock(mutex_);
    return requests_;
  }

 private:
  void serve(const detail::Descriptor& peer) {
    std::string request;
    for (char byte = 0; !is_whole(request); request += byte) {
      if (read(peer.number(), &byte, 1) != 1) return;
    }
    const std::lock_guard lock(mutex_);
    const Answer answer = requests_.size() < answers_.size() ? answers_[requests_.size()] : Answer{503};
    requests_.push_back(request);
    const std::string text =
        "HTTP/1.1 " + std::to_string(answer.status) + " \r\nConnection: close\r\n" + answer.headers +
        "Content-Length: " + std::to_string(answer.body.size() + (answer.is_cut_short ? 1 : 0)) + "\r\n\r\n" +
        answer.body;
    send(peer.number(), text.data(), text.size(), MSG_NOSIGNAL);
  }

  static bool is_whole(const std::string& request) {
    const std::size_t head = request.find("\r\n\r\n");
    const std::size_t length = request.find("Content-Length: ");
    return head != request.npos &&
           (length > head || request.size() == head + 4 + std::stoul(request.substr(length + 16)));
  }

  const std::vector<Answer> answers_;
  const detail::Descriptor listener_;
  int port_ = 0;
  mutable std::mutex mutex_;
  std::vector<std::string> requests_;
  std::jthread thread_;
};

}  // namespace iskra::test
