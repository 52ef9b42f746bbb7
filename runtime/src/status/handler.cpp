// The paths and parameters of the REST API and the metrics.
#include "status/handler.hpp"

#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>

#include <algorithm>
#include <cctype>
#include <span>
#include <utility>

#include "config/values.hpp"
#include "status/rest.hpp"
#include "status/spark_words.hpp"
#include "status/store.hpp"

namespace iskra::detail::status {
namespace {

using Segments = std::span<const std::string>;

[[noreturn]] void refuse_unknown(std::string_view kind, std::string_view name) {
  throw Error(ErrorKind::not_found, concat("unknown ", kind, ": ", name));
}

int id_in_path(std::string_view kind, std::string_view segment) {
  const std::int64_t id = parse_int(segment).value_or(-1);
  if (id < 0 || !std::in_range<int>(id)) refuse_unknown(kind, segment);
  return static_cast<int>(id);
}

/// A request's parameters. Each getter throws ErrorKind::invalid_argument for a value that cannot be right.
class Parameters {
 public:
  explicit Parameters(const Request& request) : query_(request.query) {}

  bool flag(const std::string& name, bool fallback) const {
    const std::string* text = find(name);
    if (text == nullptr) return fallback;
    const std::optional<bool> value = parse_bool(*text);
    if (!value) refuse(name, *text, "true or false");
    return *value;
  }

  std::size_t count(const std::string& name, std::size_t fallback) const {
    const std::string* text = find(name);
    if (text == nullptr) return fallback;
    const std::int64_t value = parse_int(*text).value_or(-1);
    if (value < 0) refuse(name, *text, "a whole number from 0");
    return static_cast<std::size_t>(value);
  }

  /// Every value given, in capitals.
  std::vector<std::string> choices(const std::string& name, std::string_view allowed) const {
    std::vector<std::string> chosen;
    const std::vector<std::string> words = split_list(allowed, '|');
    for (auto [next, end] = query_.equal_range(name); next != end; ++next) {
      const std::string given = lower_case(next->second);
      const auto word = std::ranges::find(words, given, lower_case);
      if (word == words.end()) refuse(name, next->second, concat("one of ", allowed));
      chosen.emplace_back(*word);
    }
    return chosen;
  }

  std::vector<double> quantiles() const {
    const std::string* text = find("quantiles");
    if (text == nullptr) return {};
    std::vector<double> all;
    for (const std::string& piece : comma_list(*text)) all.push_back(parse_double(piece).value_or(-1));
    if (all.empty() || all.size() > 1001 ||
        !std::ranges::all_of(all, [](double each) { return each >= 0 && each <= 1; })) {
      refuse("quantiles", *text, "up to 1001 numbers from 0 to 1, separated by commas");
    }
    return all;
  }

  /// As "2025-01-31", or as the API writes them, in which form they sort as text.
  std::optional<std::string> date(const std::string& name) const {
    const std::string* text = find(name);
    if (text == nullptr) return std::nullopt;
    const std::string whole = text->size() == 10 ? *text + "T00:00:00.000GMT" : *text;
    const auto fits = [](char given, char pattern) {
      return pattern == '0' ? given >= '0' && given <= '9' : given == pattern;
    };
    if (!std::ranges::equal(whole, std::string_view("0000-00-00T00:00:00.000GMT"), fits)) {
      refuse(name, *text, "a date such as 2025-01-31 or 2025-01-31T09:30:00.000GMT");
    }
    return whole;
  }

 private:
  const std::string* find(const std::string& name) const {
    const auto entry = query_.find(name);
    return entry == query_.end() ? nullptr : &entry->second;
  }

  [[noreturn]] static void refuse(std::string_view name, std::string_view value, std::string_view wanted) {
    throw Error(ErrorKind::invalid_argument, concat(name, " must be ", wanted, ", not ", quote(value)));
  }

  const std::multimap<std::string, std::string>& query_;
};

bool is_chosen(const std::vector<std::string>& choices, std::string_view word) {
  return choices.empty() || std::ranges::find(choices, word) != choices.end();
}

/// Answers one request under /api/v1.
class RestCall {
 public:
  RestCall(const State& state, const Request& request, std::string& body)
      : state_(state), request_(request), parameters_(request), json_(body) {}

