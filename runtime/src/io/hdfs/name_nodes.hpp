#pragma once

#include <string>
#include <vector>

#include "io/hadoop_conf.hpp"
#include "io/store_url.hpp"

namespace iskra::detail::hdfs {

/// The web addresses, such as "http://host:9870", of the NameNodes that may serve `url`. Throws
/// `invalid_argument` for a name service whose settings are incomplete.
std::vector<std::string> name_node_addresses(const StoreUrl& url, const HadoopConf& hadoop);

/// "host" of "host:port"; an IPv6 address keeps its brackets.
std::string host_of(const std::string& address);

}  // namespace iskra::detail::hdfs
