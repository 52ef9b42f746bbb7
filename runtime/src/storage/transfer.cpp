#include "storage/transfer.hpp"

#include <iskra/codec/codec.hpp>

#include "storage/block_server.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace iskra::detail {
namespace {

/// Bounds the time that a server spends on one request even if every piece is empty.
constexpr std::uint32_t max_slots = std::uint32_t{1} << 16;

}  // namespace

Transfer::Transfer(const RpcEnv& env, const StorageSettings& settings, Wanted wanted,
                   std::uint32_t reply_bytes)
    : server_(env.endpoint_ref<BlockServerProtocol>(block_server_name, decode<RpcAddress>(wanted.contact),
                                                    Lane::bulk)),
      timeout_{settings.fetch_timeout, "spark.network.timeout"},
      max_retries_(settings.max_fetch_retries),
      wanted_(std::move(wanted)),
      // A reply may pass its size by a segment, and has a header.
      reply_bytes_(static_cast<std::uint32_t>(
          std::min<std::size_t>(reply_bytes, env.settings().max_message_bytes / 2))) {}

std::uint32_t Transfer::members_to_ask() const noexcept {
  const std::uint32_t most = std::clamp(max_slots / pieces(), 1U, FetchBlocks::max_members);
  return static_cast<std::uint32_t>(std::min<std::size_t>(wanted_.members.size() - member_, most));
}

Future<BlockData> Transfer::request() {
  const auto first = wanted_.members.begin() + static_cast<std::ptrdiff_t>(member_);
  return server_.ask(FetchBlocks{.group = wanted_.set.group,
                                 .id = wanted_.set.id,
                                 .members = {first, first + members_to_ask()},
                                 .first_piece = wanted_.first_piece,
                                 .pieces = wanted_.pieces,
                                 .from = position_,
                                 .reply_bytes = reply_bytes_},
                     timeout_);
}

std::optional<Transfer::Delivery> Transfer::accept(Future<BlockData> reply) {
  BlockData data;
  try {
    data = reply.get();
  } catch (const Error& error) {
    // There is no pause before a retry: a broken connection is dialled again, and a dead process refuses
    // that at once. A request that timed out has had its time.
    if (error.kind() != ErrorKind::unreachable) throw TransferFailed(error.kind(), error.what(), member_);
    retry_or_fail(error.kind(), error.what());
    return std::nullopt;
  }
  if (!is_sound(data)) {
    retry_or_fail(ErrorKind::corrupt, "the data was damaged on its way");
    return std::nullopt;
  }
  if (data.fault)
    throw TransferFailed(ErrorKind::not_found, data.fault->message, member_ + data.fault->member);

  failures_ = 0;
  position_ = {data.next.slot % pieces(), data.next.bytes, data.next.records};
  const std::size_t first_member = std::exchange(member_, member_ + data.next.slot / pieces());
  return Delivery{std::move(data), first_member};
}

bool Transfer::is_sound(const BlockData& data) const {
  if (data.checksum != checksum_of(data)) return false;
  if (data.fault) return data.fault->member < members_to_ask();

  const std::uint32_t slots = members_to_ask() * pieces();
  std::uint32_t slot = position_.slot;
  std::uint64_t bytes = 0;
  for (const BlockFragment& fragment : data.fragments) {
    if (fragment.slot < slot || fragment.slot >= slots || fragment.bytes == 0) return false;
    slot = fragment.slot;
    bytes += fragment.bytes;
  }
  return bytes == data.payload.size() && slot <= data.next.slot && data.next.slot <= slots &&
         std::tie(data.next.slot, data.next.bytes) > std::tie(position_.slot, position_.bytes);
}

void Transfer::retry_or_fail(ErrorKind kind, const std::string& message) {
  if (++failures_ > max_retries_) throw TransferFailed(kind, message, member_);
}

}  // namespace iskra::detail
