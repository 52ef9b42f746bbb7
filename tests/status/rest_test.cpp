#include <doctest/doctest.h>

#include "status/requests.hpp"
#include "status/story.hpp"

namespace iskra::test {
namespace {

using detail::status::Store;

/// Each value of the field in the answer, as in "2 1 0".
std::string fields_of(Store& store, const std::string& target, const std::string& name) {
  const std::string body = get(store, target).body;
  const std::string key = '"' + name + "\":";
  std::string values;
  for (std::size_t at = body.find(key); at != std::string::npos; at = body.find(key, at)) {
    at += key.size();
    const std::size_t end = body[at] == '[' ? body.find(']', at) + 1 : body.find_first_of(",}", at);
    values += (values.empty() ? "" : " ") + body.substr(at, end - at);
  }
  return values;
}

TEST_CASE("the REST API filters, sorts and pages") {
  Store store;
  tell_story(store);
  CHECK(fields_of(store, "jobs", "jobId") == "2 1 0");
  CHECK(fields_of(store, "jobs?status=failed&status=RUNNING", "jobId") == "2");
  CHECK(fields_of(store, "jobs/0", "submissionTime") == R"("2025-01-31T09:30:00.004GMT")");
  CHECK(fields_of(store, "stages?status=skipped", "stageId") == "2");
  CHECK(fields_of(store, "stages", "taskId").empty());
  CHECK(fields_of(store, "stages/0", "taskId") == "0 1 2 3 5");
  CHECK(fields_of(store, "stages/0/0?taskStatus=success", "taskId") == "0 2 3");
  CHECK(fields_of(store, "stages/0/0/taskList?offset=1&length=2", "taskId") == "1 2");
  CHECK(get(store, "stages/0/0/taskList?offset=99&length=9223372036854775807").body == "[]");
  CHECK(fields_of(store, "stages/1/1/taskList?sortBy=-runtime&length=1", "executorRunTime") == "40");
  CHECK(fields_of(store, "stages/1/1/taskList?sortBy=runtime&status=success", "taskId") == "8 7");
  CHECK(fields_of(store, "stages/1/1/taskSummary?quantiles=0,0.4,0.5,1", "executorRunTime") ==
        "[0.0,0.0,40.0,40.0]");
  CHECK(fields_of(store, "stages/0/0?withSummaries=true&details=false&quantiles=0,1", "failedTasks") ==
        "[0.0,2.0]");
  CHECK(fields_of(store, "executors", "id") == R"("driver" "0")");
  CHECK(fields_of(store, "allexecutors", "isActive") == "true false true");
  CHECK(fields_of(store, "storage/rdd/1", "blockName") == R"("rdd_1_0" "rdd_1_1")");
  CHECK(fields_of(store, "/api/v1/applications?status=completed&minDate=2025-01-31", "id") == R"("story")");
  for (const std::string query :
       {"status=running", "minDate=2025-02-01", "maxEndDate=2025-01-31", "limit=0"}) {
    CHECK(get(store, "/api/v1/applications?" + query).body == "[]");
  }
}

TEST_CASE("a wrong request gets a status and its cause") {
  Store store;
  tell_story(store);
  const auto refusal = [&store](const std::string& target) {
    const auto response = get(store, target);
    CHECK(response.content_type.starts_with("text/plain"));
    return std::to_string(response.status) + ' ' + response.body;
  };
  CHECK(refusal("jobs/9") == "404 unknown job: 9\n");
  CHECK(refusal("jobs/4294967296") == "404 unknown job: 4294967296\n");
  CHECK(refusal("stages/0/7") == "404 unknown attempt for stage 0: 7\n");
  CHECK(refusal("/api/v1/applications/\x1b") == "404 unknown app: \\x1b\n");
  for (const char* target : {"stages/2/0/taskSummary", "stages/0/0/x", "logs", "x", "/api/v1", "/metrics"}) {
    CHECK(refusal(target).starts_with("404"));
  }
  for (const char* target : {"jobs?status=x", "stages?details=x", "stages/0/0/taskList?offset=-1",
                             "stages/0/0/taskSummary?quantiles=nan", "stages/0/0/taskSummary?quantiles=1.1",
                             "/api/v1/applications?minDate=today"}) {
    CHECK(refusal(target).starts_with("400"));
  }
  CHECK(get(store, "/index.html").status == 0);
}

TEST_CASE("a label of a metric stays on its line") {
  Store store;
  tell_story(store);
  const std::string name = R"("<i>\"a\\b\"</i>\\n\\t\\x1b[0m é")";
  CHECK(get(store, "/metrics/prometheus/")
            .body.find("iskra_actor_queued_messages{application_id=\"story\",application_name=" + name +
                       ",actor=" + name + ",actor_id=\"7\"} 12\n") != std::string::npos);
}

}  // namespace
}  // namespace iskra::test
