// Pods whose image has nothing of Iskra's download the application from a store.

#include <doctest/doctest.h>

#include <csignal>
#include <sstream>

#include "kubernetes/fixture.hpp"
#include "support/paths.hpp"

namespace iskra::test {
namespace {

std::string first_line_of(const Program& server) {
  REQUIRE_MESSAGE(eventually([&] { return mentions(server.output(), "\n"); }, std::chrono::seconds(200)),
                  server.errors());
  return server.output().substr(0, server.output().find('\n'));
}

std::string download_image_option() {
  return "--conf=spark.iskra.kubernetes.download.image=" + image_with("/usr/bin/curl");
}

TEST_CASE("Pods download the application from S3, and no credential shows") {
  const TemporaryDirectory directory;
  const Program store(
      {source_path("tests/stores/with-seaweedfs"), "sh", "-c",
       "echo $AWS_ENDPOINT_URL $AWS_ACCESS_KEY_ID $AWS_SECRET_ACCESS_KEY; exec sleep 1000"},
      {.environment = {std::string("SEAWEEDFS_HOST=") + node_address, "TMPDIR=" + directory.path()}});
  std::string endpoint;
  std::string key;
  std::string secret;
  std::istringstream(first_line_of(store)) >> endpoint >> key >> secret;
  const std::string properties = directory.write("s3.conf", "spark.hadoop.fs.s3a.endpoint " + endpoint +
                                                                "\nspark.hadoop.fs.s3a.access.key " + key +
                                                                "\nspark.hadoop.fs.s3a.secret.key " + secret);
  const std::vector<std::string> options{"--properties-file=" + properties, download_image_option(),
                                         "--conf=spark.kubernetes.file.upload.path=s3a://data/up loads"};
  const auto has_upload = [&] {
    const ProgramResult listing = run_program(
        {"curl", "--silent", "--fail", "--aws-sigv4", "aws:amz:us-east-1:s3", "--user", key + ':' + secret,
         "--header", "x-amz-content-sha256: UNSIGNED-PAYLOAD", endpoint + "/data?list-type=2"});
    REQUIRE(listing.exit_code == 0);
    return mentions(listing.output, "bundle.tar");
  };

  // Not as subcases, each of which would start the store again.
  Run in_cluster(Mode::cluster, "deploy_probe", {"hold", own_name}, options);
  in_cluster.wait_until("two executors", [&] { return in_cluster.executors().size() == 2; });
  CHECK(has_upload());
  const std::string shown = kubectl({"get", "pods,jobs,events", "--output=json"}) + in_cluster.output();
  for (const std::string& hidden : {key, secret, std::string("X-Amz-Signature")})
    CHECK_FALSE(mentions(shown, hidden));
  in_cluster.signal_driver(SIGKILL);
  CHECK(in_cluster.wait() == 128 + SIGKILL);
  in_cluster.check_nothing_remains();
  CHECK_FALSE(has_upload());

  Run outside(Mode::client, "pi", {"1"}, options);
  check_pi(outside);
  CHECK_FALSE(has_upload());
}

TEST_CASE("Pods download the application from HDFS, or say that their image has no curl") {
  const TemporaryDirectory root;
  const Program store(
      {"python3", source_path("tests/stores/webhdfs_double.py"), root.path(), "--host", node_address});
  const std::string addresses = first_line_of(store);
  const std::string path = "--conf=spark.kubernetes.file.upload.path=webhdfs://" +
                           addresses.substr(0, addresses.find(' ')) + "/uploads";
  {
    Run run(Mode::cluster, "pi", {"1"}, {path, download_image_option(), "--conf=spark.executor.instances=1"});
    check_pi(run);
  }
  Run run(Mode::cluster, "pi", {"1"}, {path});
  check_fails(run, {"has no curl", "spark.iskra.kubernetes.download.image"});
  CHECK(root.entries("uploads").empty());
}

}  // namespace
}  // namespace iskra::test
