#include "deploy/yarn/hadoop_cluster.hpp"

#include <iskra/base/text.hpp>

#include <algorithm>
#include <cstdlib>

#include "config/values.hpp"
#include "deploy/yarn/hadoop_rpc.hpp"
#include "io/hadoop_conf.hpp"

namespace iskra::detail::yarn {
namespace {

std::string carried_key(std::string_view name) { return concat("spark.iskra.internal.yarn.", name); }

std::string resource_manager_key(std::string_view name) { return concat("yarn.resourcemanager.", name); }

/// `suffix` is ".ID" under high availability. The address that is set wins over the host name.
RpcAddress service_address(const HadoopConf& site, std::string_view service, std::uint16_t port,
                           const std::string& suffix) {
  const std::string host_key = resource_manager_key("hostname") + suffix;
  const std::string key = resource_manager_key(service) + suffix;
  if (const auto address = site.find(key)) {
    if (address->find(':') == address->npos) return {*address, port};
    try {
      return RpcAddress::parse(*address);
    } catch (const Error& error) {
      throw Error(ErrorKind::invalid_argument, concat(key, ": ", error.what()));
    }
  }
  if (const auto host = site.find(host_key)) return {*host, port};
  if (suffix.empty()) return {"0.0.0.0", port};
  throw Error(ErrorKind::invalid_argument,
              concat("Hadoop's configuration sets neither ", key, " nor ", host_key));
}

std::vector<RpcAddress> service_addresses(const HadoopConf& site, std::string_view service,
                                          std::uint16_t port) {
  if (!site.get_bool(resource_manager_key("ha.enabled"), false))
    return {service_address(site, service, port, "")};
  std::vector<RpcAddress> addresses;
  for (const std::string& id : site.get_list(resource_manager_key("ha.rm-ids"))) {
    addresses.push_back(service_address(site, service, port, "." + id));
  }
  if (addresses.empty()) {
    throw Error(ErrorKind::invalid_argument,
                "yarn.resourcemanager.ha.enabled is true, but yarn.resourcemanager.ha.rm-ids is not set");
  }
  return addresses;
}

int site_number(const HadoopConf& site, const std::string& key, std::string_view fallback) {
  const std::string text = site.get(key, fallback);
  const auto number = parse_int(text);
  if (!number) throw Error(ErrorKind::invalid_argument, concat(key, " must be a number, not ", quote(text)));
  // A negative time means for ever.
  constexpr std::int64_t most = std::numeric_limits<int>::max();
  return static_cast<int>(*number < 0 ? most : std::min(*number, most));
}

HadoopCluster cluster_from_site_files(const Conf& conf) {
  const HadoopConf site = HadoopConf::load(conf);
  if (site.keys().empty() && !std::getenv("HADOOP_CONF_DIR") && !std::getenv("YARN_CONF_DIR")) {
    throw Error(
        ErrorKind::invalid_argument,
        "the master yarn needs HADOOP_CONF_DIR or YARN_CONF_DIR to name the directory of yarn-site.xml");
  }
  if (site.uses_kerberos()) throw kerberos_refusal("hadoop.security.authentication is kerberos");
  return {.client_addresses = service_addresses(site, "address", 8032),
          .scheduler_addresses = service_addresses(site, "scheduler.address", 8030),
          .user = site.user(),
          .web_scheme = site.get("yarn.http.policy", "") == "HTTPS_ONLY" ? "https://" : "http://",
          .most_attempts = site_number(site, resource_manager_key("am.max-attempts"), "2"),
          .outage_limit = std::chrono::milliseconds(
              site_number(site, resource_manager_key("connect.max-wait.ms"), "900000"))};
}

}  // namespace

HadoopCluster HadoopCluster::find(const Conf& conf) {
  if (!conf.contains(carried_key("user"))) return cluster_from_site_files(conf);
  HadoopCluster cluster{.user = conf.get(carried_key("user")),
                        .web_scheme = conf.get(carried_key("webScheme")),
                        .most_attempts = static_cast<int>(conf.get_int(carried_key("mostAttempts"))),
                        .outage_limit = Duration(conf.get_int(carried_key("outageNanoseconds")))};
  for (int index = 0; conf.contains(carried_key(concat("client.", index))); ++index) {
    cluster.client_addresses.push_back(RpcAddress::parse(conf.get(carried_key(concat("client.", index)))));
    cluster.scheduler_addresses.push_back(
        RpcAddress::parse(conf.get(carried_key(concat("scheduler.", index)))));
  }
  return cluster;
}

void HadoopCluster::write_to(Conf& conf) const {
  conf.set(carried_key("user"), user);
  conf.set(carried_key("webScheme"), web_scheme);
  conf.set(carried_key("mostAttempts"), concat(most_attempts));
  conf.set(carried_key("outageNanoseconds"), concat(outage_limit.count()));
  for (std::size_t index = 0; index < client_addresses.size(); ++index) {
    conf.set(carried_key(concat("client.", index)), client_addresses[index].to_string());
    conf.set(carried_key(concat("scheduler.", index)), scheduler_addresses[index].to_string());
  }
}

}  // namespace iskra::detail::yarn
