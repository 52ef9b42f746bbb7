#pragma once

#include <iskra/rpc/messages.hpp>
#include <iskra/rpc/settings.hpp>

#include <string>
#include <vector>

namespace iskra {

namespace detail {

template <class P, class M>
void declare_message(std::vector<MessageDeclaration>& declarations) {
  if constexpr (!LocalOnly<M>) {
    static_assert(NamedType<M>,
                  "a message between services declares `static constexpr std::string_view type_name` and "
                  "`static constexpr int type_version`");
    declarations.push_back(
        {std::string(M::type_name), fingerprint<M>(), fingerprint<ReplyMessage<ReplyOf<P, M>>>()});
  }
}

template <class P, class... Ms>
void declare_list(std::vector<MessageDeclaration>& declarations, Messages<Ms...> /*list*/) {
  (declare_message<P, Ms>(declarations), ...);
}

}  // namespace detail

/// For `RpcSettings::service_messages`: the messages of the endpoints that a service has or calls. Two
/// services refuse each other if both declare a name, and its version, its fields or its reply differ.
template <Protocol... Ps>
std::vector<MessageDeclaration> declare_messages() {
  std::vector<MessageDeclaration> declarations;
  (detail::declare_list<Ps>(declarations, typename Ps::Messages{}), ...);
  return declarations;
}

}  // namespace iskra
