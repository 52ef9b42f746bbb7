#include "storage/download.hpp"

#include "storage/block_builder.hpp"
#include "storage/block_task.hpp"
#include "storage/piece_scanner.hpp"

#include <algorithm>
#include <deque>
#include <string>
#include <utility>

namespace iskra::detail {
namespace {

constexpr std::uint64_t smallest_reply = 4096;

/// How one task's allowance for data in flight is divided.
struct Window {
  explicit Window(const Storage& storage) {
    const std::uint64_t allowance =
        std::min<std::uint64_t>(storage.settings.max_bytes_in_flight, storage.budget.share() / 8);
    reply_bytes = static_cast<std::uint32_t>(
        std::clamp<std::uint64_t>(allowance / 4, smallest_reply, FetchBlocks::max_reply_bytes));
    requests = std::max<std::size_t>(allowance / reply_bytes, 2) - 1;  // One more reply is being stored.
  }

  std::uint32_t reply_bytes;
  std::size_t requests;
};

class Downloader {
 public:
  Downloader(const RpcEnv& env, const std::shared_ptr<Storage>& storage, std::vector<Wanted> wanted)
      : env_(env),
        storage_(storage),
        window_(*storage),
        wanted_(std::move(wanted)),
        in_flight_(storage->budget),
        builder_(storage, 0) {}

  Download run(const BlockTask& task) && {
    in_flight_.set((std::min(window_.requests, wanted_.size()) + 1) * window_.reply_bytes);
    start_streams();
    while (!streams_.empty()) {
      std::unique_ptr<Stream> stream = std::move(streams_.front());
      streams_.pop_front();
      wait_for_task(task, stream->reply, "blocks from another process");
      try {
        step(*stream);
      } catch (const TransferFailed& error) {
        return {.failure = Download::Failure{stream->source, error}};
      }
      if (!stream->transfer.is_done()) streams_.push_back(std::move(stream));
      start_streams();
    }
    // A download that found only empty pieces still gives a block with one to name.
    if (origins_.empty()) builder_.add_piece();
    return {builder_.finish(), std::move(origins_), std::nullopt};
  }

 private:
  struct Stream {
    Stream(std::size_t index, Transfer requests, MemoryBudget& budget)
        : source(index), transfer(std::move(requests)), reply(transfer.request()), joiner(budget) {}

    std::size_t source;
    Transfer transfer;
    Future<BlockData> reply;
    SegmentJoiner joiner;
    int piece = -1;  ///< The latest that it wrote to.
  };

  void start_streams() {
    for (; streams_.size() < window_.requests && started_ < wanted_.size(); ++started_) {
      Transfer transfer(env_, storage_->settings, std::move(wanted_[started_]), window_.reply_bytes);
      streams_.push_back(std::make_unique<Stream>(started_, std::move(transfer), storage_->budget));
    }
  }

  void step(Stream& stream) {
    const std::optional<Transfer::Delivery> delivery = stream.transfer.accept(std::move(stream.reply));
    // The next reply travels while this one is stored.
    if (!stream.transfer.is_done()) stream.reply = stream.transfer.request();
    if (!delivery) return;

    const auto pieces = static_cast<std::uint32_t>(stream.transfer.wanted().pieces);
    std::string_view payload = delivery->data.payload.view();
    for (const BlockFragment& fragment : delivery->data.fragments) {
      if (const auto segment = stream.joiner.add({payload.substr(0, fragment.bytes), fragment.records})) {
        store(stream, delivery->first_member + fragment.slot / pieces,
              static_cast<int>(fragment.slot % pieces), *segment);
      }
      payload.remove_prefix(fragment.bytes);
    }
  }

  void store(Stream& stream, std::size_t member, int piece, const Segment& segment) {
    const auto latest = static_cast<std::size_t>(stream.piece);
    if (stream.piece < 0 || origins_[latest].member != member || origins_[latest].piece != piece) {
      stream.piece = builder_.add_piece();
      origins_.push_back({stream.source, member, piece});
    }
    builder_.append(stream.piece, segment.bytes, segment.records);
  }

  const RpcEnv& env_;
  const std::shared_ptr<Storage>& storage_;
  const Window window_;
  std::vector<Wanted> wanted_;
  std::size_t started_ = 0;
  MemoryCharge in_flight_;
  std::deque<std::unique_ptr<Stream>> streams_;
  BlockBuilder builder_;
  std::vector<Download::Origin> origins_;
};

struct Gathering {
  Transfer transfer;
  std::string bytes;
  Promise<Bytes> promise;
};

void gather(const std::shared_ptr<Gathering>& gathering) {
  gathering->transfer.request().on_ready([gathering](Future<BlockData> reply) {
    try {
      if (const auto delivery = gathering->transfer.accept(std::move(reply))) {
        gathering->bytes += delivery->data.payload.view();
      }
      if (!gathering->transfer.is_done()) return gather(gathering);
      gathering->promise.set_value(Bytes(std::move(gathering->bytes)));
    } catch (...) {
      gathering->promise.set_error(std::current_exception());
    }
  });
}

}  // namespace

Download download(const RpcEnv& env, const std::shared_ptr<Storage>& storage, std::vector<Wanted> wanted,
                  const BlockTask& task) {
  const Instant start = env.node().now();
  Download result = Downloader(env, storage, std::move(wanted)).run(task);
  if (task.metrics != nullptr) task.metrics->fetch_wait_time += env.node().now() - start;
  return result;
}

std::shared_ptr<const Block> download_piece(const RpcEnv& env, const std::shared_ptr<Storage>& storage,
                                            Wanted wanted, const BlockTask& task) {
  Download result = download(env, storage, {std::move(wanted)}, task);
  if (result.failure) throw TransferFailed(result.failure->error);
  return std::move(result.block);
}

Future<Bytes> download_bytes(const RpcEnv& env, const StorageSettings& settings, Wanted wanted) {
  const auto gathering = std::make_shared<Gathering>(
      Gathering{Transfer(env, settings, std::move(wanted), FetchBlocks::max_reply_bytes)});
  Future<Bytes> result = gathering->promise.future();
  gather(gathering);
  return result;
}

}  // namespace iskra::detail
