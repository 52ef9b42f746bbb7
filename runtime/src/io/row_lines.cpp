#include "io/row_lines.hpp"

#include <utility>

#include "iskra/base/text.hpp"
#include "iskra/scheduler/task.hpp"

namespace iskra::detail {

RowLines::RowLines(const Partition& partition, const SplitSource& input, RddId source,
                   std::optional<BadRows> skipped)
    : task_(partition.task()),
      reader_(task_.files(), input.at(partition.index()), input.max_line_bytes),
      skipped_(skipped),
      tally_{source, partition.index()} {
  task_.metrics().input_bytes += reader_.split().end - reader_.split().start;
}

bool RowLines::pull() {
  task_.check_cancelled();
  batch_ = reader_.next();
  task_.metrics().input_records += batch_.size();
  return !batch_.empty();
}

void RowLines::skip_first(std::uint64_t count) {
  for (auto passed = reader_.lines_before(count); passed < count && next();) ++passed;
}

void RowLines::reject(std::uint64_t index, std::string_view why) {
  if (!skipped_) fail(index, why);
  if (tally_.count++ == 0) {
    // The line's number in the file would cost every task a read of all the splits before its own.
    const auto& split = reader_.split();
    tally_.first = concat(split.path, ", line ", index + 1,
                          split.start > 0 ? concat(" after byte ", split.start) : "", ": ", why);
  }
  skipped_->report(tally_);
}

void RowLines::fail(std::uint64_t index, std::string_view why, ErrorKind kind) const {
  throw Error(kind, concat(reader_.split().path, ", line ", reader_.lines_before() + index + 1, ": ", why));
}

}  // namespace iskra::detail
