#include "stores/stores.hpp"

#include <iskra/base/text.hpp>

#include <cstdlib>
#include <sstream>
#include <utility>

#include "http/client.hpp"
#include "io/hadoop_conf.hpp"
#include "io/object_store.hpp"
#include "io/stores.hpp"
#include "support/paths.hpp"

namespace iskra::test {
namespace {

void set_variable(const std::string& name, const std::string& value) {
  value.empty() ? ::unsetenv(name.c_str()) : ::setenv(name.c_str(), value.c_str(), 1);
}

std::map<std::string, std::string> bare_variables(const std::string& home) {
  std::map<std::string, std::string> values{{"HOME", home}, {"no_proxy", "*"}};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text(*entry);
    if (text.starts_with("AWS_") || text.starts_with("HADOOP_") || text.starts_with("YARN_")) {
      values.emplace(text.substr(0, text.find('=')), "");
    }
  }
  return values;
}

Strings double_command(const std::string& name, const Strings& arguments) {
  Strings command{"python3", source_path(concat("tests/stores/", name, "_double.py"))};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return command;
}

// The doubles serve every test, since Python is slow to start.
const Double& shared_hdfs() {
  static const TemporaryDirectory disk;
  static const Double server("webhdfs", {disk.path(), "--hosts", "node-a,node-b"});
  return server;
}

const Double& shared_s3() {
  static const Double server("s3");
  return server;
}

}  // namespace

ScopedVariables::ScopedVariables(const std::map<std::string, std::string>& values) {
  for (const auto& [name, value] : values) {
    before_[name] = detail::environment_value(name).value_or("");
    set_variable(name, value);
  }
}

ScopedVariables::~ScopedVariables() {
  for (const auto& [name, value] : before_) set_variable(name, value);
}

BareEnvironment::BareEnvironment() : variables(bare_variables(home.path())) {}

Double::Double(const std::string& name, const Strings& arguments)
    : program_(double_command(name, arguments)) {
  REQUIRE_MESSAGE(eventually([this] { return program_.output().ends_with('\n'); }), program_.errors());
  std::istringstream line(program_.output());
  for (std::string address; line >> address;) addresses_.push_back(address);
}

void Double::add_fault(std::string_view match, std::string_view fields) const {
  const auto fault = concat(R"({"match": ")", match, "\", ", fields, "}");
  REQUIRE(detail::http::Client().send({"POST", url() + "/_fault", {}, fault}).is_ok());
}

void Double::reset() const {
  detail::http::Client().send({"POST", url() + "/_fault"});
  take_requests();
}

Strings Double::take_requests(std::string_view part) const {
  std::istringstream lines(detail::http::Client().send({.url = url() + "/_requests"}).body);
  Strings requests;
  for (std::string line; std::getline(lines, line);) {
    if (line.find(part) != std::string::npos) requests.push_back(line);
  }
  return requests;
}

Store::Store(const std::string& kind, const Conf& settings) : conf(settings), root(disk.path()) {
  conf.fill_from({{"spark.master", "local[2]"},
                  {"spark.hadoop.fs.s3a.multipart.size", "5m"},
                  {"spark.hadoop.fs.s3a.paging.maximum", "3"},
                  {"spark.hadoop.dfs.blocksize", "1m"}});
  if (kind != "hadoop" && kind != "seaweedfs") {
    environment.emplace();
    conf.fill_from({{"spark.iskra.store.retryWait", "1ms"}, {"spark.iskra.store.attempts", "4"}});
  }
  const auto name = std::string(file_name(disk.path()));
  if (kind == "hdfs") {
    server = &shared_hdfs();
    conf.fill_from({{"spark.hadoop.fs.defaultFS", "hdfs://service"},
                    {"spark.hadoop.dfs.ha.namenodes.service", "resting, working"},
                    {"spark.hadoop.dfs.namenode.http-address.service.resting", server->address(1)},
                    {"spark.hadoop.dfs.namenode.http-address.service.working", server->address(0)}});
  } else if (kind == "s3") {
    server = &shared_s3();
    conf.fill_from({{"spark.hadoop.fs.s3a.endpoint", server->url()},
                    {"spark.hadoop.fs.s3a.access.key", "test-key"},
                    {"spark.hadoop.fs.s3a.secret.key", "test/secret+key"}});
  } else if (kind == "seaweedfs") {
    REQUIRE_MESSAGE(detail::environment_value("AWS_ENDPOINT_URL"), "run this under with-seaweedfs");
  } else {
    REQUIRE_MESSAGE((kind == "local" || kind == "hadoop"), "there is no store ", kind);
  }
  files = detail::make_file_system(conf);
  if (kind == "hdfs" || kind == "hadoop") root = files->absolute("hdfs:///tmp/" + name);
  if (kind == "s3" || kind == "seaweedfs") root = "s3a://data/" + name;
  files->create_directories(root);
  if (server != nullptr) server->reset();
}

Store::~Store() {
  try {
    if (server != nullptr) server->reset();
    files->remove(root);
  } catch (const std::exception& error) {
    log_error(error.what());
  }
}

std::string Store::write(std::string_view name, std::string_view content) const {
  auto path = *this / name;
  files->create_directories(std::string(parent_path(path)));
  files->write_file(path, content);
  return path;
}

Strings Store::names(std::string_view directory) const {
  Strings found;
  for (const auto& entry : files->list(directory.empty() ? root : *this / directory)) {
    if (!entry.path.ends_with(".crc")) found.emplace_back(file_name(entry.path));
  }
  return found;
}

std::size_t Store::uploads() const {
  return has_objects() ? files->object_store(root)->uploads(root).size() : 0;
}

void on_each_store(const std::function<void(Store&)>& body, const Conf& settings) {
  std::istringstream kinds(detail::environment_value("ISKRA_TEST_STORES").value_or("local hdfs s3"));
  for (std::string kind; kinds >> kind;) {
    if (kind == "hdfs" && detail::environment_value("ISKRA_TEST_REAL_HADOOP")) kind = "hadoop";
    INFO("on the store ", kind);
    Store store(kind, settings);
    body(store);
    CHECK(store.uploads() == 0);
  }
}

std::string patterned(std::size_t size) {
  std::string bytes;
  const std::string filler(50, '.');
  while (bytes.size() < size) bytes += std::to_string(bytes.size()) + filler + '\n';
  bytes.resize(size);
  return bytes;
}

}  // namespace iskra::test
