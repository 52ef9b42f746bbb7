#pragma once

#include "env/sender.hpp"
#include "inbox/mailbox.hpp"
#include "wire/frames.hpp"
#include "wire/link.hpp"

#include <iskra/actors/actor.hpp>

#include <boost/unordered/unordered_flat_map.hpp>

#include <cstdint>
#include <memory>
#include <optional>

namespace iskra::detail {

/// The actor that opens, reads and ends the connections of one lane, and routes what arrives to inboxes and
/// askers. It never waits, and never stops reading, so a reply is never stuck behind a full inbox.
class Dispatcher final : public Actor {
 public:
  struct Dial {
    std::shared_ptr<Link> link;
    RpcAddress address;
  };

  struct Accepted {
    std::shared_ptr<Link> link;
    std::unique_ptr<Connection> connection;
  };

  struct Readable {
    std::uint64_t link;
  };

  struct Abort {
    std::uint64_t link;
    AskFailed failure;
  };

  struct ShutDown {
    std::shared_ptr<void> closing;
  };

  explicit Dispatcher(std::shared_ptr<Environment> environment);
  ~Dispatcher() override;

  void receive(Dial dial);
  void receive(Accepted accepted);
  void receive(Readable readable);
  void receive(const Abort& abort);
  void receive(ShutDown shut_down);

 private:
  struct Session {
    Session(std::shared_ptr<Link> own_link, FrameReader::Buffer& buffer)
        : link(std::move(own_link)), reader(buffer) {}

    std::shared_ptr<Link> link;
    std::shared_ptr<Connection> connection;
    std::shared_ptr<const Origin> origin;  ///< That of the last messages, which the next ones often share.
    bool is_greeted = false;
    FrameReader reader;
    std::optional<RpcAddress> dialled;
    ActorRef<Outbox> outbox;
    Timer handshake_timer;
    std::uint64_t instance = 0;
  };

  Environment& environment() const noexcept { return *caller_.environment; }
  Session& add_session(std::shared_ptr<Link> link);
  void open(Session& session, std::unique_ptr<Connection> connection);

  /// These return why the session must end, if it must.
  std::optional<AskFailed> read(Session& session);
  std::optional<AskFailed> handle(Session& session, const Frame& frame);

  void greet(Session& session, const Frame& frame);
  void route(Session& session, const Run& run);
  void answer(Session& session, const Run& run);
  void complete(Session& session, const Frame& frame);

  /// Ends a link of any lane: at once if it is this one's.
  void end(Link& link, const AskFailed& reason);
  void end(std::uint64_t link, const AskFailed& reason);

  Sender caller_;
  const Hello hello_;
  boost::unordered_flat_map<std::uint64_t, std::unique_ptr<Session>> sessions_;
  std::shared_ptr<void> closing_;
  bool is_closing_ = false;
  FrameReader::Buffer read_buffer_;
};

}  // namespace iskra::detail
