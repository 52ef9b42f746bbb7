// Calls, watches and logs go on through what an API server does under load, in a restart or in an upgrade.

#include <doctest/doctest.h>
#include <iskra/base/text.hpp>

#include "deploy/kubernetes/log_follower.hpp"
#include "deploy/kubernetes/watch.hpp"
#include "kubernetes/client/scripted_server.hpp"
#include "support/program.hpp"

namespace iskra::detail::kubernetes {
namespace {

using doctest::Contains;
using test::ScriptedServer;

doctest::String request_to(const ScriptedServer& server, std::size_t index) {
  return server.requests().at(index).c_str();
}

std::string pod_text(const std::string& name, const std::string& version) {
  return concat(R"({"metadata": {"name": ")", name, R"(", "resourceVersion": ")", version, "\"}}");
}

std::string page_of(const std::string& item, const std::string& version, const std::string& next = {}) {
  return concat(R"({"metadata": {"resourceVersion": ")", version, R"(", "continue": ")", next,
                R"("}, "items": [)", pod_text(item, "1"), "]}");
}

std::string event_of(const std::string& type, const std::string& object) {
  return concat(R"({"type": ")", type, R"(", "object": )", object, "}\n");
}

TEST_CASE("a call is repeated after a 429, a 5xx or a broken answer, and no more often than allowed") {
  const ScriptedServer server({{429, "Too many requests", "Retry-After: 1\r\n"},
                               {500},
                               {.body = "{\"kind\"", .is_cut_short = true},
                               {200, pod_text("a", "1")}});
  const auto start = std::chrono::steady_clock::now();
  CHECK(text_at(server.api().find(Resource::pods, "a"), "/metadata/name") == "a");
  CHECK(std::chrono::steady_clock::now() - start >= std::chrono::seconds(1));
  CHECK_THROWS_WITH(server.api().find(Resource::pods, "a"), Contains("503"));
  CHECK(server.requests().size() == 4 + 3);
}

TEST_CASE("a refusal is not repeated, and is quoted") {
  const ScriptedServer server(
      {{422, R"({"kind": "Status", "message": "spec.x: Invalid\nvalue"})"}, {200, "<html>"}});
  CHECK_THROWS_WITH(server.api().create(Resource::pods, {}), Contains("422 spec.x: Invalid\\nvalue"));
  CHECK_THROWS_WITH(server.api().find(Resource::pods, "a"), Contains("is not JSON"));
  CHECK(server.requests().size() == 2);
}

TEST_CASE("an object that a lost attempt created counts, and another application's of that name does not") {
  const std::string ours = R"({"metadata": {"name": "a", "labels": {"spark-app-selector": "ours"}}})";
  const ScriptedServer server(
      {{504}, {409}, {200, ours}, {409, R"({"message": "already exists"})"}, {200, pod_text("a", "1")}});
  const json::object pod = json::parse(ours).as_object();
  CHECK((server.api().create(Resource::pods, pod) == pod));
  CHECK_THROWS_WITH(server.api().create(Resource::pods, pod), Contains("already exists"));
}

TEST_CASE("a list has all pages of one snapshot") {
  const ScriptedServer server(
      {{200, page_of("old", "5", "x")}, {410}, {200, page_of("a", "9", "y/=")}, {200, page_of("b", "9")}});
  const Api::List pods = server.api().list(Resource::pods, {});
  REQUIRE(pods.items.size() == 2);
  CHECK(text_at(pods.items[0], "/metadata/name") + text_at(pods.items[1], "/metadata/name") == "ab");
  CHECK(pods.version == "9");
  CHECK(request_to(server, 2) == Contains("pods?limit=500 "));
  CHECK(request_to(server, 3) == Contains("continue=y%2F%3D"));
}

TEST_CASE("a watch resumes from its last event or bookmark, and lists again once that is too old") {
  const ScriptedServer server({{200, page_of("a", "10")},
                               {200, event_of("ADDED", pod_text("b", "11")) + R"({"type": "MODI)", {}, true},
                               {200, event_of("BOOKMARK", pod_text("", "20"))},
                               {200, event_of("ERROR", R"({"kind": "Status", "code": 410})")},
                               {200, page_of("b", "30")},
                               {410},
                               {200, page_of("b", "40")},
                               {200, event_of("DELETED", pod_text("b", "41"))}});
  std::string heard;
  {
    const PodWatch watch(
        server.api(), {{"labelSelector", "x=y"}},
        {.changed =
             [&](const json::value& pod, bool is_gone) {
               heard += concat(is_gone ? " -" : " +", text_at(pod, "/metadata/name"));
             },
         .listed = [&](const json::array& pods,
                       Instant) { heard += concat(" [", text_at(pods.at(0), "/metadata/name"), ']'); }});
    REQUIRE(test::eventually([&] { return server.requests().size() > 8; }));
  }
  CHECK(heard == " [a] +b [b] [b] -b");
  CHECK(request_to(server, 1) ==
        Contains("allowWatchBookmarks=true&labelSelector=x%3Dy&resourceVersion=10&"));
  CHECK(request_to(server, 2) == Contains("resourceVersion=11&"));
  CHECK(request_to(server, 3) == Contains("resourceVersion=20&"));
  CHECK(request_to(server, 5) == Contains("resourceVersion=30&"));
  CHECK(request_to(server, 8) == Contains("resourceVersion=41&"));
}

