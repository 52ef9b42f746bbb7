#pragma once

#include <memory>

#include "io/byte_source.hpp"

namespace iskra::detail {

/// Decompresses a bzip2 file from the first block that starts in `split`, which owns the blocks that start in
/// it.
std::unique_ptr<ByteSource> read_bzip2_blocks(std::unique_ptr<ReadableFile> file, const FileSplit& split);

}  // namespace iskra::detail
