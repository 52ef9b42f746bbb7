#include "kubernetes/fixture.hpp"

#include <doctest/doctest.h>

#include <filesystem>
#include <sstream>
#include <stdexcept>

#include "support/paths.hpp"

namespace iskra::test {
namespace {

const std::string cluster_state = "/run/cluster";

std::string output_of(const std::vector<std::string>& command, const std::string& input = {}) {
  const ProgramResult result = run_program(command, {.input = input});
  if (result.exit_code != 0) throw std::runtime_error(command.at(0) + " failed: " + result.errors);
  return result.output;
}

std::vector<std::string> words_in(const std::string& text) {
  std::istringstream stream(text);
  std::vector<std::string> words;
  for (std::string word; stream >> word;) words.push_back(word);
  return words;
}

class Kubernetes final : public Cluster {
 public:
  Kubernetes() {
    if (!std::filesystem::exists(cluster_state))
      throw std::runtime_error("run this with ctest -L kubernetes");
    std::filesystem::create_directory(shared_);
    administer({"create", "namespace", name_}, {});
    administer({"apply", "--filename", source_path("runtime/share/kubernetes/rbac.yaml")}, {});
    kubeconfig_ = home_.write("config",
                              "current-context: test\n"
                              "contexts: [{name: test, context: {cluster: test, user: iskra, namespace: " +
                                  name_ +
                                  "}}]\n"
                                  "clusters: [{name: test, cluster: {server: 'https://" +
                                  node_address + "', certificate-authority: " + cluster_state +
                                  "/ca.crt}}]\n"
                                  "users: [{name: iskra, user: {tokenFile: token}}]\n");
    home_.write("token", administer({"create", "token", "iskra"}, {}));
  }

  std::string administer(std::vector<std::string> arguments, const std::string& input) const {
    arguments.insert(arguments.begin(), {"kubectl", "--namespace", name_});
    return output_of(arguments, input);
  }

  const std::string& name() const { return name_; }
  const std::string& kubeconfig() const { return kubeconfig_; }

  std::vector<std::string> options(Mode) override {
    std::vector<std::string> words{std::string("--master=k8s://https://") + node_address,
                                   "--conf=spark.kubernetes.container.image=iskra.test/base:1",
                                   "--conf=spark.kubernetes.authenticate.driver.serviceAccountName=iskra",
                                   "--conf=spark.kubernetes.file.upload.path=" + shared_path("uploads"),
                                   "--conf=spark.iskra.kubernetes.leaseDuration=10s"};
    for (const std::string role : {"driver", "executor"}) {
      const std::string prefix = "--conf=spark.kubernetes." + role;
      words.push_back(prefix + ".request.cores=10m");
      words.push_back(prefix + ".volumes.hostPath.shared.mount.path=" + shared_);
      words.push_back(prefix + ".volumes.hostPath.shared.options.path=" + shared_);
    }
    return words;
  }

  std::vector<std::string> environment() override { return {"KUBECONFIG=" + kubeconfig_}; }
  std::string shared_path(const std::string& name) override { return shared_ + '/' + name; }
  std::optional<std::string> unshared_directory() override { return home_.path(); }
  std::vector<std::string> work_directories() override { return {shared_, cluster_state + "/kubelet"}; }

  /// iskra-submit shows it all.
  std::string driver_output(const Submission&) override { return {}; }

  std::string submission_id(const Submission& submission) override {
    return name_ + ':' + names("pods", submission, ",spark-role=driver").at(0);
  }

  std::vector<std::string> left_overs(const Submission& submission) override {
    return names("pods,secrets,jobs", submission, "");
  }

  std::string public_record(const Submission& submission) override {
    const std::string selector = "--selector=spark-app-name=" + submission.name;
    // A container works before the kubelet reports it, and until then has no log.
    administer({"wait", "--for=condition=Ready", "--timeout=120s", "pods", selector}, {});
    return administer({"get", "pods,jobs,events", "--output=json"}, {}) +
           administer({"logs", "--tail=-1", selector}, {});
  }

  /// A driver in the cluster is impossible too, or it would have to start within the timeout.
  ImpossibleRequest impossible_request() override {
    return {{"--executor-memory=4000g", "--driver-memory=4000g",
             "--conf=spark.iskra.executor.allocationTimeout=5s"},
            "Insufficient memory"};
  }

  std::vector<std::string> names(const std::string& kinds, const Submission& submission,
                                 const std::string& more_labels) const {
    return words_in(administer({"get", kinds, "--selector=spark-app-name=" + submission.name + more_labels,
                                "--output=jsonpath={.items[*].metadata.name}"},
                               {}));
  }

 private:
  const std::string name_ = fresh_name();
  const std::string shared_ = cluster_state + "/shared/" + name_;
  TemporaryDirectory home_;
  std::string kubeconfig_;
};

Kubernetes& kubernetes() {
  static Kubernetes started;
  return started;
}

}  // namespace

Cluster& cluster() { return kubernetes(); }

const std::string& own_namespace() { return kubernetes().name(); }

const std::string& kubeconfig_path() { return kubernetes().kubeconfig(); }

std::string kubectl(std::vector<std::string> arguments, const std::string& input) {
  return kubernetes().administer(std::move(arguments), input);
}

std::vector<std::string> pods_of(Run& run, const std::string& role) {
  return kubernetes().names("pods", run.submission(), ",spark-role=" + role);
}

std::string image_with(const std::string& path) {
  std::string name = "iskra.test/" + fresh_name() + ":1";
  output_of({source_path("tests/kubernetes/cluster/image-with"), name, path});
  return name;
}

void check_fails(Run& run, const std::vector<std::string>& causes) {
  const int exit_code = run.wait();
  const std::string output = run.output();
  INFO(output);
  CHECK(exit_code == 1);
  for (const std::string& cause : causes) CHECK_MESSAGE(mentions(output, cause), "it should mention ", cause);
  run.check_nothing_remains();
}

void check_pi(Run& run) {
  const int exit_code = run.wait();
  INFO(run.output());
  CHECK(exit_code == 0);
  CHECK(mentions(run.output(), "Pi is roughly 3.1"));
  run.check_nothing_remains();
}

}  // namespace iskra::test
