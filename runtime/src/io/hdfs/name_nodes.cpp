#include "io/hdfs/name_nodes.hpp"

#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>

#include <algorithm>

#include "config/values.hpp"

namespace iskra::detail::hdfs {
namespace {

constexpr std::string_view rpc_key = "dfs.namenode.rpc-address";

class AddressBook {
 public:
  AddressBook(const HadoopConf& hadoop, bool uses_tls)
      : hadoop_(hadoop),
        protocol_(uses_tls ? "https://" : "http://"),
        web_key_(uses_tls ? "dfs.namenode.https-address" : "dfs.namenode.http-address"),
        default_port_(uses_tls ? ":9871" : ":9870") {}

  std::string as_given(const std::string& address) const {
    return concat(protocol_, address, host_of(address) == address ? default_port_ : "");
  }

  /// `suffix` names one NameNode in the keys. One that listens on every address is reached at `host`.
  std::string of(const std::string& suffix, const std::string& host) const {
    const auto address = hadoop_.get(concat(web_key_, suffix), hadoop_.get(web_key_, ""));
    const auto bound = host_of(address);
    const bool is_own = suffix.empty() || hadoop_.find(concat(web_key_, suffix));
    if (is_own && !bound.empty() && bound != "0.0.0.0" && bound != "[::]") return as_given(address);
    if (host.empty()) {
      throw Error(ErrorKind::invalid_argument,
                  concat("the Hadoop settings name no host in ", web_key_, suffix, " or ", rpc_key, suffix));
    }
    return as_given(host + address.substr(bound.size()));
  }

 private:
  const HadoopConf& hadoop_;
  std::string_view protocol_;
  std::string_view web_key_;
  std::string_view default_port_;
};

std::vector<std::string> suffixes_of_service(const std::string& service, const HadoopConf& hadoop) {
  auto suffixes = hadoop.get_list("dfs.ha.namenodes." + service);
  for (auto& suffix : suffixes) suffix = concat(".", service, ".", suffix);
  const auto services = hadoop.get_list("dfs.nameservices");
  if (suffixes.empty() && std::ranges::count(services, service) > 0) suffixes.push_back("." + service);
  return suffixes;
}

}  // namespace

std::string host_of(const std::string& address) {
  return address.ends_with(']') ? address : address.substr(0, address.rfind(':'));
}

std::vector<std::string> name_node_addresses(const StoreUrl& url, const HadoopConf& hadoop) {
  const bool names_rpc_port = url.scheme == "hdfs";
  const AddressBook book(hadoop, names_rpc_port
                                     ? lower_case(hadoop.get("dfs.http.policy", "")) == "https_only"
                                     : url.scheme == "swebhdfs");
  std::vector<std::string> addresses;
  for (const auto& suffix : suffixes_of_service(url.authority, hadoop)) {
    addresses.push_back(book.of(suffix, host_of(hadoop.get(concat(rpc_key, suffix), ""))));
  }
  if (!addresses.empty()) return addresses;
  if (!names_rpc_port) return {book.as_given(url.authority)};

  // The settings tell the web address of their own NameNodes only, so another cluster's is never taken for
  // one.
  const auto host = host_of(url.authority);
  const auto is_named = [&](const std::string& rpc_address) {
    return rpc_address == url.authority || (host == url.authority && host_of(rpc_address) == host) ||
           rpc_address + ":8020" == url.authority;
  };
  for (const auto& key : hadoop.keys(rpc_key)) {
    if (is_named(hadoop.get(key, ""))) return {book.of(key.substr(rpc_key.size()), host)};
  }
  const auto home = hadoop.get("fs.defaultFS", "");
  const bool describes_other = home.starts_with("hdfs://") && !is_named(StoreUrl::parse(home).authority);
  return {describes_other ? book.as_given(host) : book.of("", host)};
}

}  // namespace iskra::detail::hdfs
