#include "deploy/yarn/containers.hpp"

#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>

#include "deploy/yarn/credentials.hpp"
#include "deploy/yarn/hadoop_cluster.hpp"
#include "deploy/yarn/staging.hpp"
#include "http/client.hpp"

namespace iskra::detail::yarn {
namespace {

wire::LaunchContext bundle_launch(const Conf& conf, const Variables& variables) {
  constexpr const char* bundle_link = "__iskra__";
  wire::LaunchContext context;
  wire::LaunchContext::NamedResource& bundle = *context.add_resources();
  bundle.set_name(bundle_link);
  *bundle.mutable_resource() = staged_bundle(conf);

  // The NodeManager's script has the command between double quotes, so the variables are expanded there, and
  // the single quotes keep each value one word for the shell that runs it.
  Variables all{
      {host_variable, "$NM_HOST"},
      {own_directory_variable, "1"},
      // The container's own directory on each disk, which goes when the container does.
      {local_directories_variable, "${LOCAL_DIRS//,//$CONTAINER_ID,}/$CONTAINER_ID"},
      // Each arena takes 64 MiB of virtual memory, and there may be eight for each core of the node.
      {"MALLOC_ARENA_MAX", "${MALLOC_ARENA_MAX:-4}"}};
  const HadoopCluster cluster = HadoopCluster::find(conf);
  all.emplace_back(log_variable,
                   log_page(cluster.web_scheme + "$NM_HOST:$NM_HTTP_PORT", "$CONTAINER_ID", cluster.user));
  all.insert(all.end(), variables.begin(), variables.end());
  for (const auto& [name, value] : all) context.add_command(concat(name, "='", value, "'"));
  context.add_command("exec");
  for (const std::string& word : bundle_command(bundle_link)) context.add_command(word);
  context.add_command("1>'<LOG_DIR>/stdout' 2>'<LOG_DIR>/stderr'");
  return context;
}

}  // namespace

wire::Resource container_of(const ProcessResources& resources) {
  wire::Resource resource;
  resource.set_memory_mib(resources.memory_mib);
  resource.set_cores(resources.cores);
  return resource;
}

wire::Resource master_container(const Conf& conf) {
  if (is_cluster_mode(conf)) return container_of(driver_resources(conf));
  return container_of({static_cast<int>(conf.get_int("spark.yarn.am.cores")),
                       static_cast<std::int64_t>(conf.get_bytes("spark.yarn.am.memory") >> 20)});
}

std::string describe(const wire::Resource& resource) {
  return concat(resource.memory_mib(), " MiB and ", resource.cores(),
                resource.cores() == 1 ? " core" : " cores");
}

void check_fits(const wire::Resource& wanted, const wire::Resource& maximum, std::string_view whose) {
  const bool memory_fits = wanted.memory_mib() <= maximum.memory_mib();
  if (memory_fits && wanted.cores() <= maximum.cores()) return;
  throw Error(
      ErrorKind::limit,
      concat("the container of ", whose, " needs ", describe(wanted), ", overhead included, but YARN's ",
             "maximum allocation is ", describe(maximum), ". Ask for less, or raise ",
             memory_fits ? "yarn.scheduler.maximum-allocation-vcores and yarn.nodemanager.resource.cpu-vcores"
                         : "yarn.scheduler.maximum-allocation-mb and yarn.nodemanager.resource.memory-mb"));
}

wire::LaunchContext master_launch(const Conf& conf, const wire::LocalResource& launch_file) {
  constexpr const char* launch_link = "__iskra_launch__";
  wire::LaunchContext context = bundle_launch(conf, {{launch_file_variable, concat("$PWD/", launch_link)}});
  wire::LaunchContext::NamedResource& named = *context.add_resources();
  named.set_name(launch_link);
  *named.mutable_resource() = launch_file;
  return context;
}

wire::LaunchContext executor_launch(const Conf& conf, std::string_view launch_file, Variables variables) {
  variables.emplace_back(launch_file_variable, "$HADOOP_TOKEN_FILE_LOCATION");
  wire::LaunchContext context = bundle_launch(conf, variables);
  context.set_credentials(credentials_with_secret(launch_file));
  return context;
}

std::string log_page(std::string_view web_address, std::string_view container, std::string_view user) {
  return concat(web_address, "/node/containerlogs/", container, "/", http::encode_component(user));
}

}  // namespace iskra::detail::yarn
