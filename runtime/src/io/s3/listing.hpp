#pragma once

#include <iskra/io/file_system.hpp>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "io/object_store.hpp"
#include "io/s3/bucket.hpp"

namespace iskra::detail::s3 {

enum class Depth : std::uint8_t { one_level, all_levels };

/// Gives `take` each page of the keys that start with `prefix`, until it returns false. The path of a
/// directory, or of its marker object, ends in '/'.
void list_objects(Bucket& bucket, const std::string& prefix, Depth depth, std::int64_t page_keys,
                  const std::function<bool(std::vector<FileStatus>)>& take);

std::vector<Upload> list_uploads(Bucket& bucket, const std::string& prefix);
std::vector<Upload> list_uploads_to(Bucket& bucket, const std::string& key);

/// An ETag without its quotes.
std::string version_of(std::string_view etag);

}  // namespace iskra::detail::s3
