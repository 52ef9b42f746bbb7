#pragma once

#include <iskra/actors/this_thread.hpp>
#include <iskra/codec/codec.hpp>
#include <iskra/rpc/service.hpp>
#include <iskra/rpc/transport.hpp>

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

namespace iskra::test {

/// The wire format, written from docs/rpc.md.
namespace wire {

enum Kind : std::uint8_t { hello = 1, messages, reply, failure, credit, claim, goodbye };

template <class... Parts>
std::string encoded(const Parts&... parts) {
  std::string bytes;
  (append_encoded(bytes, parts), ...);
  return bytes;
}

inline std::string frame(std::uint8_t kind, const std::string& body) {
  return encoded(static_cast<std::uint32_t>(body.size()), kind) + body;
}

inline constexpr std::uint64_t peer_id = 77;

inline std::string hello_frame(const std::string& build_id, std::uint32_t version = 1,
                               const std::optional<std::vector<MessageDeclaration>>& service = std::nullopt) {
  const std::uint64_t instance = 1;
  const std::uint64_t credit_bytes = 1024;
  return frame(hello, encoded(version, peer_id, std::string("raw"), std::optional<RpcAddress>(), instance,
                              credit_bytes, build_id, service));
}

struct CheckExistence {
  static constexpr std::string_view type_name = "iskra.CheckExistence";
  static constexpr int type_version = 1;
  std::string name;
  std::vector<std::uint64_t> types;
};

inline std::string lookup_frame(const std::string& name, const std::vector<std::uint64_t>& types,
                                std::uint64_t ask) {
  const std::uint64_t nobody = 0;
  return frame(messages, encoded(nobody, nobody, fingerprint<CheckExistence>(), ask, false, std::string(),
                                 std::string(), encoded(CheckExistence{name, types})));
}

/// One message, of a type that declares its name. `payload` need not be an M.
template <class M, class Ref>
std::string message_frame(const Ref& receiver, const std::string& payload, std::uint64_t ask = 0) {
  return frame(messages, encoded(std::uint64_t{5}, receiver.target().id.key, fingerprint<M>(), ask, true,
                                 std::string("sender"), std::string(receiver.name()), payload));
}

}  // namespace wire

/// Has the key, but writes whatever bytes it is told to.
class RawPeer {
 public:
  RawPeer(Node& node, std::unique_ptr<Transport> transport, const RpcAddress& address, const std::string& key)
      : loop_(node.control_loop()), transport_(std::move(transport)) {
    connection_ = on_loop([&] { return transport_->connect(address, Lane::control, {.key = key}); }).get();
    on_loop([&] { connection_->watch([] {}, [] {}); });
  }

  RawPeer(const RawPeer&) = delete;
  RawPeer& operator=(const RawPeer&) = delete;

  ~RawPeer() {
    close();
    transport_->stop().wait_quietly();
  }

  void close() {
    on_loop([&] { connection_.reset(); });
  }

  /// Stops early if the other end has closed.
  void write(std::string_view bytes) {
    while (!bytes.empty() && !is_closed()) {
      const std::size_t size = on_loop([&]() -> std::size_t {
        try {
          return connection_->write(bytes);
        } catch (const Error&) {
          return bytes.size();
        }
      });
      bytes.remove_prefix(size);
      if (size == 0) this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }

  /// Reads what there is into `received`.
  bool is_closed() {
    return on_loop([&] {
      try {
        std::array<char, 4096> buffer{};
        while (const std::size_t size = connection_->read(buffer.data(), buffer.size()))
          received.append(buffer.data(), size);
        return false;
      } catch (const Error&) {
        return true;
      }
    });
  }

  std::string received;

 private:
  template <class F>
  std::invoke_result_t<F&> on_loop(F function) {
    Promise<std::invoke_result_t<F&>> promise;
    auto result = promise.future();
    loop_.post([&function, promise = std::move(promise)]() mutable { promise.set_from(function); });
    return result.get();
  }

  Loop& loop_;
  std::unique_ptr<Transport> transport_;
  std::unique_ptr<Connection> connection_;
};

}  // namespace iskra::test
