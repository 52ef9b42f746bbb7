#pragma once

#include <iskra/actors/node.hpp>
#include <iskra/rpc/rpc_endpoint_ref.hpp>

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <utility>

namespace iskra::detail {

/// Travels in place of a reply.
struct AskFailed {
  ErrorKind kind = ErrorKind::handler_failed;
  std::string cause;
};

/// What is remembered of an ask, to check its reply and to word its errors.
struct Question {
  const MessageType* type = nullptr;
  const MessageType* reply_type = nullptr;
  EndpointId receiver;
  RpcTimeout timeout;
  std::uint64_t link = 0;  ///< The only link that may answer; zero for a local ask.
  std::string asker;       ///< Set only while messages are observed.
};

/// The asks that await a reply, under one timer. Each ends once. Any thread may call it, and callbacks run on
/// the thread that ends the ask.
class AskTable : public std::enable_shared_from_this<AskTable> {
 public:
  explicit AskTable(Node& node) : node_(node) {}

  /// Returns the ask's id; or fails it and returns zero, after `close`.
  std::uint64_t add(Question question, ReplyCallback callback);

  /// Nothing if the ask has ended.
  std::optional<Question> find(std::uint64_t id, std::uint64_t link) const;

  /// Ends the ask with a reply or an AskFailed, unless it has ended.
  void complete(std::uint64_t id, AnyMessage& reply);
  void fail(std::uint64_t id, const AskFailed& failure);

  void fail_link(std::uint64_t link, const AskFailed& failure);

  /// Fails every ask, and those to come. The node is not touched afterwards.
  void close();

 private:
  using Deadlines = std::set<std::pair<Instant, std::uint64_t>>;

  struct Entry {
    Question question;
    ReplyCallback callback;
    Deadlines::iterator deadline;
  };

  using Entries = std::map<std::uint64_t, Entry>;

  Entries::node_type take(std::uint64_t id);
  void arm(Instant deadline, Instant now);
  void expire();

  Node& node_;
  mutable std::mutex mutex_;
  Entries entries_;
  Deadlines deadlines_;
  std::uint64_t last_id_ = 0;
  Instant armed_ = Instant::max();
  Timer timer_;
  bool closed_ = false;
};

}  // namespace iskra::detail
