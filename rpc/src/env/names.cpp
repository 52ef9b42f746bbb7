#include "env/names.hpp"

#include <iskra/base/text.hpp>

#include <xxhash.h>
#include <boost/algorithm/string/replace.hpp>
#include <boost/core/demangle.hpp>

#include <cstring>
#include <mutex>
#include <unordered_map>

namespace iskra::detail {
namespace {

std::string without_scopes(std::string_view name) {
  constexpr std::string_view anonymous = "(anonymous namespace)::";
  std::string result;
  while (!name.empty()) {
    if (name.starts_with(anonymous)) {
      name.remove_prefix(anonymous.size());
    } else if (name.starts_with("::")) {
      const std::size_t boundary = result.find_last_of("<, ");
      result.resize(boundary == std::string::npos ? 0 : boundary + 1);
      name.remove_prefix(2);
    } else {
      result += name.front();
      name.remove_prefix(1);
    }
  }
  return result;
}

/// `vector<int, allocator<int> >` becomes `vector<int>`.
std::string without_default_arguments(std::string name) {
  for (const std::string_view argument : {", allocator<", ", char_traits<"}) {
    for (std::size_t start = 0; (start = name.find(argument)) != std::string::npos;) {
      std::size_t end = start + argument.size();
      for (int depth = 1; depth > 0 && end < name.size(); ++end)
        depth += (name[end] == '<') - (name[end] == '>');
      name.erase(start, end - start);
    }
  }
  boost::replace_all(name, " >", ">");
  boost::replace_all(name, "basic_string<char>", "string");
  return name;
}

}  // namespace

std::uint64_t hash_name(std::string_view name) noexcept { return XXH3_64bits(name.data(), name.size()); }

PeerId peer_id_of(const RpcAddress& address) { return hash_name(address.to_string()) | 1; }

void set_name(EndpointId& id, std::string_view name) noexcept {
  id.key = hash_name(name);
  id.label = {};
  name.copy(id.label.data(), id.label.size());
}

std::string_view EndpointId::name() const noexcept {
  return {label.data(), ::strnlen(label.data(), label.size())};
}

std::string describe(const RpcPeer& peer) {
  if (!peer.address) return one_line(peer.name);
  return one_line(peer.name.empty() ? peer.address->to_string()
                                    : concat(peer.name, " at ", peer.address->to_string()));
}

const std::string& name_of(const MessageType& type) {
  static std::mutex mutex;
  static std::unordered_map<const MessageType*, std::string> names;
  const std::lock_guard lock(mutex);
  std::string& name = names[&type];
  if (name.empty())
    name = without_default_arguments(without_scopes(boost::core::demangle(type.info->name())));
  return name;
}

std::uint64_t undeclared_wire_id(std::uint64_t fingerprint, const std::type_info& info) {
  const std::string_view name = info.name();
  return XXH3_64bits_withSeed(name.data(), name.size(), fingerprint);
}

}  // namespace iskra::detail
