#include "wire/frames.hpp"

#include "env/names.hpp"

#include <iskra/base/text.hpp>

#include <map>

namespace iskra::detail {
namespace {

constexpr std::size_t shortest_key_bytes = 16;

void check_declarations(const Hello& theirs, const Hello& ours) {
  std::map<std::string_view, const MessageDeclaration*> declared;
  for (const MessageDeclaration& message : *ours.service_messages) declared.emplace(message.name, &message);
  for (const MessageDeclaration& message : *theirs.service_messages) {
    const auto found = declared.find(message.name);
    if (found == declared.end()) continue;
    const bool same_fields = found->second->fingerprint == message.fingerprint;
    if (same_fields && found->second->reply_fingerprint == message.reply_fingerprint) continue;
    throw Error(ErrorKind::refused,
                concat(describe(theirs.peer), " declares the message '", one_line(message.name), "' with ",
                       same_fields ? "another reply" : "another version or other fields"));
  }
}

}  // namespace

Run parse_run(const Bytes& body) {
  Reader reader(body.view());
  Run run;
  run.header = decode<RunHeader>(reader);
  run.sender_name = reader.text();
  run.receiver_name = reader.text();
  run.messages = body.slice(body.size() - reader.remaining(), std::string_view::npos);
  for (; !reader.empty(); ++run.count) run.cost += message_overhead_bytes + reader.text().size();
  if (run.count == 0) throw_undecodable("a frame of messages has none");
  if (run.count > 1 && run.header.ask != 0) throw_undecodable("an ask has several messages");
  return run;
}

std::string hello_frame(const Hello& hello) {
  const std::size_t size = encoded_size(wire_version) + encoded_size(hello);
  std::string frame;
  append_encoded(frame, FrameHeader{static_cast<std::uint32_t>(size), FrameKind::hello});
  append_encoded(frame, wire_version);
  append_encoded(frame, hello);
  return frame;
}

Hello check_hello(const Frame& frame, const Hello& ours) {
  if (frame.kind != FrameKind::hello) throw_undecodable("the first frame is not a hello");
  Reader reader(frame.body.view());
  if (const auto version = decode<std::uint32_t>(reader); version != wire_version) {
    throw Error(ErrorKind::refused,
                concat("the peer speaks version ", version, " of the wire format, not ", wire_version));
  }
  auto theirs = decode<Hello>(reader.rest());
  if (theirs.peer.id == 0) throw_undecodable("a hello names no peer");

  if (theirs.service_messages.has_value() != ours.service_messages.has_value()) {
    throw Error(ErrorKind::refused,
                concat(describe(theirs.peer), ours.service_messages
                                                  ? " belongs to an application, and is no service"
                                                  : " is a service, and no part of this application"));
  }
  if (ours.service_messages) {
    check_declarations(theirs, ours);
  } else if (theirs.build_id != ours.build_id) {
    throw Error(ErrorKind::refused,
                concat(describe(theirs.peer), " runs another build (", one_line(theirs.build_id), ", not ",
                       ours.build_id, "): an application's processes must all run the same executable"));
  }
  return theirs;
}

void check_key(std::string_view key) {
  if (key.size() >= shortest_key_bytes) return;
  throw Error(ErrorKind::invalid_argument,
              concat("a network needs a pre-shared key of at least ", shortest_key_bytes,
                     " bytes in RpcSettings::key; iskra::generate_key() makes one"));
}

bool FrameReader::fill(Connection& connection, char* target, std::size_t size) {
  while (filled_ < size) {
    const std::size_t missing = size - filled_;
    std::size_t got = 0;
    if (buffered_.empty() && missing >= buffer_.size()) {
      got = connection.read(target + filled_, missing);
    } else {
      if (buffered_.empty()) buffered_ = {buffer_.data(), connection.read(buffer_.data(), buffer_.size())};
      got = buffered_.copy(target + filled_, missing);
      buffered_.remove_prefix(got);
    }
    if (got == 0) return false;
    filled_ += got;
  }
  filled_ = 0;
  return true;
}

void FrameReader::end_turn() {
  kept_ = std::vector<char>(buffered_.begin(), buffered_.end());
  buffered_ = {kept_.data(), kept_.size()};
}

std::optional<Frame> FrameReader::next(Connection& connection, std::size_t max_body_bytes) {
  if (!header_) {
    if (!fill(connection, header_bytes_.data(), header_bytes_.size())) return std::nullopt;
    const auto header = decode<FrameHeader>(std::string_view(header_bytes_.data(), header_bytes_.size()));
    if (header.kind < FrameKind::hello || header.kind > FrameKind::goodbye) {
      throw_undecodable("a frame is of an unknown kind");
    }
    if (header.body_bytes > max_body_bytes) {
      throw Error(ErrorKind::corrupt, concat("a frame of ", header.body_bytes, " bytes is over the limit of ",
                                             max_body_bytes, " (see spark.rpc.message.maxSize)"));
    }
    // Left uninitialised, so that a length that is only claimed takes no pages.
    body_ = std::make_shared_for_overwrite<char[]>(header.body_bytes);
    header_ = header;
  }
  if (!fill(connection, body_.get(), header_->body_bytes)) return std::nullopt;
  const FrameHeader header = *std::exchange(header_, std::nullopt);
  const std::string_view view(body_.get(), header.body_bytes);
  return Frame{header.kind, Bytes(std::move(body_), view)};
}

}  // namespace iskra::detail