  /// False if the path asks for the event log, which is not the state's to give.
  bool answer(Segments path) {
    const ApplicationState& application = state_.application;
    if (path.size() == 1 && path[0] == "version") {
      json_.value([&] { json_.field("spark", spark_version).field("iskra", application.info.version); });
      return true;
    }
    if (path.empty() || path[0] != "applications") refuse_path();
    if (path.size() > 1 && path[1] != application.info.id) refuse_unknown("app", path[1]);
    const bool names_attempt = path.size() > 2 && path[2] == application.info.attempt;
    if (path.size() == 1) {
      applications();
    } else if (const Segments rest = path.subspan(names_attempt ? 3 : 2); rest.empty()) {
      json_.value([&] { (names_attempt ? write_attempt : write_application)(json_, application); });
    } else if (rest.size() == 1 && rest[0] == "logs") {
      return false;
    } else {
      resource(rest[0], rest.subspan(1));
    }
    return true;
  }

 private:
  [[noreturn]] void refuse_path() const { refuse_unknown("path", request_.path); }

  /// The newest first.
  template <class Map, class Wanted, class Write>
  void list(const Map& all, const Wanted& is_wanted, const Write& write) {
    std::vector<const typename Map::mapped_type*> wanted;
    for (auto next = all.rbegin(); next != all.rend(); ++next) {
      if (is_wanted(next->second)) wanted.push_back(&next->second);
    }
    json_.array(wanted, [&](const auto* each) { json_.value([&] { write(json_, state_, *each); }); });
  }

  template <class Map, class Write>
  void one_of(const Map& all, std::string_view kind, std::string_view segment, const Write& write) {
    const auto entry = all.find(id_in_path(kind, segment));
    if (entry == all.end()) refuse_unknown(kind, segment);
    json_.value([&] { write(json_, state_, entry->second); });
  }

  void applications() {
    const ApplicationState& application = state_.application;
    const std::string start = rest_date(application.info.unix_time);
    const std::string end = rest_date(application.end).value_or("9998");
    const bool is_listed = is_chosen(parameters_.choices("status", "COMPLETED|RUNNING"),
                                     application.end ? "COMPLETED" : "RUNNING") &&
                           parameters_.count("limit", 1) > 0 &&
                           start >= parameters_.date("minDate").value_or(start) &&
                           start <= parameters_.date("maxDate").value_or(start) &&
                           end >= parameters_.date("minEndDate").value_or(end) &&
                           end <= parameters_.date("maxEndDate").value_or(end);
    json_.array(std::span(&application, is_listed ? 1 : 0),
                [&](const ApplicationState& only) { json_.value([&] { write_application(json_, only); }); });
  }

  void resource(std::string_view name, Segments path) {
    if (name == "jobs" && path.empty()) {
      const auto statuses = parameters_.choices("status", "RUNNING|SUCCEEDED|FAILED|UNKNOWN");
      list(
          state_.jobs, [&](const JobState& job) { return is_chosen(statuses, rest_name(job.status)); },
          write_job);
    } else if (name == "jobs" && path.size() == 1) {
      one_of(state_.jobs, "job", path[0], write_job);
    } else if (name == "stages") {
      stages(path);
    } else if ((name == "executors" || name == "allexecutors") && path.empty()) {
      list(
          state_.executors,
          [&](const ExecutorState& each) { return !each.removed || name == "allexecutors"; }, write_executor);
    } else if (name == "storage" && path.size() == 1 && path[0] == "rdd") {
      list(
          state_.rdds, [](const CachedRdd& rdd) { return rdd.cached_partitions > 0; }, write_rdd);
    } else if (name == "storage" && path.size() == 2 && path[0] == "rdd") {
      one_of(state_.rdds, "rdd", path[1], write_rdd);
    } else if (name == "environment" && path.empty()) {
      json_.value([&] { write_environment(json_, state_.application); });
    } else if (name == "allmiscellaneousprocess" && path.empty()) {
      json_.raw("[]");
    } else {
      refuse_path();
    }
  }

