#pragma once

#include <cstdint>
#include <string>

namespace iskra {

enum class Compression : std::uint8_t { none, gzip, bzip2, zstd };

/// What a save does when its directory exists.
enum class SaveMode : std::uint8_t {
  create,   ///< Fails, and touches nothing.
  replace,  ///< Replaces the earlier output, which stays whole until every new partition is committed.
  resume,   ///< Keeps the partitions that an unfinished save committed. Finished output is left as it is.
};

struct SaveOptions {
  SaveMode mode = SaveMode::create;
  Compression compression = Compression::none;
};

namespace detail {

/// What the tasks of a save need to know.
struct OutputStaging {
  std::string directory;
  Compression compression = Compression::none;
  bool has_checksums = false;
  std::string extension;  ///< Of the parts, such as ".csv".
};

}  // namespace detail
}  // namespace iskra