TEST_CASE("a refused watch is a lack of rights only if it has never been allowed") {
  const ScriptedServer::Answer page{200, page_of("a", "1")};
  const ScriptedServer server({page, {403}, page, {200, ""}, {403}, page});
  int refusals = 0;
  {
    const PodWatch watch(
        server.api(), {},
        {.listed = [](const json::array&, Instant) {}, .refused = [&](const std::string&) { ++refusals; }});
    REQUIRE(test::eventually([&] { return server.requests().size() > 5; }));
  }
  CHECK(refusals == 1);
}

TEST_CASE("a log that breaks in the middle of a line goes on with nothing lost or repeated") {
  const std::string early = "2030-01-01T00:00:00.900000000Z one\n";
  const std::string late =
      "2030-01-01T01:00:01.100000000+01:00 same\n2030-01-01T00:00:01.100000000Z same\n"
      "2030-01-01T00:00:01.200000000Z \n2030-01-01T00:00:01.300000000Z a long line\n";
  const ScriptedServer server({{200, early + late.substr(0, late.size() - 6), {}, true},
                               {200, late + "2030-01-01T00:00:02.000000000Z no line end"}});
  std::mutex mutex;
  std::string output;
  const LogFollower follower(server.api(), "driver", "main", [&](std::string_view bytes) {
    const std::lock_guard lock(mutex);
    output += bytes;
  });
  REQUIRE(test::eventually([&] { return server.requests().size() > 2; }));
  const std::lock_guard lock(mutex);
  CHECK(output == "one\nsame\nsame\n\na long line\nno line end");
  CHECK(request_to(server, 1) == Contains("sinceTime=2030-01-01T00%3A00%3A01Z"));
}

TEST_CASE("a token that was rotated in its file is read again") {
  const test::TemporaryDirectory directory;
  const ScriptedServer server({{}, {401}, {}, {401}, {401}});
  const Api api = server.api({.token_file = directory.write("token", "first\n")});
  api.find(Resource::pods, "a");
  directory.write("token", "second\r\n");
  api.find(Resource::pods, "a");
  CHECK(request_to(server, 0) == Contains("Authorization: Bearer first\r\n"));
  CHECK(request_to(server, 2) == Contains("Authorization: Bearer second\r\n"));
  CHECK_THROWS_WITH(api.find(Resource::pods, "a"), Contains("401"));
}

CredentialPlugin shell_plugin(const std::string& script) {
  return {"client.authentication.k8s.io/v1", {"sh", "-c", script}, {}, "Get it from your cloud."};
}

TEST_CASE("a plugin's token is kept until it expires or is refused") {
  const test::TemporaryDirectory directory;
  CredentialPlugin plugin =
      shell_plugin(R"(printf x >>"$D/runs"; printf '{"apiVersion": "client.authentication.k8s.io/v1",
    "status": {"token": "%s", "expirationTimestamp": "%s"}}' $(cat "$D/runs") $(cat "$D/end"))");
  plugin.environment = {{"D", directory.path()}};
  const ScriptedServer server({{}, {}, {}, {401}, {}});
  const Api api = server.api({.plugin = plugin});
  directory.write("end", "2001-01-01T00:00:00Z");
  api.find(Resource::pods, "a");
  directory.write("end", "9999-01-01T00:00:00.5-08:00");
  for (int call = 0; call < 3; ++call) api.find(Resource::pods, "a");
  CHECK(request_to(server, 0) == Contains("Bearer x\r"));
  CHECK(request_to(server, 3) == Contains("Bearer xx\r"));
  CHECK(request_to(server, 4) == Contains("Bearer xxx\r"));
}

TEST_CASE("a plugin that fails is named") {
  const ScriptedServer server({});
  const auto call = [&](const CredentialPlugin& plugin) {
    server.api({.plugin = plugin}).find(Resource::pods, "a");
  };
  CredentialPlugin missing = shell_plugin("");
  missing.command = {"no-such-plugin"};
  CHECK_THROWS_WITH(call(missing), Contains("Get it from your cloud."));
  CHECK_THROWS_WITH(call(shell_plugin("exit 3")), Contains("exited with status 3"));
  CHECK_THROWS_WITH(call(shell_plugin("echo hello")), Contains("is not JSON"));
  CHECK_THROWS_WITH(call(shell_plugin("echo {}")), Contains("no ExecCredential"));
  CHECK_THROWS_WITH(call(shell_plugin("yes")), Contains("over 1 MiB"));
  CHECK(server.requests().empty());
}

}  // namespace
}  // namespace iskra::detail::kubernetes