  void stages(Segments path) {
    StageQuery query{parameters_.flag("details", !path.empty()), parameters_.flag("withSummaries", false),
                     parameters_.quantiles(), parameters_.choices("taskStatus", task_statuses)};
    if (query.quantiles.empty()) {
      query.quantiles = path.size() == 3 ? std::vector{0.05, 0.25, 0.5, 0.75, 0.95}
                                         : std::vector{0.0, 0.25, 0.5, 0.75, 1.0};
    }
    const auto write = [&query](JsonWriter& json, const State& state, const StageState& stage) {
      write_stage(json, state, stage, query);
    };
    if (path.empty()) {
      const auto statuses = parameters_.choices("status", "ACTIVE|COMPLETE|FAILED|PENDING|SKIPPED");
      return list(
          state_.stages, [&](const StageState& each) { return is_chosen(statuses, rest_name(each.status)); },
          write);
    }
    const StageId id = id_in_path("stage", path[0]);
    std::vector<const StageState*> attempts;
    for (auto next = state_.stages.lower_bound({id, 0});
         next != state_.stages.end() && next->first.first == id; ++next) {
      attempts.push_back(&next->second);
    }
    if (attempts.empty()) refuse_unknown("stage", path[0]);
    const auto write_one = [&](const StageState* stage) {
      json_.value([&] { write(json_, state_, *stage); });
    };
    if (path.size() == 1) return json_.array(attempts, write_one);

    const std::string kind = concat("attempt for stage ", id);
    const auto entry = state_.stages.find({id, id_in_path(kind, path[1])});
    if (entry == state_.stages.end()) refuse_unknown(kind, path[1]);
    const StageState& stage = entry->second;
    if (path.size() == 2) return write_one(&stage);
    if (path.size() == 3 && path[2] == "taskList") return task_list(stage);
    if (path.size() > 3 || path[2] != "taskSummary") refuse_path();
    if (!has_task_summary(stage)) {
      throw Error(ErrorKind::not_found,
                  concat("no task of stage ", id, ", attempt ", path[1], " has succeeded yet"));
    }
    json_.value([&] { write_task_summary(json_, stage, query.quantiles); });
  }

  void task_list(const StageState& stage) {
    const auto orders =
        parameters_.choices("sortBy", "ID|runtime|-runtime|INCREASING_RUNTIME|DECREASING_RUNTIME");
    std::string order = orders.empty() ? "ID" : orders.front();
    if (order.ends_with("runtime"))
      order = order.starts_with('-') ? "DECREASING_RUNTIME" : "INCREASING_RUNTIME";
    json_.array(
        page_of_tasks(stage, parameters_.choices("status", task_statuses), order,
                      parameters_.count("offset", 0), parameters_.count("length", 20)),
        [&](const TaskState* task) { json_.value([&] { write_task(json_, state_, stage, *task); }); });
  }

  static constexpr std::string_view task_statuses = "RUNNING|SUCCESS|FAILED|KILLED|UNKNOWN";

  const State& state_;
  const Request& request_;
  Parameters parameters_;
  JsonWriter json_;
};

Response answer_metrics(Store& store, const Request& request, Segments path) {
  Response response{.content_type = "text/plain; version=0.0.4; charset=utf-8"};
  if (path.size() == 1 && path[0] == "prometheus") {
    response.body = driver_metrics(*store.read());
  } else if (path.size() == 2 && path[0] == "executors" && path[1] == "prometheus") {
    response.body = executor_metrics(*store.read());
  } else {
    refuse_unknown("path", request.path);
  }
  return response;
}

Response answer_rest(Store& store, const std::function<std::string()>& zipped_logs, const Request& request,
                     Segments path) {
  Response response{.content_type = "application/json"};
  if (RestCall(*store.read(), request, response.body).answer(path)) return response;
  if (!zipped_logs) throw Error(ErrorKind::not_found, "there is no event log; see spark.eventLog.enabled");
  std::string name = concat("eventLogs-", path[1]);
  std::ranges::replace_if(
      name, [](unsigned char each) { return each != '-' && (each >= 0x80 || std::isalnum(each) == 0); }, '_');
  return {.content_type = "application/octet-stream", .body = zipped_logs(), .download_name = name + ".zip"};
}

}  // namespace

Handler make_handler(Store& store, std::function<std::string()> zipped_logs) {
  return [&store, zipped_logs = std::move(zipped_logs)](const Request& request) -> std::optional<Response> {
    const std::vector<std::string> segments = split_list(request.path, '/', false);
    const Segments path = segments;
    try {
      if (!path.empty() && path[0] == "metrics") return answer_metrics(store, request, path.subspan(1));
      if (path.size() < 2 || path[0] != "api" || path[1] != "v1") return std::nullopt;
      return answer_rest(store, zipped_logs, request, path.subspan(2));
    } catch (const Error& error) {
      const ErrorKind kind = error.kind();
      return Response{.status = kind == ErrorKind::not_found          ? 404
                                : kind == ErrorKind::invalid_argument ? 400
                                                                      : 500,
                      .content_type = "text/plain; charset=utf-8",
                      .body = one_line(error.what()) + '\n'};
    }
  };
}

}  // namespace iskra::detail::status
