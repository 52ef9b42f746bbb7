#include "wire/dispatcher.hpp"

#include "env/environment.hpp"
#include "env/yield.hpp"
#include "wire/outbox.hpp"

#include <iskra/base/log.hpp>

namespace iskra::detail {
namespace {

// Then the other connections and actors of the loop get their turn.
constexpr int frames_per_turn = 64;

// How long a shutdown waits for peers to read what is left.
constexpr Duration linger = std::chrono::seconds(2);

AskFailed shut_down_here() { return {ErrorKind::stopped, "the sender's RPC environment has shut down"}; }

AskFailed failure_of(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const Error& ours) {
    return {ours.kind(), ours.what()};
  } catch (...) {
    return {ErrorKind::corrupt, error_text(error)};
  }
}

}  // namespace

Dispatcher::Dispatcher(std::shared_ptr<Environment> environment)
    : caller_{std::move(environment)},
      hello_{this->environment().self(), this->environment().instance(),
             this->environment().settings().credit_bytes, this->environment().settings().build_id,
             this->environment().settings().service_messages} {}

// Sessions remain if the loop has ended under the environment.
Dispatcher::~Dispatcher() {
  is_closing_ = true;
  std::vector<std::uint64_t> links;
  for (const auto& entry : sessions_) links.push_back(entry.first);
  for (const std::uint64_t link : links) end(link, shut_down_here());
}

Dispatcher::Session& Dispatcher::add_session(std::shared_ptr<Link> link) {
  const std::uint64_t id = link->id();
  Session& session = *(sessions_[id] = std::make_unique<Session>(std::move(link), read_buffer_));
  const Duration timeout = environment().settings().handshake_timeout;
  session.handshake_timer = after(timeout, [this, id, timeout] {
    end(id,
        {ErrorKind::timeout, concat("no handshake within ", timeout, " (spark.iskra.rpc.handshakeTimeout)")});
  });
  return session;
}

void Dispatcher::receive(Dial dial) {
  const std::uint64_t id = dial.link->id();
  const Lane lane = dial.link->lane();
  add_session(std::move(dial.link)).dialled = dial.address;
  try {
    check_key(environment().settings().key);
    when_ready(environment().transport()->connect(dial.address, lane, environment().settings()),
               [this, id](Future<std::unique_ptr<Connection>> connected) {
                 if (const auto error = connected.error()) return end(id, failure_of(error));
                 const auto session = sessions_.find(id);
                 if (session != sessions_.end()) open(*session->second, connected.get());
               });
  } catch (const std::exception&) {
    end(id, failure_of(std::current_exception()));
  }
}

void Dispatcher::receive(Accepted accepted) {
  open(add_session(std::move(accepted.link)), std::move(accepted.connection));
}

void Dispatcher::open(Session& session, std::unique_ptr<Connection> connection) {
  session.connection = std::move(connection);
  session.outbox = loop().spawn<Outbox>("Outbox", caller_.environment, session.link, session.connection,
                                        hello_frame(hello_));
  session.connection->watch(
      [dispatcher = self(this), id = session.link->id()] { dispatcher.send(Readable{id}); },
      [outbox = session.outbox] { outbox.send(Outbox::Flush{}); });
}

void Dispatcher::receive(Readable readable) {
  const auto session = sessions_.find(readable.link);
  if (session == sessions_.end()) return;
  if (const auto reason = read(*session->second)) end(readable.link, *reason);
}

void Dispatcher::receive(const Abort& abort) {
  const auto session = sessions_.find(abort.link);
  if (session == sessions_.end()) return;
  // A write fails when the peer has closed. What it sent before that is still to be read, and may say why.
  const bool reads_on = abort.failure.kind == ErrorKind::unreachable && session->second->connection;
  end(abort.link, reads_on ? read(*session->second).value_or(abort.failure) : abort.failure);
}

