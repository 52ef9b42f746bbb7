// What the driver asks of the API server for its executors.

#include <doctest/doctest.h>

#include <stdexcept>

#include "deploy/cluster_manager.hpp"
#include "deploy/kubernetes/executor_pods.hpp"
#include "kubernetes/client/scripted_server.hpp"

namespace iskra::detail::kubernetes {
namespace {

struct ProgramInImage final : Shipment {
  std::string executable() const override { return "/opt/pi"; }
  bool is_on_nodes() const override { return true; }
  bool has_files() const override { return false; }
  const Bundle& bundle() override { throw std::logic_error("a program in the image has no bundle"); }
  std::optional<std::string> own_bundle() const override { return std::nullopt; }
  std::string driver_launch_file(const Conf&, std::string_view) const override { return {}; }
  std::string executor_launch_file(const LauncherContext&) const override { return {}; }
  std::string agent_launch_file(const LauncherContext&, const Conf&, std::string_view) const override {
    return {};
  }
};

struct UnheardEvents final : LauncherEvents {
  void waiting(const std::string&, std::string) override {}
  void started(const std::string&, ExecutorSite) override {}
  void exited(const std::string&, ExecutorLossReason) override {}
  void preempted(const std::string&, std::string) override {}
  void failed(std::string) override {}
};

TEST_CASE("giving up a Pod that was refused cannot delete another application's of that name") {
  const test::ScriptedServer::Answer object{200, R"({"metadata": {"name": "ours-executors"}})"};
  // The Job, its renewal, the Secret, the Pod and its removal.
  const test::ScriptedServer server({object, object, object, {403, R"({"message": "exceeded quota"})"}, {}});
  const Conf conf{{"spark.master", "k8s://"},
                  {"spark.kubernetes.container.image", "image"},
                  {"spark.kubernetes.executor.podNamePrefix", "shared"}};
  const Api api = server.api();
  ProgramInImage program;
  ExecutorOwner owner(conf, api, {"ours", "pi"}, program, "launch");
  ExecutorPods pods(conf, owner, std::make_shared<UnheardEvents>());
  pods.launch("1");
  pods.advance(api);
  pods.kill("1");
  pods.advance(api);
  CHECK(doctest::String(server.requests().back().c_str()) ==
        doctest::Contains("DELETE /api/v1/namespaces/jobs/pods?labelSelector=spark-app-selector%3Dours"
                          "%2Cspark-role%3Dexecutor%2Cspark-exec-id%3D1 "));
}

}  // namespace
}  // namespace iskra::detail::kubernetes
