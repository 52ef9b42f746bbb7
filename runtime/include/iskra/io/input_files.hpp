#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "iskra/io/file_system.hpp"

namespace iskra {

/// A range of a file, as one task reads it.
struct FileSplit {
  std::string path;
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::uint64_t file_size = 0;   ///< When the file was listed. What is appended later is not read.
  std::int64_t modified_ms = 0;  ///< Part of the lineage, so that a save does not resume over other input.
  std::string version;

  static FileSplit of(const FileStatus& file, std::uint64_t start, std::uint64_t end) {
    return {file.path, start, end, file.size, file.modified_ms, file.version};
  }
  static FileSplit whole(const FileStatus& file) { return of(file, 0, file.size); }
  FileStatus file() const { return {path, file_size, false, modified_ms, 0, version}; }
  friend bool operator==(const FileSplit&, const FileSplit&) = default;
};

/// What a comma list of paths and globs names, with absolute paths: item by item, each item's matches sorted.
/// A path that exists is never taken for a list or a glob. Throws `not_found` for an item with no match.
std::vector<FileStatus> match_paths(FileSystem& files, const std::string& paths);

/// The files to read for one match: itself, or what a directory holds but for names that start with '_' or
/// '.'. Throws for a subdirectory unless `recursive`, and for the output of a save that did not finish.
std::vector<FileStatus> files_within(FileSystem& files, const FileStatus& match, bool recursive);

/// `files_within` each of `match_paths`.
std::vector<FileStatus> list_input_files(FileSystem& files, const std::string& paths, bool recursive);

/// Cuts files as Hadoop does: into splits of the total size over `min_partitions`, at most the file's
/// block size or else `max_split_bytes`, the last of a file up to a tenth larger. Empty files give none;
/// gzip, zstd and UTF-16 files give one.
std::vector<FileSplit> plan_splits(FileSystem& files, const std::vector<FileStatus>& inputs,
                                   int min_partitions, std::uint64_t max_split_bytes);

/// For each split, the hosts that hold most of it. Empty if no store says.
std::vector<std::vector<std::string>> hosts_of(FileSystem& files, const std::vector<FileSplit>& splits);

}  // namespace iskra