std::optional<AskFailed> Dispatcher::read(Session& session) {
  const SendingAs sending(caller_);
  const std::size_t max_body_bytes = environment().settings().max_message_bytes + frame_allowance_bytes;
  try {
    for (int left = frames_per_turn; left > 0; --left) {
      const auto frame =
          session.reader.next(*session.connection, session.is_greeted ? max_body_bytes : max_hello_bytes);
      if (!frame) return std::nullopt;
      if (auto reason = handle(session, *frame)) return reason;
    }
  } catch (...) {
    return failure_of(std::current_exception());
  }
  session.reader.end_turn();
  send_after_others(self(this), Readable{session.link->id()});
  return std::nullopt;
}

std::optional<AskFailed> Dispatcher::handle(Session& session, const Frame& frame) {
  if (!session.is_greeted) {
    greet(session, frame);
    return std::nullopt;
  }
  switch (frame.kind) {
    case FrameKind::hello:
      throw_undecodable("a second hello");
    case FrameKind::messages:
      route(session, parse_run(frame.body));
      break;
    case FrameKind::reply:
    case FrameKind::failure:
      complete(session, frame);
      break;
    case FrameKind::credit:
      session.link->refund(decode<std::vector<Refund>>(frame.body));
      break;
    case FrameKind::claim: {
      const AskFailed replaced{ErrorKind::unreachable, "the peer has replaced the connection"};
      const auto older =
          environment().links().superseded_by(session.link, session.instance, decode<Claim>(frame.body));
      if (older == session.link) return replaced;
      if (older) end(*older, replaced);
      break;
    }
    case FrameKind::goodbye:
      return AskFailed{ErrorKind::stopped, "it has shut down"};
  }
  return std::nullopt;
}

void Dispatcher::greet(Session& session, const Frame& frame) {
  const Hello hello = check_hello(frame, hello_);
  for (const auto& stale : environment().links().outlived_by(hello)) {
    end(*stale, {ErrorKind::unreachable, "the peer has restarted"});
  }
  session.is_greeted = true;
  session.instance = hello.instance;
  session.handshake_timer.cancel();
  session.link->greet(hello, session.outbox);
  environment().links().add(session.link, hello.instance, session.dialled);
  session.outbox.send(Outbox::Greeted{});
  log_debug(hello_.peer.name, " is connected to ", describe(hello.peer), " on the ",
            lane_name(session.link->lane()), " lane");
}

void Dispatcher::route(Session& session, const Run& run) {
  const RunHeader& header = run.header;
  if (header.flow.receiver == 0) return answer(session, run);

  if (!session.origin || session.origin->sender_name != run.sender_name) {
    session.origin = std::make_shared<Origin>(Origin{session.link, std::string(run.sender_name)});
  }
  const Postmark postmark{session.origin, header.flow.sender, header.ask,
                          run.cost,       run.count,          header.is_charged};
  AnyMessage content = AnyMessage::of(EncodedRun{run.messages, header.wire_id});
  // If the endpoint stops just after it is found, its name may have another by then.
  Admission admission = Admission::closed;
  while (admission == Admission::closed) {
    const auto mailbox = environment().find_endpoint(header.flow.receiver, run.receiver_name);
    if (!mailbox) break;
    // The sender keeps the account of a remote flow.
    admission = mailbox->push(content, Postmark(postmark), Charge::none);
  }
  if (admission == Admission::accepted) return;

  if (header.is_charged) session.link->owe({header.flow, run.cost});
  environment().reject(postmark, run.receiver_name, session.link->lane(),
                       admission == Admission::full ? AskFailed{ErrorKind::limit, "its inbox is at its bound"}
                                                    : no_such_endpoint(hello_.peer));
}

