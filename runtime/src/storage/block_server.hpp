#pragma once

#include <iskra/storage/block_messages.hpp>

#include "storage/block_table.hpp"
#include "storage/storage.hpp"

#include <cstdint>
#include <memory>

namespace iskra::detail {

std::uint64_t checksum_of(const BlockData& data);

/// Starts the endpoint that answers FetchBlocks. It reads from disk, and so has the bulk loop.
void start_block_server(RpcEnv& env, std::shared_ptr<Storage> storage,
                        std::shared_ptr<const BlockTable> table);

}  // namespace iskra::detail
