#include "iskra/io/input_files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "io/byte_source.hpp"
#include "io/checksums.hpp"
#include "io/compression.hpp"
#include "io/names.hpp"
#include "iskra/base/error.hpp"

namespace iskra {
namespace {

constexpr int max_depth = 32;
constexpr std::size_t max_splits = 10'000'000;

/// A pipe, a device, a broken link and an emptied part all list as empty, and must not read as no lines.
void check_is_empty(FileSystem& files, const std::string& path) {
  std::array<char, 1> byte{};
  if (detail::open_checked(files, path)->read_at(0, byte) != 0) {
    throw Error(ErrorKind::invalid_argument,
                "the input " + path + " has no size; copy it to an ordinary file first");
  }
}

void collect(FileSystem& files, const FileStatus& match, bool recursive, int depth,
             std::vector<FileStatus>& found) {
  if (!match.is_directory) {
    if (match.size == 0) check_is_empty(files, match.path);
    found.push_back(match);
    return;
  }
  if (depth > 0 && !recursive) {
    throw Error(ErrorKind::invalid_argument,
                "the input holds the directory " + match.path +
                    "; name its files with a glob, or set "
                    "spark.hadoop.mapreduce.input.fileinputformat.input.dir.recursive=true");
  }
  if (depth > max_depth) {
    throw Error(ErrorKind::limit,
                fmt::format("the input {} is over {} directories deep", match.path, max_depth));
  }
  const auto entries = files.list(match.path);
  const auto holds = [&](std::string_view name) {
    return std::ranges::any_of(entries,
                               [&](const FileStatus& entry) { return file_name(entry.path) == name; });
  };
  if (holds(detail::temporary_name) && !holds(detail::success_name)) {
    throw Error(ErrorKind::corrupt,
                "the input " + match.path +
                    " is the output of a save that did not finish: it has _temporary and no _SUCCESS");
  }
  for (const auto& entry : entries) {
    if (!detail::is_hidden(entry.path)) collect(files, entry, recursive, depth + 1, found);
  }
}

bool is_splittable(FileSystem& files, const FileStatus& file) {
  const auto compression = detail::compression_of(file.path);
  if (compression != Compression::none && compression != Compression::bzip2) return false;
  return !detail::starts_as_utf16(*detail::open_bytes(files, FileSplit::whole(file)));
}

}  // namespace

std::vector<FileStatus> files_within(FileSystem& files, const FileStatus& match, bool recursive) {
  std::vector<FileStatus> found;
  collect(files, match, recursive, 0, found);
  return found;
}

std::vector<FileStatus> list_input_files(FileSystem& files, const std::string& paths, bool recursive) {
  std::vector<FileStatus> found;
  for (const auto& match : match_paths(files, paths)) collect(files, match, recursive, 0, found);
  return found;
}

std::vector<FileSplit> plan_splits(FileSystem& files, const std::vector<FileStatus>& inputs,
                                   int min_partitions, std::uint64_t max_split_bytes) {
  std::uint64_t total = 0;
  for (const auto& file : inputs) total += file.size;
  const auto goal = total / static_cast<std::uint64_t>(std::max(min_partitions, 1));
  const auto split_size = std::max<std::uint64_t>(1, std::min(goal, max_split_bytes));
  const auto largest_last = split_size + split_size / 10;

  std::vector<FileSplit> splits;
  for (const auto& file : inputs) {
    if (file.size == 0) continue;
    std::uint64_t start = 0;
    if (file.size > largest_last && is_splittable(files, file)) {
      if (splits.size() + file.size / split_size > max_splits) {
        throw Error(ErrorKind::limit,
                    fmt::format("splits of {} bytes would cut the input into over {} partitions", split_size,
                                max_splits));
      }
      for (; file.size - start > largest_last; start += split_size) {
        splits.push_back({file.path, start, start + split_size, file.size});
      }
    }
    splits.push_back({file.path, start, file.size, file.size});
  }
  return splits;
}

}  // namespace iskra
