#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

// What Amazon S3's documentation fixes.
namespace iskra::detail::s3 {

inline constexpr const char* default_region = "us-east-1";
inline constexpr std::uint64_t min_part_bytes = std::uint64_t{5} << 20;  ///< But for the last part.
inline constexpr std::uint64_t max_part_bytes = std::uint64_t{5} << 30;
inline constexpr std::size_t max_parts = 10'000;
inline constexpr std::size_t max_key_bytes = 1024;
inline constexpr std::int64_t max_page_keys = 1000;
inline constexpr std::size_t max_keys_per_delete = 1000;
inline constexpr std::chrono::seconds max_url_lifetime = std::chrono::days(7);

}  // namespace iskra::detail::s3
