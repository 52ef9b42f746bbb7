#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "io/byte_source.hpp"
#include "iskra/io/save_options.hpp"

namespace iskra::detail {

/// By the suffix, in either letter case.
Compression compression_of(std::string_view path);

std::string_view suffix_of(Compression compression);

/// Reads every concatenated member. Reads throw `corrupt`, naming `path`, for damage and for an early end.
std::unique_ptr<ByteSource> decompress(std::unique_ptr<ByteSource> stored, Compression compression,
                                       std::string path);

/// The content of one whole bzip2 stream; empty if it is not one.
std::optional<std::string> decompress_bzip2(std::string_view stream);

/// The first `sync` or `close` ends the stream, so nothing may be appended after one.
std::unique_ptr<WritableFile> compress(std::unique_ptr<WritableFile> file, Compression compression);

}  // namespace iskra::detail
