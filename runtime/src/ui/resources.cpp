#include "ui/resources.hpp"

#include "config/redaction.hpp"
#include "ui/stage_json.hpp"

#include <iskra/base/text.hpp>

#include <boost/json/serialize.hpp>

#include <array>
#include <cinttypes>
#include <cstdio>
#include <utility>

namespace iskra::detail::ui {
namespace {

using boost::json::array;
using boost::json::object;
using boost::json::value;
using status::State;

array pairs_json(const Properties& properties) {
  array pairs;
  for (const auto& [key, text] : properties) pairs.push_back(object{{"key", key}, {"value", text}});
  return pairs;
}

value application_json(const State& state) {
  const status::ApplicationState& application = state.application;
  return object{{"id", application.info.id},
                {"name", application.info.name},
                {"user", application.info.user},
                {"start", micros(application.info.unix_time)},
                {"end", micros(application.end)},
                {"now", micros(application.now)},
                {"droppedEvents", application.dropped_events},
                {"jobs", state.totals.jobs},
                {"failedJobs", state.totals.failed_jobs},
                {"counts", counts_json(state.totals.tasks)}};
}

value jobs_json(const State& state) {
  static constexpr std::array statuses{"running", "succeeded", "failed", "unknown"};
  array jobs;
  for (const auto& [id, job] : state.jobs) {
    jobs.push_back(object{{"id", id},
                          {"name", job.name},
                          {"description", job.description.value_or("")},
                          {"group", job.group.value_or("")},
                          {"status", statuses.at(static_cast<std::size_t>(job.status))},
                          {"failure", job.failure.value_or("")},
                          {"start", micros(job.submitted)},
                          {"end", micros(job.completed)},
                          {"stages", array(job.stages.begin(), job.stages.end())},
                          {"skippedStages", array(job.skipped_stages.begin(), job.skipped_stages.end())},
                          {"doneStages", job.completed_stages.size()},
                          {"tasks", job.tasks - job.skipped_tasks},
                          {"done", job.completed_indices},
                          {"counts", counts_json(job.counts)}});
  }
  return jobs;
}

value stages_json(const State& state) {
  array stages;
  for (const auto& [id, stage] : state.stages) stages.push_back(stage_summary(stage, state.application.now));
  return stages;
}

value executors_json(const State& state) {
  array executors;
  for (const auto& [id, executor] : state.executors) {
    executors.push_back(object{{"id", id},
                               {"host", executor.info.host},
                               {"cores", executor.info.cores},
                               {"memory", executor.info.memory_bytes},
                               {"logs", pairs_json(executor.info.logs)},
                               {"start", micros(executor.added)},
                               {"end", micros(executor.removed)},
                               {"reason", executor.removal_reason},
                               {"counts", counts_json(executor.counts)},
                               {"taskTime", micros(executor.task_time)},
                               {"totals", metrics_json(executor.totals)},
                               {"cachedMemory", executor.cached_memory_bytes},
                               {"cachedDisk", executor.cached_disk_bytes}});
  }
  return executors;
}

object rdd_json(const status::CachedRdd& rdd, bool is_released) {
  static constexpr std::array levels{"None", "Memory", "Disk", "Memory and disk"};
  std::map<std::string, std::pair<int, status::BlockSize>> by_executor;
  for (const auto& [block, size] : rdd.blocks) {
    auto& [count, total] = by_executor[block.second];
    ++count;
    total.memory_bytes += size.memory_bytes;
    total.disk_bytes += size.disk_bytes;
  }
  array places;
  for (const auto& [executor, held] : by_executor) {
    places.push_back(object{{"executor", executor},
                            {"partitions", held.first},
                            {"memory", held.second.memory_bytes},
                            {"disk", held.second.disk_bytes}});
  }
  return {{"id", rdd.info.id},
          {"name", rdd.info.name},
          {"level", levels.at(static_cast<std::size_t>(rdd.info.storage))},
          {"isReleased", is_released},
          {"partitions", rdd.info.partitions},
          {"cached", rdd.cached_partitions},
          {"memory", rdd.size.memory_bytes},
          {"disk", rdd.size.disk_bytes},
          {"places", std::move(places)}};
}

value storage_json(const State& state) {
  array rdds;
  for (const auto& [id, rdd] : state.rdds) rdds.push_back(rdd_json(rdd, false));
  for (const status::CachedRdd& rdd : state.released_rdds) rdds.push_back(rdd_json(rdd, true));
  return rdds;
}

value settings_json(const State& state) {
  const event::EnvironmentUpdate& environment = state.application.environment;
  // A log of Spark's has been redacted too, but by fewer rules.
  const auto shown = [](const Properties& properties) {
    return pairs_json(Redaction().applied_to(properties));
  };
  return object{{"settings", shown(environment.settings)}, {"system", shown(environment.system)}};
}

value recoveries_json(const State& state) {
  array recoveries;
  for (const auto& [time, what] : state.recoveries) {
    recoveries.push_back(object{{"time", micros(time)},
                                {"path", name_of(what.path)},
                                {"stage", what.stage.value_or(-1)},
                                {"executor", what.executor},
                                {"detail", what.detail}});
  }
  return recoveries;
}

object actor_json(const status::ActorState& actor) {
  const ActorInfo& info = actor.info;
  array places;
  for (const ActorPlace& place : info.places) {
    places.push_back(object{{"executor", place.executor},
                            {"shards", place.shards},
                            {"actors", place.actors},
                            {"queued", place.queued},
                            {"rate", place.messages_per_second}});
  }
  array restarts;
  for (const ActorRestart& restart : info.last_restarts) {
    restarts.push_back(object{{"time", micros(restart.time.time_since_epoch())},
                              {"name", restart.name},
                              {"executor", restart.executor},
                              {"cause", restart.cause}});
  }
  return {{"id", info.id},
          {"name", info.name},
          {"parent", info.parent},
          {"shards", info.shards},
          {"state", info.state},
          {"exitReason", info.exit_reason},
          {"places", std::move(places)},
          {"handled", info.handled},
          {"restarts", info.restarts},
          {"deadMembers", info.dead_members},
          {"lastRestarts", std::move(restarts)}};
}

array history_json(const status::ActorState& actor) {
  array history;
  for (const status::ActorPoint& point : actor.history)
    history.push_back(array{micros(point.time), point.rate, point.queued});
  return history;
}

value actors_json(const State& state) {
  array actors;
  for (const auto& [id, actor] : state.actors) actors.push_back(actor_json(actor));
  return actors;
}

struct Listing {
  std::string_view name;
  value (*json)(const State&);
  bool follows_clock = false;
};

constexpr std::array listings{Listing{"application", application_json, true},
                              Listing{"jobs", jobs_json},
                              Listing{"stages", stages_json},
                              Listing{"executors", executors_json},
                              Listing{"storage", storage_json},
                              Listing{"settings", settings_json},
                              Listing{"recoveries", recoveries_json},
                              Listing{"actors", actors_json}};

std::string tasks_name(const std::pair<StageId, int>& attempt) {
  return concat("tasks/", attempt.first, '/', attempt.second);
}

template <class Data>
std::string unless_seen(const std::string& revision, std::string_view seen, const Data& data) {
  const std::string head = concat(R"({"revision":")", revision, '"');
  return revision == seen ? head + '}' : concat(head, R"(,"data":)", data(), '}');
}

}  // namespace

std::optional<std::string> resource(const State& state, std::string_view name, std::string_view seen) {
  for (const Listing& listing : listings) {
    if (listing.name != name) continue;
    // A task that runs may become its stage's slowest without any event.
    const bool ticks = listing.follows_clock || (name == "stages" && state.totals.tasks.active > 0);
    return unless_seen(concat(state.version, '-', ticks ? micros(state.application.now) : 0), seen,
                       [&] { return boost::json::serialize(listing.json(state)); });
  }
  const std::string text(name);
  if (std::int64_t id = 0; std::sscanf(text.c_str(), "history/%18" SCNd64, &id) == 1) {
    const auto actor = state.actors.find(id);
    if (actor == state.actors.end()) return std::nullopt;
    return unless_seen(concat(state.version), seen,
                       [&actor] { return boost::json::serialize(history_json(actor->second)); });
  }
  std::pair<StageId, int> attempt;
  if (std::sscanf(text.c_str(), "tasks/%9d/%9d", &attempt.first, &attempt.second) != 2) return std::nullopt;
  const auto found = state.stages.find(attempt);
  if (found == state.stages.end()) return std::nullopt;
  const status::StageState& stage = found->second;
  const status::TaskCounts& counts = stage.counts;
  const std::string revision = concat(counts.active, '-', counts.succeeded, '-', counts.failed, '-',
                                      counts.killed, '-', stage.tasks.size());
  return unless_seen(revision, seen, [&stage] { return stage_tasks(stage); });
}

std::vector<std::string> resource_names(const State& state) {
  std::vector<std::string> names;
  names.reserve(listings.size() + state.stages.size() + state.actors.size());
  for (const Listing& listing : listings) names.emplace_back(listing.name);
  for (const auto& [attempt, stage] : state.stages) names.push_back(tasks_name(attempt));
  for (const auto& [id, actor] : state.actors) names.push_back(concat("history/", id));
  return names;
}

}  // namespace iskra::detail::ui
