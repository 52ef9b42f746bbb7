#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "iskra/base/error.hpp"
#include "iskra/io/bad_rows.hpp"
#include "iskra/io/line_reader.hpp"
#include "iskra/io/split_source.hpp"
#include "iskra/rdd/partition.hpp"
#include "iskra/scheduler/lineage.hpp"

namespace iskra::detail {

/// A partition's lines one at a time, and what becomes of those that are no rows.
class RowLines {
 public:
  RowLines(const Partition& partition, const SplitSource& input, RddId source,
           std::optional<BadRows> skipped);

  /// Valid until the next call.
  std::optional<std::string_view> next() {
    if (batch_.empty() && !pull()) return std::nullopt;
    const auto line = batch_.front();
    batch_ = batch_.subspan(1);
    ++lines_read_;
    return line;
  }

  /// Of the last line read, within the split.
  std::uint64_t index() const noexcept { return lines_read_ - 1; }

  /// Passes over what the split has of the file's first `count` lines.
  void skip_first(std::uint64_t count);

  /// Counts the row that starts at line `index` if bad rows are skipped, and else fails.
  void reject(std::uint64_t index, std::string_view why);

  [[noreturn]] void fail(std::uint64_t index, std::string_view why,
                         ErrorKind kind = ErrorKind::corrupt) const;

 private:
  bool pull();

  TaskContext& task_;
  LineReader reader_;
  std::span<std::string_view> batch_;
  std::uint64_t lines_read_ = 0;
  std::optional<BadRows> skipped_;
  BadRowTally tally_;
};

}  // namespace iskra::detail
