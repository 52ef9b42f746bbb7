#include "deploy/yarn/node_managers.hpp"

#include "deploy/yarn/containers.hpp"

namespace iskra::detail::yarn {
namespace {

/// Each thread's stack counts as the container's virtual memory.
constexpr std::size_t most_node_calls = 8;
constexpr auto node_call_time = std::chrono::seconds(30);

bool is_plain_word(std::string_view text) { return text.find_first_of("'\"\\$`<{}\n") == text.npos; }

void throw_first_failure(const google::protobuf::RepeatedPtrField<wire::ContainerFailure>& failures) {
  if (failures.empty()) return;
  throw Error(ErrorKind::refused, without_stack_trace(failures[0].exception().message()));
}

}  // namespace

std::vector<std::pair<NodeManagers::Order, std::string>> NodeManagers::advance() {
  std::vector<std::pair<Order, std::string>> failed;
  running_.remove_if([&](std::pair<Order, std::future<void>>& call) {
    if (call.second.wait_for(Duration::zero()) != std::future_status::ready) return false;
    try {
      call.second.get();
    } catch (const std::exception& error) {
      failed.emplace_back(call.first, error.what());
    }
    return true;
  });
  for (; !queued_.empty() && running_.size() < most_node_calls; queued_.pop_front()) {
    running_.emplace_back(queued_.front(), std::async(std::launch::async,
                                                      [this, order = queued_.front()] { carry_out(order); }));
  }
  return failed;
}

void NodeManagers::carry_out(const Order& order) const {
  const Patience patience = Patience::of(node_call_time, stop_.get_token());
  const wire::NodeId& node = order.container.node();
  HadoopConnection connection({node.host(), static_cast<std::uint16_t>(node.port())},
                              "ContainerManagementProtocolPB", order.node_token, patience);
  if (!order.is_start) {
    wire::ContainersRequest request;
    *request.add_containers() = order.container.id();
    wire::StopReply reply;
    connection.call("stopContainers", request, reply, patience);
    return throw_first_failure(reply.failures());
  }
  Variables variables{{executor_id_variable, order.executor}};
  if (!order.rack.empty() && is_plain_word(order.rack)) variables.emplace_back(rack_variable, order.rack);
  wire::StartRequest request;
  wire::StartRequest::Start& start = *request.add_starts();
  *start.mutable_launch() = executor_launch(conf_, launch_file_, std::move(variables));
  *start.mutable_token() = order.container.token();
  wire::StartReply reply;
  connection.call("startContainers", request, reply, patience);
  throw_first_failure(reply.failures());
}

}  // namespace iskra::detail::yarn
