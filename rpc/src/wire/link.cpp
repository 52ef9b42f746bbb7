#include "wire/link.hpp"

#include "wire/dispatcher.hpp"
#include "wire/outbox.hpp"

#include <iskra/base/text.hpp>

#include <algorithm>

namespace iskra::detail {
namespace {

// A lone message gets a small chunk, and a burst gets large ones.
constexpr std::size_t first_chunk_bytes = 1024;
constexpr std::size_t chunk_bytes = std::size_t{32} << 10;

constexpr std::size_t longest_length_bytes = 10;
constexpr std::size_t longest_name_bytes = 255;

// Keeps a credit frame within the allowance.
constexpr std::size_t most_refunds = frame_allowance_bytes / 2 / sizeof(Refund);

void write_header(char* frame, const char* end, FrameKind kind) {
  const auto size = static_cast<std::size_t>(end - frame) - frame_header_bytes;
  encode_to(frame, FrameHeader{static_cast<std::uint32_t>(size), kind});
}

}  // namespace

Link::Link(std::uint64_t id, Lane lane, const RpcSettings& settings, ActorRef<Dispatcher> dispatcher)
    : id_(id),
      lane_(lane),
      max_message_bytes_(settings.max_message_bytes),
      max_queued_bytes_(settings.max_queued_bytes),
      ledger_(settings.credit_bytes),
      dispatcher_(std::move(dispatcher)) {}

std::size_t Link::checked_size(const AnyMessage& message) const {
  const MessageType& type = message.type();
  if (!type.codec) {
    throw Error(ErrorKind::invalid_argument,
                concat(name_of(type), " is local only, and cannot go to another RPC environment"));
  }
  const std::size_t size = type.codec->size(message.get());
  if (size <= max_message_bytes_) return size;
  throw Error(ErrorKind::limit, concat(name_of(type), " takes ", size, " bytes, over the limit of ",
                                       max_message_bytes_, " that spark.rpc.message.maxSize sets"));
}

char* Link::reserve(std::size_t size) {
  if (chunks_.empty() || chunks_.back().capacity - chunks_.back().size < size) {
    const bool is_burst = !chunks_.empty() && size < chunk_bytes / 4;
    const std::size_t capacity = std::max(size, is_burst ? chunk_bytes : first_chunk_bytes);
    chunks_.push_back({std::unique_ptr<char[]>(new char[capacity]), 0, capacity});
    open_frame_ = nullptr;
  }
  return chunks_.back().bytes.get() + chunks_.back().size;
}

void Link::commit(const char* end, std::unique_lock<BriefMutex>& lock) {
  Chunk& chunk = chunks_.back();
  const auto size = static_cast<std::size_t>(end - chunk.bytes.get());
  queued_bytes_ += size - std::exchange(chunk.size, size);
  const bool must_wake = std::exchange(outbox_rests_, false);
  lock.unlock();
  if (must_wake) outbox_.send(Outbox::Flush{});
}

template <class Body>
void Link::append_frame(FrameKind kind, const Body& body, std::unique_lock<BriefMutex>& lock) {
  char* frame = reserve(frame_header_bytes + encoded_size(body));
  const char* end = encode_to(frame + frame_header_bytes, body);
  write_header(frame, end, kind);
  open_frame_ = nullptr;
  commit(end, lock);
}

Admission Link::send(const Address& address, const AnyMessage& message, Charge charge) {
  const std::size_t size = checked_size(message);
  const MessageCodec& codec = *message.type().codec;
  const RunHeader header{address.flow, codec.wire_id(), address.ask, charge != Charge::none};
  const std::string_view sender_name = address.sender_name.substr(0, longest_name_bytes);
  const std::size_t most_bytes = frame_header_bytes + fixed_size<RunHeader> + 3 * longest_length_bytes +
                                 sender_name.size() + address.receiver_name.size() + size;

  std::unique_lock lock(mutex_);
  if (is_closed()) return Admission::closed;
  if (queued_bytes_ >= max_queued_bytes_) return Admission::full;
  const std::size_t cost = message_overhead_bytes + size;
  const Admission admission = ledger_.charge(address.flow, cost, charge);
  if (admission == Admission::no_credit) return admission;

  char* out = nullptr;
  char* frame = nullptr;
  try {
    out = reserve(most_bytes);
    frame = open_frame_ && header == open_run_ ? open_frame_ : out;
    if (frame == out) {
      out = encode_to(encode_to(encode_to(out + frame_header_bytes, header), sender_name),
                      address.receiver_name);
    }
    out = encode_length_to(out, size);
    codec.encode(out, message.get());
  } catch (...) {
    Waiters woken;
    if (header.is_charged) ledger_.refund({address.flow, cost}, woken);
    lock.unlock();
    wake(woken);
    throw;
  }
  write_header(frame, out + size, FrameKind::messages);
  open_frame_ = frame;
  open_run_ = header;
  if (address.ask == 0) ++chunks_.back().one_way_messages;
  commit(out + size, lock);
  return admission;
}

void Link::reply(std::uint64_t ask, const AnyMessage& message) {
  const std::size_t size = checked_size(message);
  const MessageCodec& codec = *message.type().codec;
  std::unique_lock lock(mutex_);
  if (is_closed()) return;
  if (queued_bytes_ >= max_queued_bytes_) {
    lock.unlock();
    return abort({ErrorKind::limit, concat("it has left ", max_queued_bytes_, " bytes unread")});
  }
  char* frame = reserve(frame_header_bytes + fixed_size<ReplyHeader> + size);
  char* out = encode_to(frame + frame_header_bytes, ReplyHeader{ask, codec.structure()});
  codec.encode(out, message.get());
  const bool is_failure = &message.type() == &MessageTypeOf<AskFailed>::value;
  write_header(frame, out + size, is_failure ? FrameKind::failure : FrameKind::reply);
  open_frame_ = nullptr;
  commit(out + size, lock);
}

void Link::claim(const Claim& claim) {
  std::unique_lock lock(mutex_);
  if (!is_closed()) append_frame(FrameKind::claim, claim, lock);
}

void Link::owe(const Refund& refund) {
  std::unique_lock lock(mutex_);
  if (is_closed()) return;
  if (owed_.empty() || owed_.back().flow != refund.flow) owed_.push_back({refund.flow, 0});
  owed_.back().bytes += refund.bytes;
  owed_bytes_ += refund.bytes;
  if (owed_bytes_ < peer_window_ / 4 && owed_.size() < most_refunds) return;
  owed_bytes_ = 0;
  append_frame(FrameKind::credit, std::exchange(owed_, {}), lock);
}

SharedFuture<void> Link::credit(const Flow& flow) {
  const std::lock_guard lock(mutex_);
  return is_closed() ? SharedFuture<void>() : ledger_.when_open(flow);
}

AskFailed Link::failure() const {
  const std::lock_guard lock(mutex_);
  return failure_;
}

void Link::abort(AskFailed failure) { dispatcher_.send(Dispatcher::Abort{id_, std::move(failure)}); }

void Link::distrust(std::string cause) {
  if (!distrusted_.exchange(true)) abort({ErrorKind::corrupt, std::move(cause)});
}

void Link::greet(const Hello& hello, ActorRef<Outbox> outbox) {
  const std::lock_guard lock(mutex_);
  peer_ = hello.peer;
  peer_window_ = hello.credit_bytes;
  outbox_ = std::move(outbox);
}

void Link::refund(const std::vector<Refund>& refunds) {
  Waiters woken;
  {
    const std::lock_guard lock(mutex_);
    for (const Refund& refund : refunds) ledger_.refund(refund, woken);
  }
  wake(woken);
}

void Link::take(Chunks& chunks) {
  std::size_t written = 0;
  for (const Chunk& chunk : chunks) written += chunk.size;
  chunks.clear();
  const std::lock_guard lock(mutex_);
  queued_bytes_ -= written;
  chunks.swap(chunks_);
  open_frame_ = nullptr;
  outbox_rests_ = chunks.empty();
}

bool Link::has_one_way_messages() const {
  const std::lock_guard lock(mutex_);
  return std::any_of(chunks_.begin(), chunks_.end(),
                     [](const Chunk& chunk) { return chunk.one_way_messages != 0; });
}

void Link::say_goodbye() {
  std::unique_lock lock(mutex_);
  if (is_closed()) return;
  failure_ = {ErrorKind::stopped, "the sender's RPC environment has shut down"};
  closed_ = true;
  append_frame(FrameKind::goodbye, std::monostate{}, lock);
}

std::uint64_t Link::close(const AskFailed& failure) {
  std::unique_lock lock(mutex_);
  if (!is_closed()) failure_ = failure;
  closed_ = true;
  const Chunks unwritten = std::exchange(chunks_, {});
  Waiters waiters = ledger_.take_waiters();
  lock.unlock();
  wake(waiters);
  std::uint64_t lost = 0;
  for (const Chunk& chunk : unwritten) lost += chunk.one_way_messages;
  return lost;
}

}  // namespace iskra::detail
