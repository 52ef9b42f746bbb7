#pragma once

#include <iskra/storage/block_manager.hpp>

#include "storage/transfer.hpp"

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

namespace iskra::detail {

/// What came from other processes, as one local block.
struct Download {
  /// What a piece of the block is a copy of.
  struct Origin {
    std::size_t source;  ///< An index into what was wanted.
    std::size_t member;  ///< An index into that source's members.
    int piece;           ///< From 0.
  };

  struct Failure {
    std::size_t source;
    TransferFailed error;
  };

  std::shared_ptr<const Block> block;
  std::vector<Origin> origins;  ///< By piece. What was empty has none.
  std::optional<Failure> failure;
};

/// Streams from several sources at once, within the limit on bytes in flight. It waits, and gives up at the
/// first source that fails.
Download download(const RpcEnv& env, const std::shared_ptr<Storage>& storage, std::vector<Wanted> wanted,
                  const BlockTask& task);

/// One piece of one block, as a block of one piece. Throws TransferFailed.
std::shared_ptr<const Block> download_piece(const RpcEnv& env, const std::shared_ptr<Storage>& storage,
                                            Wanted wanted, const BlockTask& task);

/// One piece of one block, into plain memory and without waiting.
Future<Bytes> download_bytes(const RpcEnv& env, const StorageSettings& settings, Wanted wanted);

}  // namespace iskra::detail
