#include "deploy/kubernetes/pod_state.hpp"

#include <iskra/base/log.hpp>

#include "config/values.hpp"

namespace iskra::detail::kubernetes {
namespace {

/// Conditions, events and the states of containers all have these two fields.
std::string reason_in(const json::value& holder) {
  const std::string reason = text_at(holder, "/reason");
  const std::string message(trim(text_at(holder, "/message")));
  return concat(reason, reason.empty() || message.empty() ? "" : ": ", message);
}

const json::value* condition_of(const json::value& pod, std::string_view type, std::string_view status) {
  for (const json::value& condition : list_at(pod, "/status/conditions")) {
    if (text_at(condition, "/type") == type && text_at(condition, "/status") == status) return &condition;
  }
  return nullptr;
}

std::optional<int> exit_code_in(const json::value& container) {
  const std::int64_t* code = value_at(container, "/state/terminated/exitCode").if_int64();
  return code ? std::optional(static_cast<int>(*code)) : std::nullopt;
}

/// False if the container is not held up.
bool take_obstacle(PodState& state, const json::value& container) {
  const json::value& waiting = value_at(container, "/state/waiting");
  const std::string reason = text_at(waiting, "/reason");
  if (reason.empty() || reason == "ContainerCreating" || reason == "PodInitializing") return false;
  const bool is_final = reason == "InvalidImageName" || reason == "ErrImageNeverPull";
  state.phase = is_final ? PodState::Phase::rejected : PodState::Phase::stuck;
  state.reason = reason_in(waiting);
  return true;
}

/// False if no init container has failed.
bool take_init_failure(PodState& state, const json::value& pod) {
  for (const json::value& container : list_at(pod, "/status/initContainerStatuses")) {
    const int exit_code = exit_code_in(container).value_or(0);
    if (exit_code == 0) continue;
    state.phase = PodState::Phase::rejected;
    state.reason = concat("its init container ", text_at(container, "/name"), " exited with status ",
                          exit_code, ". ", reason_in(value_at(container, "/state/terminated")));
    return true;
  }
  return false;
}

void take_progress(PodState& state, const json::value& pod, const json::value& container) {
  if (!value_at(container, "/state/running").is_null()) {
    state.phase = PodState::Phase::running;
    return;
  }
  for (const json::value& earlier : list_at(pod, "/status/initContainerStatuses")) {
    if (take_obstacle(state, earlier)) return;
  }
  if (take_obstacle(state, container)) return;
  const json::value* unscheduled = condition_of(pod, "PodScheduled", "False");
  state.reason = unscheduled          ? reason_in(*unscheduled)
                 : state.node.empty() ? "not scheduled yet"
                                      : concat("starting on ", state.node);
}

}  // namespace

PodState state_of(const json::value& pod) {
  using enum PodState::Phase;
  PodState state;
  state.node = text_at(pod, "/spec/nodeName");
  state.container = text_at(pod, "/metadata/annotations/kubectl.kubernetes.io~1default-container");
  // A sidecar may keep the Pod's own phase at Running.
  const json::value& container = item_named(list_at(pod, "/status/containerStatuses"), state.container);
  const json::value& end = value_at(container, "/state/terminated");
  const std::string end_reason = text_at(end, "/reason");
  const bool never_ran = end_reason == "StartError" || end_reason == "ContainerCannotRun" ||
                         end_reason == "ContainerStatusUnknown";
  if (!never_ran) state.exit_code = exit_code_in(container);
  state.has_started = state.exit_code || !value_at(container, "/state/running").is_null();
  state.last_output = text_at(end, "/message");

  const bool has_failed = text_at(pod, "/status/phase") == "Failed";
  const json::value* disruption = condition_of(pod, "DisruptionTarget", "True");
  const bool is_deleted = !text_at(pod, "/metadata/deletionTimestamp").empty();
  if (end_reason == "OOMKilled" && state.exit_code != 0) {
    state.phase = ended;
    state.is_out_of_memory = true;
    state.reason = end_reason;
  } else if (has_failed && text_at(pod, "/status/reason") == "Evicted") {
    // By the node, perhaps for what this very Pod used.
    state.phase = rejected;
    state.reason = reason_in(value_at(pod, "/status"));
  } else if (is_deleted || (disruption && has_failed)) {
    state.phase = taken;
    state.reason = disruption ? reason_in(*disruption) : "it was deleted";
  } else if (state.exit_code) {
    state.phase = ended;
  } else if (has_failed || never_ran) {
    if (take_init_failure(state, pod)) return state;
    state.phase = rejected;
    state.reason = reason_in(text_at(pod, "/status/reason").empty() ? end : value_at(pod, "/status"));
  } else {
    take_progress(state, pod, container);
  }
  return state;
}

std::string last_warning(const Api& api, const json::value& pod) {
  std::string newest;
  std::string words;
  try {
    const std::string fields = concat("type=Warning,involvedObject.uid=", text_at(pod, "/metadata/uid"));
    for (const json::value& event :
         api.impatient().list(Resource::events, {{"fieldSelector", fields}}).items) {
      const std::string time = text_at(event, "/lastTimestamp");
      if (time < newest) continue;
      newest = time;
      words = reason_in(event);
    }
  } catch (const Error& error) {
    log_debug(error.what());
  }
  return words;
}

}  // namespace iskra::detail::kubernetes