void Dispatcher::answer(Session& session, const Run& run) {
  const std::string_view question = Reader(run.messages).text();
  if (run.header.wire_id == MessageCodecOf<CheckExistence>::wire_id()) {
    session.link->reply(run.header.ask, environment().check_existence(decode<CheckExistence>(question)));
  } else if (run.header.wire_id == MessageCodecOf<CheckArrival>::wire_id()) {
    session.link->reply(run.header.ask, AnyMessage::of(std::monostate{}));
  } else {
    throw_undecodable("a message has no receiver");
  }
}

void Dispatcher::complete(Session& session, const Frame& frame) {
  Reader reader(frame.body.view());
  const auto header = decode<ReplyHeader>(reader);
  const std::optional<Question> question = environment().asks().find(header.ask, session.link->id());
  if (!question) return;  // It has timed out.

  const MessageType& type =
      frame.kind == FrameKind::failure ? MessageTypeOf<AskFailed>::value : *question->reply_type;
  AnyMessage reply =
      type.codec && type.codec->structure() == header.fingerprint
          ? type.codec->decode(frame.body.slice(fixed_size<ReplyHeader>, std::string_view::npos))
          : AnyMessage::of(AskFailed{ErrorKind::refused, concat("the reply is not the ", name_of(type),
                                                                " that the asker expects")});
  environment().complete(header.ask, session.link->id(), session.link->peer(), std::move(reply));
}

void Dispatcher::end(Link& link, const AskFailed& reason) {
  if (sessions_.contains(link.id())) return end(link.id(), reason);
  link.abort(reason);
}

void Dispatcher::end(std::uint64_t link, const AskFailed& reason) {
  const auto entry = sessions_.find(link);
  if (entry == sessions_.end()) return;
  const std::unique_ptr<Session> ended = std::move(entry->second);
  sessions_.erase(entry);
  const Session& session = *ended;

  RpcPeer peer = session.link->peer();
  if (!session.is_greeted && session.dialled) peer = {peer_id_of(*session.dialled), {}, session.dialled};
  const std::string who = peer.id != 0 ? describe(peer) : session.connection->remote_name();
  // Whatever ended a connection, to its askers the peer is out of reach; only a refusal will not pass.
  const bool is_refusal = reason.kind == ErrorKind::refused || reason.kind == ErrorKind::invalid_argument;
  const std::string event =
      session.is_greeted ? concat("the connection to ", who, " ended")
                         : concat(session.dialled ? "cannot connect to " : "refused a connection from ", who);
  const AskFailed failure{is_refusal ? reason.kind : ErrorKind::unreachable,
                          concat(event, ": ", reason.cause)};

  const std::uint64_t lost = session.link->close(failure);
  if (session.outbox) session.outbox.stop();
  const bool is_orderly =
      is_closing_ || reason.kind == ErrorKind::stopped || reason.kind == ErrorKind::cancelled;
  if (!is_orderly) {
    const bool is_misconduct = reason.kind == ErrorKind::corrupt || (is_refusal && !session.dialled);
    log_at(is_misconduct ? LogLevel::warning : LogLevel::info, hello_.peer.name, ": ", failure.cause);
    if (peer.id != 0) environment().links().report_error(peer, failure);
  }
  environment().links().remove(*session.link);
  environment().count_lost(lost, session.link->lane(), who, failure.cause);
  environment().asks().fail_link(link, failure);
  if (is_closing_ && sessions_.empty()) stop();
}

void Dispatcher::receive(ShutDown shut_down) {
  closing_ = std::move(shut_down.closing);
  is_closing_ = true;
  std::vector<std::uint64_t> idle;
  for (const auto& [id, session] : sessions_) {
    // A peer closes when it reads the goodbye. Closing first could discard bytes that it has yet to read.
    if (session->is_greeted || session->link->has_one_way_messages()) {
      session->link->say_goodbye();
    } else {
      idle.push_back(id);
    }
  }
  for (const std::uint64_t id : idle) end(id, shut_down_here());
  if (sessions_.empty()) return stop();
  after(linger, [this] { stop(); }).detach();
}

}  // namespace iskra::detail
