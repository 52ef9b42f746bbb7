#include <sys/stat.h>
#include <iskra/base/text.hpp>

#include <utility>

#include "io/hadoop_conf.hpp"
#include "io/hdfs/name_nodes.hpp"
#include "io/s3/bucket.hpp"
#include "io/s3/profile.hpp"
#include "io/stores.hpp"
#include "stores/stores.hpp"

namespace iskra::test {
namespace {

using detail::HadoopConf;

std::string site_file(const std::map<std::string, std::string>& properties, std::string_view more = {}) {
  std::string xml = "<?xml version=\"1.0\"?>\r\n<configuration>";
  for (const auto& [name, value] : properties) {
    xml += concat("<property><name> ", name, " </name><value>\n", value, "\n</value></property>");
  }
  return concat(xml, more, "</configuration>");
}

/// What a process on another host makes of this one's settings.
std::shared_ptr<FileSystem> forwarded_files(const Conf& conf) {
  Conf elsewhere;
  for (const auto& [key, value] : detail::forwarded_store_settings(conf)) elsewhere.set(key, value);
  return detail::make_file_system(elsewhere);
}

TEST_CASE_FIXTURE(BareEnvironment, "site files are layered, included, substituted and overridden") {
  home.write("core-site.xml",
             site_file({{"host", "one"},
                        {"url", "${host}:${port}/${env.UNSET:-x}/${env.WORD}/${unknown}"},
                        {"loop", "${loop}"}},
                       R"(<property name="fixed" value="core" final="true"/><xi:include href="more.xml"/>)"
                       R"(<xi:include href="absent.xml"><xi:fallback/></xi:include>)"));
  home.write("more.xml", site_file({{"list", "a, b,\n c,"}}));
  home.write("hdfs-site.xml", site_file({{"host", "two"}, {"port", "1"}, {"fixed", "hdfs"}}));
  const ScopedVariables named{{"HADOOP_CONF_DIR", home.path()}, {"WORD", "w"}, {"HADOOP_USER_NAME", "ann"}};
  const auto hadoop = HadoopConf::load({{"spark.hadoop.port", "2"}});
  CHECK(hadoop.get("url", "") == "two:2/x/w/${unknown}");
  CHECK(hadoop.get("fixed", "") == "core");
  CHECK(hadoop.get_list("list") == Strings{"a", "b", "c"});
  CHECK(hadoop.user() == "ann");
  check_fails(ErrorKind::invalid_argument, {"loop"}, [&] { hadoop.find("loop"); });
  home.write("yarn-site.xml", "<configuration>\n<property></configuration>");
  check_fails(ErrorKind::invalid_argument, {"yarn-site.xml, line 2"}, [] { HadoopConf::load({}); });
}

TEST_CASE("a NameNode's web address follows from the settings, for their own cluster only") {
  HadoopConf hadoop;
  const auto addresses = [&](const char* url) {
    return detail::hdfs::name_node_addresses(detail::StoreUrl::parse(url), hadoop);
  };
  CHECK(addresses("hdfs://[::1]:8020/") == Strings{"http://[::1]:9870"});
  CHECK(addresses("swebhdfs://name/") == Strings{"https://name:9871"});
  hadoop.set("fs.defaultFS", "hdfs://name:8020");
  hadoop.set("dfs.namenode.http-address", "0.0.0.0:50070");
  CHECK(addresses("hdfs://name/") == Strings{"http://name:50070"});
  hadoop.set("dfs.namenode.http-address", "web:1");
  CHECK(addresses("hdfs://name:8020/") == Strings{"http://web:1"});
  CHECK(addresses("hdfs://other:8020/") == Strings{"http://other:9870"});
  hadoop.set("dfs.ha.namenodes.service", "a,b");
  hadoop.set("dfs.namenode.rpc-address.service.a", "first:8020");
  check_fails(ErrorKind::invalid_argument, {"rpc-address.service.b"}, [&] { addresses("hdfs://service/"); });
  hadoop.set("dfs.http.policy", "HTTPS_ONLY");
  hadoop.set("dfs.namenode.https-address.service.b", "second:2");
  CHECK(addresses("hdfs://service/") == Strings{"https://first:9871", "https://second:2"});
}

TEST_CASE_FIXTURE(BareEnvironment, "paths are completed, and those that cannot work say why") {
  const auto files = detail::make_file_system(
      {{"spark.hadoop.fs.defaultFS", "hdfs://name:1"}, {"spark.hadoop.iskra.user.name", "ann"}});
  CHECK(files->absolute("HDFS:///a//b/./../c/") == "hdfs://name:1/a/c");
  CHECK(files->resolve("in") == "hdfs://name:1/user/ann/in");
  CHECK(files->resolve(files->resolve("file:///in")) == "file:/in");
  CHECK(files->absolute("/in") == "/in");
  CHECK(parent_path("s3://bucket/a") == "s3://bucket/");
  CHECK(parent_path("s3://bucket/") == "s3://bucket/");
  check_fails(ErrorKind::invalid_argument, {"gs", "not supported"},
              [&] { files->absolute("gs://bucket/x"); });
  check_fails(ErrorKind::invalid_argument, {"no bucket"}, [&] { files->absolute("s3:///x"); });
  check_fails(ErrorKind::invalid_argument, {"fs.defaultFS"},
              [] { detail::make_file_system({})->absolute("hdfs:///x"); });
  for (const char* path : {"s3a://key:hush@bucket/x", "s3a://key:hu/sh@bucket/x"}) {
    CHECK_THROWS_WITH(files->absolute(path),
                      "only a host and a port, or a bucket, may follow s3a://. A user or a password does not "
                      "belong in a path");
  }
  check_fails(ErrorKind::refused, {"kerberos"}, [] {
    detail::make_file_system({{"spark.hadoop.hadoop.security.authentication", "kerberos"}})
        ->absolute("hdfs://name/");
  });
}

TEST_CASE_FIXTURE(BareEnvironment, "another host reaches HDFS over TLS with only the forwarded settings") {
  const TemporaryDirectory disk;
  const Double server("webhdfs", {disk.path(), "--tls", home / "pem"});
  home.write("hdfs-site.xml", site_file({{"fs.defaultFS", "hdfs://name"},
                                         {"dfs.http.policy", "HTTPS_ONLY"},
                                         {"dfs.namenode.https-address", server.address()},
                                         {"ssl.server.keystore.password", "hush"}}));
  std::shared_ptr<FileSystem> files;
  {
    const ScopedVariables named{{"HADOOP_CONF_DIR", home.path()}};
    CHECK_FALSE(detail::forwarded_store_settings({}).contains("spark.hadoop.ssl.server.keystore.password"));
    files = forwarded_files({{"spark.iskra.store.caFile", home / "pem"}});
  }
  for (const auto& directory : {files->resolve("/private"), disk / "local"}) {
    CHECK(files->create_private_directory(directory));
    files->create_private(directory + "/key")->close();
  }
  for (const char* name : {"private", "private/key", "local", "local/key"}) {
    struct stat facts {};
    REQUIRE(::stat((disk / name).c_str(), &facts) == 0);
    CHECK((facts.st_mode & 077U) == 0);
  }
  check_fails(ErrorKind::refused, {"certificate"},
              [&] { detail::make_file_system({})->status("swebhdfs://" + server.address()); });
}

TEST_CASE_FIXTURE(BareEnvironment, "AWS's files are read as people write them") {
  home.write(".aws/config",
             "[default]\nregion = one\n[profile work]\nregion=two\ns3 =\n  region = nested\noutput = json\n");
  home.write(".aws/credentials",
             "\xEF\xBB\xBF# keys\r\n[work] ; mine\r\n  AWS_ACCESS_KEY_ID = \"id\" # old\r\n  "
             "aws_session_token: a=b=\r\n");
  const ScopedVariables named{{"AWS_PROFILE", "work"}};
  using Values = decltype(detail::s3::Profile::values);
  CHECK(detail::s3::Profile::load().values == Values{{"region", "two"},
                                                     {"output", "json"},
                                                     {"aws_access_key_id", "id"},
                                                     {"aws_session_token", "a=b="}});
  const auto path = home.write(".aws/credentials", "[work]\nhush\n");
  CHECK_THROWS_WITH(detail::s3::Profile::load(), (path + ", line 2: it is no \"key = value\"").c_str());
  home.write(".aws/credentials", "");
  const ScopedVariables mistyped{{"AWS_PROFILE", "wrok"}};
  check_fails(ErrorKind::invalid_argument, {"wrok", path}, [] { detail::s3::Profile::load(); });
}

TEST_CASE("an endpoint's default port is not signed") {
  const auto endpoint_of = [](const char* text) {
    HadoopConf hadoop;
    hadoop.set("fs.s3a.endpoint", text);
    return detail::s3::BucketSettings(hadoop, "data").endpoint().value_or("");
  };
  CHECK(endpoint_of("store:443") == "https://store");
  CHECK(endpoint_of("http://[::1]:80/") == "http://[::1]");
  CHECK(endpoint_of("http://store:443") == "http://store:443");
}

TEST_CASE("every way to make an object asks for the encryption that is set") {
  const Store store("s3", {{"spark.hadoop.fs.s3a.encryption.algorithm", "SSE-KMS"},
                           {"spark.hadoop.fs.s3a.encryption.key", "alias/k"}});
  store.files->rename(store.write("draft", "1"), store / "copied");
  detail::s3::Bucket bucket(detail::StoreUrl::parse(store.root), store.conf, HadoopConf::load(store.conf));
  for (const auto& path :
       {store.write("short", "1"), store.write("long", std::string(6 << 20, 'x')), store / "copied"}) {
    const auto object = bucket.head(detail::s3::Bucket::key_of(path)).value_or(detail::http::Response{});
    CHECK(std::string(object.header("x-amz-server-side-encryption-aws-kms-key-id")) == "alias/k");
  }
}

TEST_CASE("S3's credentials and address") {
  const Store store("s3");
  const auto path = store.write("file", "content");
  const TemporaryDirectory& home = store.disk;
  const ScopedVariables endpoint{{"AWS_ENDPOINT_URL", store.server->url()}, {"HOME", home.path()}};
  const auto read = [&](const Conf& conf = {}) { return detail::make_file_system(conf)->read_file(path); };
  const std::string profile =
      "[default]\naws_access_key_id = test-key\naws_secret_access_key = test/secret+key\n";

  SUBCASE("come from the settings, then the environment, then the profile") {
    check_fails(ErrorKind::refused, {path, "no AWS credentials"}, read);
    home.write(".aws/credentials", profile + "role_arn = other");
    check_fails(ErrorKind::refused, {"role_arn", "does not support"}, read);
    home.write(".aws/credentials", profile);
    CHECK(read() == "content");
    const ScopedVariables key{{"AWS_ACCESS_KEY_ID", "test-key"}};
    check_fails(ErrorKind::invalid_argument, {"no secret key"}, read);
    const ScopedVariables secret{{"AWS_SECRET_ACCESS_KEY", "wrong"}};
    check_fails(ErrorKind::refused, {path, "SignatureDoesNotMatch"}, read);
    CHECK(read({{"spark.hadoop.fs.s3a.bucket.data.access.key", "test-key"},
                {"spark.hadoop.fs.s3a.bucket.data.secret.key", "test/secret+key"}}) == "content");
  }
  SUBCASE("are forwarded from the environment, but from the profile only on request") {
    const auto forwarding = [](const char* which) {
      return forwarded_files({{"spark.iskra.store.forwardCredentials", which}});
    };
    home.write(".aws/credentials", profile);
    const auto profile_by_default = forwarded_files({});
    const auto profile_on_request = forwarding("all");
    const ScopedVariables keys{{"AWS_ACCESS_KEY_ID", "test-key"},
                               {"AWS_SECRET_ACCESS_KEY", "test/secret+key"}};
    const auto variables_by_default = forwarded_files({});
    const auto nothing = forwarding("none");
    const BareEnvironment other_host;
    CHECK(profile_on_request->read_file(path) == "content");
    CHECK(variables_by_default->read_file(path) == "content");
    for (const auto& files : {profile_by_default, nothing}) {
      check_fails(ErrorKind::refused, {"no AWS credentials", "forwardCredentials=all"},
                  [&] { files->read_file(path); });
    }
  }
  SUBCASE("come from a web identity, whose token is read again when they end") {
    const ScopedVariables identity{{"AWS_ROLE_ARN", "reader"},
                                   {"AWS_WEB_IDENTITY_TOKEN_FILE", home.write("token", "jwt-1-spent\n")}};
    const auto files = forwarded_files({});
    const auto grants = [&] { return store.server->take_requests("POST /").size(); };
    CHECK(files->read_file(path) == "content");
    CHECK(grants() > 1);
    home.write("token", "jwt-2");
    CHECK(files->read_file(path) == "content");
    CHECK(grants() == 1);
    CHECK(read() == "content");  // This grant ends the one before.
    CHECK(files->read_file(path) == "content");
    CHECK(grants() == 2);
    home.write("token", "hush");
    check_fails(ErrorKind::refused, {"reader", home / "token", "InvalidIdentityToken"}, read);
  }
  SUBCASE("may be none, on purpose") {
    Conf conf{{"spark.hadoop.fs.s3a.aws.credentials.provider",
               "org.apache.hadoop.fs.s3a.AnonymousAWSCredentialsProvider"}};
    check_fails(ErrorKind::refused, {"AccessDenied"}, [&] { read(conf.fill_from(store.conf)); });
  }
  SUBCASE("may have the bucket in the host name") {
    Conf conf{{"spark.hadoop.fs.s3a.path.style.access", "false"},
              {"spark.hadoop.fs.s3a.connection.ssl.enabled", "false"},
              {"spark.hadoop.fs.s3a.endpoint",
               "localhost" + store.server->address().substr(store.server->address().find(':'))}};
    store.server->reset();
    CHECK(read(conf.fill_from(store.conf)) == "content");
    CHECK(store.server->take_requests("/data/").empty());
  }
}

}  // namespace
}  // namespace iskra::test
