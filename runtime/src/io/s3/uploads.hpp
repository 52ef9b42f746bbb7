#pragma once

#include <iskra/io/file_system.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "io/object_store.hpp"
#include "io/s3/bucket.hpp"

// Writing objects, with one part in memory at a time.
namespace iskra::detail::s3 {

/// An object that appears at `close`. Up to one part, it takes one request.
std::unique_ptr<WritableFile> write_object(std::shared_ptr<Bucket> bucket, std::string key);

std::unique_ptr<UploadFile> begin_multipart(std::shared_ptr<Bucket> bucket, std::string key);
void complete_multipart(Bucket& bucket, const std::string& key, const std::string& ticket);
void abort_multipart(Bucket& bucket, const std::string& key, const std::string& id);

/// The size doubles after each thousand parts, so that S3's 10,000 hold terabytes. `earlier` counts parts.
std::uint64_t part_bytes(std::uint64_t first_part_bytes, std::size_t earlier);

}  // namespace iskra::detail::s3
