#pragma once

#include <iskra/base/bytes.hpp>
#include <iskra/codec/codec.hpp>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <new>
#include <string>
#include <type_traits>
#include <typeinfo>
#include <utility>

namespace iskra {

/// A message that declares `static constexpr bool local_only = true;` need not be encodable. Sending it to
/// another environment is an error.
template <class M>
concept LocalOnly = M::local_only;

namespace detail {

class AnyMessage;

/// How one type crosses the wire.
struct MessageCodec {
  std::size_t (*size)(const void* message);
  void (*encode)(char* out, const void* message);
  AnyMessage (*decode)(const Bytes& bytes);
  std::string (*text)(const void* message);
  std::uint64_t (*structure)();  ///< Its fingerprint, by which a reply is checked.
  std::uint64_t (*wire_id)();    ///< By which a message finds its handler.
};

/// What the compiled core knows of a message's or a reply's type. Its address identifies the type.
struct MessageType {
  const std::type_info* info;
  const MessageCodec* codec;                        ///< Null if local only.
  std::size_t (*heap_size)(const void* message);    ///< Null if there is nothing to count.
  void (*relocate)(void* from, void* to) noexcept;  ///< Ends `from`. Null if copying the bytes will do.
  bool is_inline;
};

/// The type's name without its namespaces.
const std::string& name_of(const MessageType& type);

/// Types of one structure are told apart by their declared names, or else by the compiler's.
std::uint64_t undeclared_wire_id(std::uint64_t fingerprint, const std::type_info& info);

template <class M>
struct MessageTypeOf;

/// Owns a message of any type, or none. Small ones need no allocation.
class AnyMessage {
 public:
  static constexpr std::size_t inline_bytes = 40;

  AnyMessage() noexcept = default;
  AnyMessage(AnyMessage&& other) noexcept { take(other); }
  ~AnyMessage() { reset(); }

  AnyMessage& operator=(AnyMessage&& other) noexcept {
    if (this != &other) {
      reset();
      take(other);
    }
    return *this;
  }

  template <class M>
  static AnyMessage of(M message) {
    AnyMessage any;
    if constexpr (MessageTypeOf<M>::is_inline) {
      ::new (any.storage_) M(std::move(message));
    } else {
      ::new (any.storage_) void*(new M(std::move(message)));
    }
    any.type_ = &MessageTypeOf<M>::value;
    return any;
  }

  explicit operator bool() const noexcept { return type_ != nullptr; }
  const MessageType& type() const noexcept { return *type_; }

  void* get() const noexcept {
    return type_->is_inline ? storage_ : *std::launder(reinterpret_cast<void**>(storage_));
  }

  /// The caller has checked the type.
  template <class M>
  M& as() const noexcept {
    return *std::launder(static_cast<M*>(get()));
  }

  void reset() noexcept {
    const MessageType* type = std::exchange(type_, nullptr);
    if (type && type->relocate) type->relocate(storage_, nullptr);
  }

 private:
  void take(AnyMessage& other) noexcept {
    type_ = std::exchange(other.type_, nullptr);
    if (type_ && type_->relocate) {
      type_->relocate(other.storage_, storage_);
    } else {
      std::memcpy(storage_, other.storage_, inline_bytes);
    }
  }

  const MessageType* type_ = nullptr;
  alignas(void*) mutable unsigned char storage_[inline_bytes] = {};
};

template <class M>
struct MessageCodecOf {
  static const M& cast(const void* message) { return *static_cast<const M*>(message); }
  static std::size_t size(const void* message) { return encoded_size(cast(message)); }
  static void encode(char* out, const void* message) { encode_to(out, cast(message)); }
  static AnyMessage decode(const Bytes& bytes) { return AnyMessage::of(iskra::decode<M>(bytes)); }
  static std::string text(const void* message) { return to_text(cast(message)); }
  static std::size_t heap_size(const void* message) { return sizeof(M) + heap_bytes(cast(message)); }

  static std::uint64_t structure() { return std::integral_constant<std::uint64_t, fingerprint<M>()>::value; }

  static std::uint64_t wire_id() {
    static const std::uint64_t id = NamedType<M> ? structure() : undeclared_wire_id(structure(), typeid(M));
    return id;
  }

  static constexpr MessageCodec value{size, encode, decode, text, structure, wire_id};
};

template <class M>
struct MessageTypeOf {
  static_assert(LocalOnly<M> || Encodable<M>,
                "this message or reply cannot be encoded: make it of numbers, strings, containers and plain "
                "structs, or specialise iskra::Codec, or declare `static constexpr bool local_only = true;`");

  static constexpr bool is_small = sizeof(M) <= AnyMessage::inline_bytes;
  static constexpr bool is_aligned = alignof(M) <= alignof(void*);
  static constexpr bool is_inline = is_small && is_aligned && std::is_nothrow_move_constructible_v<M>;

  static void relocate(void* from, void* to) noexcept {
    if constexpr (is_inline) {
      M* message = std::launder(static_cast<M*>(from));
      if (to) ::new (to) M(std::move(*message));
      message->~M();
    } else if (to) {
      std::memcpy(to, from, sizeof(void*));
    } else {
      delete static_cast<M*>(*std::launder(static_cast<void**>(from)));
    }
  }

  static constexpr MessageType describe() {
    MessageType type{&typeid(M), nullptr, nullptr, nullptr, is_inline};
    if constexpr (!is_inline || !std::is_trivially_copyable_v<M>) type.relocate = relocate;
    if constexpr (!LocalOnly<M>) {
      static_assert(!is_borrowed<M>,
                    "a message outlives the call that sends it: use std::string, not a view");
      type.codec = &MessageCodecOf<M>::value;
      if constexpr (!is_inline || holds_heap<M>) type.heap_size = MessageCodecOf<M>::heap_size;
    }
    return type;
  }

  static constexpr MessageType value = describe();
};

}  // namespace detail
}  // namespace iskra
