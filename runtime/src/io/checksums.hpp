#pragma once

#include <memory>
#include <string>

#include "iskra/io/file_system.hpp"

// Hadoop's hidden .NAME.crc files: "crc\0", the chunk size, then the CRC-32 of each chunk, all big-endian.
namespace iskra::detail {

/// Opens a file whose reads throw `corrupt` if a checksum file beside it disagrees.
std::unique_ptr<ReadableFile> open_checked(FileSystem& files, const std::string& path);

/// Writes to `data`, and the checksums of what it writes to `checksums`.
std::unique_ptr<WritableFile> with_checksums(std::unique_ptr<WritableFile> data,
                                             std::unique_ptr<WritableFile> checksums);

}  // namespace iskra::detail
