#include "config/table/sections.hpp"

namespace iskra::detail {
namespace {

using enum SettingType;

constexpr std::string_view on_yarn = "YARN";

// clang-format off
constexpr Setting yarn_rows[] = {
  {on_yarn, "spark.yarn.queue", text, "default", "The queue that the application is submitted to."},
  {on_yarn, "spark.yarn.priority", count, "", "The application's priority within its queue; higher goes first."},
  {on_yarn, "spark.yarn.tags", text, "", "The application's tags, separated by commas."},
  {on_yarn, "spark.yarn.stagingDir", text, "",
   "Where the program is put for the nodes to fetch. By default the user's home directory on `fs.defaultFS`."},
  {on_yarn, "spark.yarn.preserve.staging.files", flag, "false", "Keep the application's staging directory after its end."},
  {on_yarn, "spark.yarn.maxAppAttempts", count, "1",
   "How often the ApplicationMaster may be started, and in cluster mode the driver with it. The cluster's own limit also holds.", 1},
  {on_yarn, "spark.yarn.submit.waitAppCompletion", flag, "true", "In cluster mode, `iskra-submit` waits for the application's end."},
  {on_yarn, "spark.yarn.am.memory", mebibytes, "512m", "The ApplicationMaster's container in client mode.", 1},
  {on_yarn, "spark.yarn.am.cores", count, "1", "Its cores in client mode.", 1},
  {on_yarn, "spark.yarn.am.waitTime", milliseconds, "100s", "In cluster mode, how long the ApplicationMaster waits for the context.", 1},
  {on_yarn, "spark.yarn.am.nodeLabelExpression", text, "", "The label of the nodes that may run the ApplicationMaster."},
  {on_yarn, "spark.yarn.executor.nodeLabelExpression", text, "", "The label of the nodes that may run executors."},
  {on_yarn, "spark.yarn.exclude.nodes", text, "", "Hosts that get no executor, separated by commas."},
  {on_yarn, "spark.yarn.appMasterEnv.*", text, "",
   "An environment variable of the ApplicationMaster, and so of the driver in cluster mode."},
  {on_yarn, "spark.yarn.scheduler.heartbeat.interval-ms", milliseconds, "1s",
   "The longest time between the ApplicationMaster's heartbeats. They come sooner after a request.", 1},
  {on_yarn, "spark.yarn.historyServer.address", text, "",
   "A History Server for the ResourceManager to link an ended application to. By default it links to the ApplicationMaster's logs."},
  {on_yarn, "spark.iskra.yarn.connectTimeout", seconds, "15s",
   "How long a client tries to reach a ResourceManager. A running ApplicationMaster heeds "
   "`yarn.resourcemanager.connect.max-wait.ms` instead.", 1},
};
// clang-format on

}  // namespace

std::span<const Setting> yarn_settings() { return yarn_rows; }

}  // namespace iskra::detail
