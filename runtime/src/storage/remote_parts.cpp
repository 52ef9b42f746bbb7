#include "storage/remote_parts.hpp"

#include "storage/download.hpp"

#include <algorithm>
#include <utility>

namespace iskra::detail {

RemoteParts fetch_remote_parts(const BlockCluster& cluster, const std::shared_ptr<Storage>& storage,
                               const ShuffleLocations& locations, ShuffleId shuffle, int partition,
                               int pieces, const BlockTask& task) {
  std::vector<const ShuffleLocations::Holder*> holders;
  for (const ShuffleLocations::Holder& holder : locations.holders) {
    if (holder.id.executor != cluster.executor) holders.push_back(&holder);
  }
  if (holders.empty()) return {};

  // Reducers start at different holders, so that they do not all queue at the first.
  std::rotate(holders.begin(), holders.begin() + partition % std::ssize(holders), holders.end());
  std::vector<Wanted> wanted;
  wanted.reserve(holders.size());
  for (const ShuffleLocations::Holder* holder : holders) {
    wanted.push_back(
        {holder->id.contact, {BlockGroup::shuffle, shuffle}, holder->tasks, partition * pieces, pieces});
  }
  Download result = download(*cluster.env, storage, std::move(wanted), task);
  if (result.failure) {
    const ShuffleLocations::Holder& holder = *holders[result.failure->source];
    return {.failure = RemoteParts::Failure{holder.maps[result.failure->error.member()], holder.id.executor,
                                            result.failure->error.what()}};
  }

  RemoteParts parts{std::move(result.block)};
  for (const Download::Origin& origin : result.origins) {
    parts.copies.push_back(
        {holders[origin.source]->maps[origin.member], origin.piece, static_cast<int>(parts.copies.size())});
  }
  std::ranges::sort(parts.copies, {}, &RemoteParts::Copy::map);
  return parts;
}

}  // namespace iskra::detail
