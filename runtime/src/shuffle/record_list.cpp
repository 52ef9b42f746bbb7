#include <iskra/shuffle/record_list.hpp>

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
  is_one_to_one_ = ids_.size() == keys;
  for (std::size_t record = 0; is_one_to_one_ && record < keys; ++record)
    is_one_to_one_ = ids_[record] == record;
  if (is_one_to_one_) return;

  // A counting sort. Each key's start is kept one place up until its records are in.
  starts_.assign(keys + 2, 0);
  for (const KeyId key : ids_) ++starts_[key + 2];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  order_.resize(ids_.size());
  for (std::uint32_t record = 0; record < ids_.size(); ++record) order_[starts_[ids_[record] + 1]++] = record;
}

}  // namespace iskra::detail
