#pragma once

#include <iskra/base/unique_function.hpp>
#include <iskra/rpc/any_message.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace iskra {

/// An encoded copy of a message, for a trace. Of a local-only message it keeps the type alone.
struct SavedMessage {
  const detail::MessageType* type = nullptr;
  Bytes encoded;

  template <class M>
  bool is() const noexcept {
    return *type->info == typeid(M);
  }

  /// Nothing if it has another type.
  template <Encodable M>
  std::optional<M> as() const {
    return is<M>() && type->codec ? std::optional(decode<M>(encoded)) : std::nullopt;
  }

  const std::string& type_name() const { return detail::name_of(*type); }

  /// As `TappedMessage::text`.
  std::string text() const;
};

/// A message that is about to be handled. It and its views are valid during the call that gives it.
struct TappedMessage {
  enum class Kind : std::uint8_t {
    send,
    ask,
    reply,
    report,  ///< From `RpcEnv::report`: it is delivered whatever the verdict.
  };

  struct Party {
    std::string_view node;
    std::string_view name;  ///< An endpoint's or an RpcSender's, or "caller" for any other thread.
  };

  Kind kind;
  Party sender;
  Party receiver;
  const detail::MessageType* type;
  const void* content;

  /// The content, or null if it has another type.
  template <class M>
  const M* as() const noexcept {
    return *type->info == typeid(M) ? static_cast<const M*>(content) : nullptr;
  }

  /// Without namespaces: "LaunchTask".
  const std::string& type_name() const { return detail::name_of(*type); }

  /// The type and the content on one line; a local-only message shows its type alone.
  std::string text() const;

  /// `node/sender -> node/receiver text`, with `?>` for an ask and `=>` for a reply.
  std::string line() const;

  SavedMessage save() const;
};

/// Watches and steers the messages of the environments whose settings name it, local ones too. It is called
/// on the environments' loops, so outside a simulation it must be thread-safe. It must not throw.
class MessageTap {
 public:
  enum class Verdict : std::uint8_t { deliver, hold, drop };

  virtual ~MessageTap() = default;

  /// The asker of a dropped ask or reply times out.
  virtual Verdict see(const TappedMessage& message) = 0;

  /// Follows the verdict `hold`. Calling `release` delivers the message, unseen this time; destroying it
  /// drops the message. Later messages overtake a held one, unless they are held too.
  virtual void hold(UniqueFunction<void()> /*release*/) {}
};

}  // namespace iskra
