#include <iskra/codec/codec.hpp>
#include <iskra/scheduler/lineage.hpp>

#include <boost/unordered/unordered_flat_map.hpp>

namespace iskra {

PreferredLocations PreferredLocations::of(std::size_t count, const ListAt& list_at) {
  PreferredLocations all;
  all.choices.reserve(count);
  boost::unordered_flat_map<std::string, std::uint32_t> known;
  std::string key;
  for (std::size_t index = 0; index < count; ++index) {
    const std::vector<TaskLocation>& list = list_at(index);
    key.clear();
    append_encoded(key, list);
    const auto [entry, is_new] = known.try_emplace(key, static_cast<std::uint32_t>(all.lists.size()));
    if (is_new) all.lists.push_back(list);
    all.choices.push_back(entry->second);
  }
  return all;
}

PreferredLocations PreferredLocations::of(const std::vector<std::vector<TaskLocation>>& lists) {
  return of(
      lists.size(), [&lists](std::size_t index) -> const auto& { return lists[index]; });
}

}  // namespace iskra
