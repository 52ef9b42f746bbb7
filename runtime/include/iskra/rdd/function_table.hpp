#pragma once

#include <iskra/base/bytes.hpp>
#include <iskra/codec/codec.hpp>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

// Driver and executors are one program, so a function's place in a table that is filled before main
// names it in every process. No address or type name crosses the wire.
namespace iskra::detail {

using FunctionId = std::uint32_t;
using AnyFunction = void (*)();

template <class Signature>
inline char signature_tag = 0;

FunctionId register_function(AnyFunction function, const char* signature);
AnyFunction find_function(FunctionId id, const char* signature);

template <class Signature, Signature* function>
inline const FunctionId registered = register_function(reinterpret_cast<AnyFunction>(function),
                                                       &signature_tag<Signature>);

/// Throws ErrorKind::corrupt unless `id` names a function of this signature.
template <class Signature>
Signature* find_function(FunctionId id) {
  return reinterpret_cast<Signature*>(find_function(id, &signature_tag<Signature>));
}

template <class Interface>
using Loader = std::shared_ptr<const Interface>(Reader&);

template <class Interface, class Implementation>
std::shared_ptr<const Interface> load_object(Reader& reader) {
  auto object = std::make_unique<Implementation>();
  decode_into(reader, object->state);
  return std::shared_ptr<const Interface>(std::unique_ptr<const Interface>(std::move(object)));
}

/// Bytes from which any process can make an `Implementation` whose member `state` equals this one.
template <class Interface, class Implementation>
Bytes ship_object(const decltype(Implementation::state)& state) {
  const FunctionId loader = registered<Loader<Interface>, load_object<Interface, Implementation>>;
  std::string bytes(encoded_size(loader) + encoded_size(state), '\0');
  encode_to(encode_to(bytes.data(), loader), state);
  return Bytes(std::move(bytes));
}

/// Throws ErrorKind::corrupt unless ship_object made the bytes for this interface.
template <class Interface>
std::shared_ptr<const Interface> receive_object(const Bytes& bytes) {
  Reader reader(bytes);
  FunctionId loader = 0;
  decode_into(reader, loader);
  return find_function<Loader<Interface>>(loader)(reader);
}

}  // namespace iskra::detail
