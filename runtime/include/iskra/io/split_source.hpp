#pragma once

#include <iskra/io/input_files.hpp>
#include <iskra/rdd/node.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace iskra::detail {

/// The input of an RDD that reads lines: a split for each partition.
struct SplitSource {
  std::vector<FileSplit> splits;
  std::uint64_t max_line_bytes = 0;

  int partitions() const noexcept { return static_cast<int>(splits.size()); }
  const FileSplit& at(int partition) const { return splits.at(static_cast<std::size_t>(partition)); }
};

/// These read the application's settings.
std::vector<FileStatus> list_input(Driver& driver, const std::string& paths);
int choose_min_partitions(Driver& driver, std::optional<int> asked);
SplitSource split_input(Driver& driver, const std::string& paths, std::optional<int> min_partitions);
SplitSource unsplit_input(Driver& driver, const std::string& paths);

/// An RDD with a partition for each split, which prefers the hosts that hold it.
RddShape input_shape(Driver& driver, std::string name, const std::vector<FileSplit>& splits);

}  // namespace iskra::detail
