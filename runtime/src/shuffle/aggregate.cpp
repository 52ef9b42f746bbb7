#include <iskra/shuffle/aggregate.hpp>

#include <algorithm>

namespace iskra::detail {

void HeapEstimate::note_input(std::size_t records, std::size_t heap_bytes) noexcept {
  new_records_ += records;
  new_input_bytes_ += heap_bytes;
}

bool HeapEstimate::is_stale(std::size_t table_bytes) const noexcept {
  return new_records_ > measured_records_ / 8 || new_input_bytes_ > (measured_bytes_ + table_bytes) / 8;
}

void HeapEstimate::note_measured(std::size_t heap_bytes) noexcept {
  measured_bytes_ = heap_bytes;
  measured_records_ += std::exchange(new_records_, 0);
  new_input_bytes_ = 0;
}

// Vectors and strings grow by leaps, and may do so before the next measurement.
std::size_t HeapEstimate::bytes() const noexcept { return measured_bytes_ * 3 / 2 + new_input_bytes_; }

bool CombineTrial::flushes_after(std::size_t records, std::size_t keys, bool is_out_of_memory) noexcept {
  records_ += records;
  // A small table has had few chances of a repeat, so fewer are asked of it: a fifth from 65,536 keys on.
  constexpr std::size_t large = std::size_t{1} << 16;
  const std::size_t repeats_asked = records_ * (is_out_of_memory ? large : std::min(keys, large)) / large / 5;
  const bool gives_up = (keys >= keys_to_judge_ || is_out_of_memory) && keys + repeats_asked >= records_;
  if (!gives_up && !is_out_of_memory) return false;
  if (gives_up) {
    // A larger table costs more for each record, so the pause after it is longer in proportion too.
    records_to_bypass_ = keys * std::max<std::size_t>(16, keys >> 12);
    keys_to_judge_ = 2 * keys;
  }
  records_ = 0;
  return true;
}

bool CombineTrial::bypasses(std::size_t records) noexcept {
  if (records_to_bypass_ == 0) return false;
  records_to_bypass_ -= std::min(records, records_to_bypass_);
  return true;
}

}  // namespace iskra::detail
