#include "yarn/hadoop.hpp"

#include <doctest/doctest.h>

#include <boost/json.hpp>
#include <cstdlib>

#include "http/client.hpp"
#include "io/hadoop_conf.hpp"
#include "io/stores.hpp"
#include "support/paths.hpp"

namespace iskra::test {
namespace {

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr bool maps_terabytes = true;
#elif defined(__has_feature)
constexpr bool maps_terabytes = __has_feature(address_sanitizer) || __has_feature(thread_sanitizer);
#else
constexpr bool maps_terabytes = false;
#endif

std::string web_page(const std::string& url) {
  const auto response =
      detail::http::Client().send({.url = url, .headers = {{"Accept", "application/json, */*;q=0.1"}}});
  return response.is_ok() ? response.body : "";
}

boost::json::array web_list(const std::string& address, const std::string& item) {
  const boost::json::value all = boost::json::parse(web_page(address + "/ws/v1/cluster/" + item + "s"));
  const boost::json::object* list = all.at(item + "s").if_object();
  return list != nullptr && list->contains(item) ? list->at(item).as_array() : boost::json::array();
}

std::string container_log(const std::string& address, const std::string& container, const std::string& name) {
  return web_page(address + "/ws/v1/node/containers/" + container + "/logs/" + name);
}

/// The NodeManager and the container in the address of a page of logs.
std::pair<std::string, std::string> split_log_page(const std::string& url) {
  const std::size_t name = url.find("container_");
  if (name == url.npos) return {};
  return {url.substr(0, url.find("/node/")), url.substr(name, url.find('/', name) - name)};
}

std::string first_word_from(const Program& program) {
  if (!eventually([&] { return mentions(program.output(), "\n") || mentions(program.errors(), "Error"); }) ||
      program.output().empty()) {
    throw std::runtime_error("a double did not start: " + program.errors());
  }
  const std::string line = program.output();
  return line.substr(0, line.find_first_of(" \n"));
}

}  // namespace

bool Hadoop::is_real() { return std::getenv("ISKRA_TEST_REAL_HADOOP") != nullptr; }

Hadoop::Hadoop() {
  if (!is_real()) setenv("HADOOP_CONF_DIR", start_doubles().c_str(), 1);
  const detail::HadoopConf site = detail::HadoopConf::load({});
  web_address_ = "http://" + site.get("yarn.resourcemanager.webapp.address",
                                      site.get("yarn.resourcemanager.hostname", "") + ":8088");
  files_ = detail::make_file_system({});
  home_ = files_->resolve("/user/" + site.user());
  shared_ = join_path(home_, fresh_name());
}

Hadoop::~Hadoop() {
  if (is_real()) files_->remove(shared_);
}

std::string Hadoop::start_doubles() {
  root_.write("hdfs/.keep", "");
  hdfs_.emplace(std::vector<std::string>{"python3", source_path("tests/stores/webhdfs_double.py"),
                                         root_ / "hdfs", "--hosts=127.0.0.13"});
  root_.write(
      "conf/core-site.xml",
      "<configuration><property><name>fs.defaultFS</name><value>hdfs://127.0.0.1:8020</value></property>"
      "<property><name>dfs.namenode.http-address</name><value>" +
          first_word_from(*hdfs_) + "</value></property></configuration>");
  std::vector<std::string> command{"python3", source_path("tests/yarn/double/yarn_double.py"), root_.path(),
                                   root_ / "hdfs"};
  if (maps_terabytes) command.emplace_back("--no-virtual-memory-check");
  kerberos_address_ = first_word_from(yarn_.emplace(command));
  return root_ / "conf";
}

std::vector<std::string> Hadoop::options(Mode) { return {"--master=yarn"}; }

std::string Hadoop::shared_path(const std::string& name) { return join_path(shared_, name); }

void Hadoop::write(const std::string& name, const std::string& content) {
  files_->create_directories(std::string(parent_path(shared_path(name))));
  files_->write_file(shared_path(name), content);
}

std::string Hadoop::read(const std::string& name) { return files_->read_file(shared_path(name)); }

std::vector<std::string> Hadoop::list(const std::string& name) {
  std::vector<std::string> names;
  if (!exists(shared_path(name))) return names;
  for (const FileStatus& entry : files_->list(shared_path(name))) names.emplace_back(file_name(entry.path));
  return names;
}

std::string Hadoop::field(const Submission& submission, const std::string& name) {
  for (const boost::json::value& application : web_list(web_address_, "app")) {
    const boost::json::value* value = application.as_object().if_contains(name);
    if (application.at("name").as_string() != submission.name || value == nullptr) continue;
    return value->is_string() ? std::string(value->as_string()) : boost::json::serialize(*value);
  }
  return "";
}

std::string Hadoop::driver_output(const Submission& submission) {
  const auto [node, container] = split_log_page(field(submission, "amContainerLogs"));
  return node.empty() ? ""
                      : container_log(node, container, "stdout") + container_log(node, container, "stderr");
}

std::string Hadoop::submission_id(const Submission& submission) { return field(submission, "id"); }

std::string Hadoop::staging_directory(const Submission& submission) {
  return join_path(home_, ".iskraStaging/" + submission_id(submission));
}

std::vector<std::string> Hadoop::left_overs(const Submission& submission) {
  if (!is_real())
    CHECK(order("violations") + yarn_.value().errors() == "");  // NOLINT(bugprone-unchecked-optional-access)
  std::vector<std::string> found;
  const std::string state = field(submission, "state");
  if (state.empty()) return found;
  if (state != "FINISHED" && state != "FAILED" && state != "KILLED")
    found.push_back("the application is " + state);
  if (std::stoi(field(submission, "runningContainers")) > 0) found.emplace_back("containers");
  if (exists(staging_directory(submission))) found.push_back(staging_directory(submission));
  return found;
}

std::vector<std::string> Hadoop::node_web_addresses() {
  std::vector<std::string> addresses;
  for (const boost::json::value& node : web_list(web_address_, "node")) {
    addresses.emplace_back(node.at("nodeHTTPAddress").as_string());
  }
  return addresses;
}

std::vector<std::string> Hadoop::node_hosts() {
  std::vector<std::string> hosts = node_web_addresses();
  for (std::string& host : hosts) host.erase(host.find(':'));
  return hosts;
}

std::string Hadoop::public_record(const Submission& submission) {
  std::string container = split_log_page(field(submission, "amContainerLogs")).second;
  REQUIRE(!container.empty());
  std::string record;
  for (const std::string& node : node_web_addresses()) {
    for (const char number : {'1', '2', '3', '4'}) {
      container.back() = number;
      for (const char* name : {"stdout", "stderr", "launch_container.sh"}) {
        record += container_log("http://" + node, container, name);
      }
    }
  }
  CHECK(mentions(record, "ISKRA_EXECUTOR_ID"));
  return record + web_page(web_address_ + "/ws/v1/cluster/apps");
}

std::vector<std::string> Hadoop::work_directories() {
  if (!is_real()) return {root_.path()};
  // It may hold a variable that only the daemons know.
  const std::string directory =
      detail::HadoopConf::load({}).get("hadoop.tmp.dir", "/tmp/hadoop-${user.name}");
  return {directory.substr(0, directory.find("${"))};
}

ImpossibleRequest Hadoop::impossible_request() {
  return {{"--executor-memory=4000g"}, "yarn.scheduler.maximum-allocation-mb"};
}

std::vector<std::string> Hadoop::hosts_of(const std::string& name) {
  return files_->block_locations(files_->status(shared_path(name)).value_or(FileStatus())).at(0).hosts;
}

std::string Hadoop::order(const std::string& action) {
  const auto response = detail::http::Client().send({.url = web_address_ + "/_double/" + action});
  REQUIRE_MESSAGE(response.is_ok(), action);
  return response.body;
}

Hadoop& hadoop() {
  static Hadoop one;
  return one;
}

Cluster& cluster() { return hadoop(); }

void check_ends(Run& run, int exit_code, const std::vector<std::string>& words) {
  const int actual = run.wait();
  const std::string output = run.output();
  INFO(output);
  CHECK(actual == exit_code);
  for (const std::string& each : words) CHECK_MESSAGE(mentions(output, each), "it should mention ", each);
  run.check_nothing_remains();
}

}  // namespace iskra::test
