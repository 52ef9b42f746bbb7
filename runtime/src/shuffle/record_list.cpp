#include <iskra/shuffle/record_list.hpp>

#include <algorithm>
#include <numeric>

namespace iskra::detail {

KeyId* KeyGroups::extend(std::size_t records) {
  if (ids_.size() + records >= KeyIndex::absent) {
    throw Error(ErrorKind::limit, "a task has over four billion records in memory");
  }
  ids_.resize(ids_.size() + records);
  return ids_.data() + ids_.size() - records;
}

void KeyGroups::seal(std::size_t keys) {
  is_in_order_ = std::ranges::is_sorted(ids_);
  is_one_to_one_ = is_in_order_ && ids_.size() == keys && std::ranges::adjacent_find(ids_) == ids_.end();
  if (is_one_to_one_) return;
  if (is_in_order_) {
    starts_.resize(keys + 1);
    std::uint32_t record = 0;
    for (KeyId key = 0; key <= keys; ++key) {
      while (record < ids_.size() && ids_[record] < key) ++record;
      starts_[key] = record;
    }
    return;
  }

  // A counting sort. Each key's start is kept one place up until its records are in.
  starts_.assign(keys + 2, 0);
  for (const KeyId key : ids_) ++starts_[key + 2];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  order_.resize(ids_.size());
  for (std::uint32_t record = 0; record < ids_.size(); ++record) order_[starts_[ids_[record] + 1]++] = record;
}

}  // namespace iskra::detail
