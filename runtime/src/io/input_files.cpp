#include "iskra/io/input_files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <utility>

#include "io/byte_source.hpp"
#include "io/checksums.hpp"
#include "io/compression.hpp"
#include "io/names.hpp"
#include "io/overlap_requests.hpp"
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
    if (match.size == 0 && !files.is_remote(match.path)) check_is_empty(files, match.path);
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
  const auto head = compression == Compression::none ? FileSplit::of(file, 0, 0) : FileSplit::whole(file);
  return !detail::starts_as_utf16(*detail::open_bytes(files, head));
}

void visit_files(FileSystem& files, const std::vector<FileStatus>& inputs,
                 const std::function<void(std::size_t)>& visit) {
  const auto is_remote = [&](const FileStatus& file) { return files.is_remote(file.path); };
  detail::overlap_requests(inputs.size(), visit, std::ranges::any_of(inputs, is_remote));
}

/// Those that hold more than half as much of the split as any does, the fullest first.
std::vector<std::string> nearest_hosts(const std::vector<BlockLocation>& blocks, const FileSplit& split) {
  std::map<std::string, std::uint64_t> held;
  std::uint64_t most = 0;
  const auto end_of = [](const BlockLocation& block) { return block.offset + block.length; };
  for (auto block = std::ranges::upper_bound(blocks, split.start, {}, end_of);
       block != blocks.end() && block->offset < split.end; ++block) {
    const auto shared = std::min(split.end, end_of(*block)) - std::max(split.start, block->offset);
    for (const auto& host : block->hosts) most = std::max(most, held[host] += shared);
  }
  std::vector<std::string> hosts;
  for (const auto& [host, bytes] : held) {
    if (2 * bytes > most) hosts.push_back(host);
  }
  std::ranges::stable_sort(hosts, std::greater{}, [&](const std::string& host) { return held.at(host); });
  return hosts;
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
  const auto split_size_of = [&](const FileStatus& file) {
    return std::max<std::uint64_t>(1,
                                   std::min(goal, file.block_size > 0 ? file.block_size : max_split_bytes));
  };
  const auto largest_last_of = [&](const FileStatus& file) {
    return split_size_of(file) + split_size_of(file) / 10;
  };
  std::vector<char> is_cut(inputs.size());
  visit_files(files, inputs, [&](std::size_t index) {
    const FileStatus& file = inputs[index];
    is_cut[index] = static_cast<char>(file.size > largest_last_of(file) && is_splittable(files, file));
  });

  std::vector<FileSplit> splits;
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    const FileStatus& file = inputs[index];
    if (file.size == 0) continue;
    std::uint64_t start = 0;
    if (is_cut[index] != 0) {
      const auto split_size = split_size_of(file);
      if (splits.size() + file.size / split_size > max_splits) {
        throw Error(ErrorKind::limit,
                    fmt::format("splits of {} bytes would cut the input into over {} partitions", split_size,
                                max_splits));
      }
      for (; file.size - start > largest_last_of(file); start += split_size) {
        splits.push_back(FileSplit::of(file, start, start + split_size));
      }
    }
    splits.push_back(FileSplit::of(file, start, file.size));
  }
  return splits;
}

std::vector<std::vector<std::string>> hosts_of(FileSystem& files, const std::vector<FileSplit>& splits) {
  if (std::ranges::none_of(splits, [&](const FileSplit& split) { return files.is_remote(split.path); }))
    return {};
  std::vector<FileStatus> inputs;
  std::vector<std::size_t> first_split;
  for (std::size_t index = 0; index < splits.size(); ++index) {
    if (index > 0 && splits[index].path == splits[index - 1].path) continue;
    inputs.push_back(splits[index].file());
    first_split.push_back(index);
  }
  first_split.push_back(splits.size());

  std::vector<std::vector<std::string>> hosts(splits.size());
  visit_files(files, inputs, [&](std::size_t input) {
    const auto blocks = files.block_locations(inputs[input]);
    for (auto index = first_split[input]; index < first_split[input + 1]; ++index) {
      hosts[index] = nearest_hosts(blocks, splits[index]);
    }
  });
  if (std::ranges::all_of(hosts, [](const auto& of_split) { return of_split.empty(); })) return {};
  return hosts;
}

}  // namespace iskra
