#include "deploy/yarn/client.hpp"

#include <iskra/base/text.hpp>

#include "deploy/yarn/ids.hpp"

namespace iskra::detail::yarn {
namespace {

constexpr auto pause_between_asking = std::chrono::milliseconds(50);

template <class Reply>
Reply ask_about(ResourceManager& manager, const std::string& method, const wire::ApplicationId& application,
                const Patience& patience) {
  wire::ApplicationRequest request;
  *request.mutable_application() = application;
  try {
    return manager.call<Reply>(method, request, patience);
  } catch (const RemoteError& error) {
    if (!error.is("ApplicationNotFoundException")) throw;
    throw Error(ErrorKind::not_found, "YARN does not know " + name_of(application));
  }
}

}  // namespace

bool has_ended(const wire::Report& report) { return report.state() >= wire::Report::FINISHED; }

Client::Client(const HadoopCluster& cluster, Duration patience, std::stop_token stop)
    : manager_(cluster.client_addresses, "ApplicationClientProtocolPB", cluster.user),
      patience_(patience),
      stop_(std::move(stop)) {}

wire::NewApplicationReply Client::new_application() {
  return manager_.call<wire::NewApplicationReply>("getNewApplication", wire::Nothing(), patience());
}

void Client::submit(const wire::Submission& submission) {
  const auto refusal = [&](std::string_view cause) {
    return Error(ErrorKind::refused, concat("YARN refused ", name_of(submission.application()), ": ", cause));
  };
  wire::SubmitRequest request;
  *request.mutable_submission() = submission;
  bool is_known = false;
  const Patience acceptance = Patience::of(4 * patience_, stop_);
  do {
    try {
      if (!std::exchange(is_known, true))
        manager_.call<wire::Nothing>("submitApplication", request, patience());
      const wire::Report now = report(submission.application());
      if (now.state() == wire::Report::FAILED) throw refusal(without_stack_trace(now.diagnostics()));
      if (now.state() >= wire::Report::ACCEPTED) return;
    } catch (const RemoteError& error) {
      throw refusal(error.what());
    } catch (const Error& error) {
      // A ResourceManager that fails over may not have saved it yet.
      if (error.kind() != ErrorKind::not_found) throw;
      is_known = false;
    }
  } while (acceptance.pause(pause_between_asking));
  throw Error(ErrorKind::timeout,
              concat("YARN has not accepted ", name_of(submission.application()), " within ", 4 * patience_));
}

wire::Report Client::report(const wire::ApplicationId& application) {
  return ask_about<wire::ReportReply>(manager_, "getApplicationReport", application, patience()).report();
}

void Client::kill(const wire::ApplicationId& application) {
  const Patience until = patience();
  while (!ask_about<wire::DoneReply>(manager_, "forceKillApplication", application, until).is_done()) {
    if (!until.pause(pause_between_asking)) {
      throw Error(ErrorKind::timeout,
                  concat("YARN has not killed ", name_of(application), " within ", patience_));
    }
  }
}

Racks Client::racks() {
  wire::NodesRequest request;
  request.add_states(wire::NodesRequest::RUNNING);
  const auto reply = manager_.call<wire::NodesReply>("getClusterNodes", request, patience());
  Racks racks;
  for (const wire::NodeReport& node : reply.nodes()) racks[node.node().host()] = node.rack();
  return racks;
}

std::string Client::master_logs(const wire::AttemptId& attempt) {
  try {
    wire::AttemptRequest request;
    *request.mutable_attempt() = attempt;
    const auto found = manager_.call<wire::AttemptReply>("getApplicationAttemptReport", request, patience());
    if (!found.attempt().has_master()) return {};
    wire::ContainersRequest container;
    *container.add_containers() = found.attempt().master();
    return manager_.call<wire::ContainerReply>("getContainerReport", container, patience())
        .details()
        .log_url();
  } catch (const RemoteError&) {
    return {};
  }
}

}  // namespace iskra::detail::yarn
