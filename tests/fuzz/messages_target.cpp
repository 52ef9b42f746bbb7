// The messages and replies that pass between a driver and its executors.

#include "target.hpp"

#include <iskra/scheduler/messages.hpp>
#include <iskra/storage/block_messages.hpp>

#include <algorithm>

namespace iskra::fuzz {
namespace {

using detail::MessageType;
using detail::MessageTypeOf;

struct Catalogue {
  template <class M>
  void add(const M& example = {}) {
    const MessageType* type = &MessageTypeOf<M>::value;
    const auto index = static_cast<std::size_t>(std::ranges::find(types, type) - types.begin());
    if (index == types.size()) types.push_back(type);
    seeds.push_back(with_choice(index, encode(example).view()));
  }

  template <class P, class... Ms>
  void add_protocol(Messages<Ms...> /*list*/) {
    ((add<Ms>(), add<detail::ReplyMessage<ReplyOf<P, Ms>>>()), ...);
  }

  template <class... Ps>
  void add_protocols() {
    (add_protocol<Ps>(typename Ps::Messages{}), ...);
  }

  std::vector<const MessageType*> types;
  Inputs seeds;
};

Catalogue make_catalogue() {
  Catalogue catalogue;
  catalogue.add_protocols<ExecutorProtocol, DriverProtocol, TrackerProtocol, BlockServerProtocol>();

  const Bytes bytes("some bytes");
  catalogue.add(
      LaunchTask{.task_set = TaskSetDescription{.lineage = bytes, .properties = {{"key", "value"}}}});
  catalogue.add(Heartbeat{"1", {{1, 2}, {3, 4}}});
  catalogue.add(MapOutputStatuses{.servers = {{"1", "host", bytes}}, .outputs = {{0, 7}, {}}});
  catalogue.add(BlockData{.fragments = {{0, 10, 1}}, .payload = bytes, .fault = BlockFault{1, "gone"}});
  for (const TaskEndReason& reason : std::initializer_list<TaskEndReason>{
           TaskSuccess{bytes, {{1, bytes}}}, TaskSuccess{MapStatus{9, {1, 2}}},
           ExceptionFailure{"Error", "text"}, FetchFailure{.executor = "1", .message = "text"},
           TaskKilled{"text"}}) {
    catalogue.add(StatusUpdate{.executor = "1", .reason = reason});
  }
  return catalogue;
}

const Catalogue& catalogue() {
  static const Catalogue all = make_catalogue();
  return all;
}

bool read_messages(std::string_view input) {
  const detail::MessageCodec& codec = *catalogue().types[take_choice(input, catalogue().types.size())]->codec;
  detail::AnyMessage message;
  if (!is_accepted([&] { message = codec.decode(Bytes(std::string(input))); })) return false;

  codec.text(message.get());
  std::string again(codec.size(message.get()), '\0');
  codec.encode(again.data(), message.get());
  // A map's entries may come in any order, so only the size must be the same.
  invariant(again.size() == input.size(), "a message encodes to as many bytes as it was decoded from");
  codec.decode(Bytes(std::move(again)));
  return true;
}

}  // namespace

Target messages_target() {
  return {"messages", [] { return catalogue().seeds; }, read_messages};
}

}  // namespace iskra::fuzz
