#include "storage/block_server.hpp"

#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>
#include <iskra/codec/codec.hpp>
#include <iskra/rpc/rpc_env.hpp>

#include "storage/piece_scanner.hpp"

#include <algorithm>
#include <limits>
#include <shared_mutex>
#include <string>
#include <tuple>
#include <utility>

namespace iskra {

// Checksums and sizes on disk would only clutter a trace.
std::string BlockData::to_text() const {
  if (fault) return iskra::to_text(*fault);
  return concat("{", fragments.size(), " fragments, ", payload.size(), " bytes}");
}

namespace detail {
namespace {

constexpr std::uint32_t prefetched_members = 16;

/// Fills one reply.
class ReplyBuilder {
 public:
  ReplyBuilder(const std::shared_ptr<Storage>& storage, const FetchBlocks& request)
      : scanner_(storage), room_(request.reply_bytes) {
    data_.next = request.from;
  }

  std::uint32_t slot() const noexcept { return data_.next.slot; }
  bool is_full() const noexcept {
    return payload_.size() + data_.fragments.size() * sizeof(BlockFragment) >= room_;
  }

  /// Adds what fits of the current slot, and moves on to the next if that was all.
  void add_piece(const Block& block, int piece) {
    FetchPosition& next = data_.next;
    scanner_.open(block, piece, {next.bytes, next.records});
    while (!is_full() && !scanner_.at_end()) add_fragment(*scanner_.next(room_ - payload_.size()));
    next = scanner_.at_end()
               ? FetchPosition{next.slot + 1}
               : FetchPosition{next.slot, scanner_.position().bytes, scanner_.position().records};
  }

  /// The same for a block whose layout is held. False, with nothing done, unless it is packed.
  bool add_packed(const StoredBlock& block, int piece) {
    block.check_piece(piece);
    const PackedPieces packed = block.held_layout().packed();
    if (!packed || data_.next.bytes != 0) return false;
    if (!packed[piece].bytes.empty()) add_fragment(packed[piece]);
    data_.next = {slot() + 1};
    return true;
  }

  BlockData finish() && {
    data_.payload = Bytes(std::move(payload_));
    return std::move(data_);
  }

 private:
  void add_fragment(const Segment& segment) {
    if (payload_.size() + segment.bytes.size() > std::max(payload_.capacity(), segment_bytes)) {
      payload_.reserve(room_ + segment_bytes);
    }
    payload_ += segment.bytes;
    const auto bytes = static_cast<std::uint32_t>(segment.bytes.size());
    if (may_join(segment)) {
      data_.fragments.back().bytes += bytes;
      data_.fragments.back().records += segment.records;
    } else {
      data_.fragments.push_back({slot(), bytes, segment.records});
    }
  }

  /// The first fragment of a reply may be the end of a large segment, which must not grow.
  bool may_join(const Segment& segment) const {
    if (data_.fragments.size() < 2 || segment.records == 0) return false;
    const BlockFragment& last = data_.fragments.back();
    return last.slot == slot() && last.records > 0 && (&last - 1)->records > 0 &&
           last.bytes + segment.bytes.size() <= segment_bytes;
  }

  PieceScanner scanner_;
  std::size_t room_;
  std::string payload_;
  BlockData data_;
};

std::uint32_t checked_slots(const FetchBlocks& request) {
  const auto slots = static_cast<std::int64_t>(request.members.size()) * request.pieces;
  if (request.members.size() > FetchBlocks::max_members || request.first_piece < 0 || request.pieces < 1 ||
      request.pieces > std::numeric_limits<int>::max() - request.first_piece ||
      slots > std::numeric_limits<std::uint32_t>::max() || request.from.slot >= slots ||
      request.reply_bytes == 0 || request.reply_bytes > FetchBlocks::max_reply_bytes) {
    throw Error(ErrorKind::invalid_argument, "a request for blocks is out of range");
  }
  return static_cast<std::uint32_t>(slots);
}

class BlockServer : public RpcEndpoint {
 public:
  using Messages = BlockServerProtocol::Messages;

  BlockServer(std::shared_ptr<Storage> storage, std::shared_ptr<const BlockTable> table)
      : storage_(std::move(storage)), table_(std::move(table)) {}

  BlockData receive_and_reply(const FetchBlocks& request) const {
    BlockData data = read(request);
    data.checksum = checksum_of(data);
    return data;
  }

 private:
  BlockData read(const FetchBlocks& request) const {
    const std::uint32_t slots = checked_slots(request);
    const auto pieces = static_cast<std::uint32_t>(request.pieces);
    const auto blocks = table_->find({request.group, request.id}, request.members);
    ReplyBuilder reply(storage_, request);
    // Packed blocks come in thousands, and are read under one lock. Any other may need memory from the
    // budget.
    std::shared_lock layouts(storage_->layouts, std::defer_lock);
    for (std::size_t prefetched = 0; reply.slot() < slots && !reply.is_full();) {
      const std::uint32_t member = reply.slot() / pieces;
      if (!blocks[member]) return {.fault = BlockFault{member, "the block is not there"}};
      const int piece = request.first_piece + static_cast<int>(reply.slot() % pieces);
      if (!layouts) layouts.lock();
      for (; prefetched < std::min<std::size_t>(member + prefetched_members, blocks.size()); ++prefetched) {
        if (blocks[prefetched]) StoredBlock::of(*blocks[prefetched]).prefetch_held(request.first_piece);
      }
      try {
        if (reply.add_packed(StoredBlock::of(*blocks[member]), piece)) continue;
        layouts.unlock();
        reply.add_piece(*blocks[member], piece);
      } catch (const Error& error) {
        return {.fault = BlockFault{member, error.what()}};
      }
    }
    return std::move(reply).finish();
  }

  std::shared_ptr<Storage> storage_;
  std::shared_ptr<const BlockTable> table_;
};

}  // namespace

std::uint64_t checksum_of(const BlockData& data) {
  const Bytes header = encode(std::tie(data.fragments, data.next, data.fault));
  return checksum(data.payload.view(), checksum(header.view(), 0));
}

void start_block_server(RpcEnv& env, std::shared_ptr<Storage> storage,
                        std::shared_ptr<const BlockTable> table) {
  env.setup_endpoint<BlockServer>({.name = block_server_name, .lane = Lane::bulk}, std::move(storage),
                                  std::move(table));
}

}  // namespace detail
}  // namespace iskra
