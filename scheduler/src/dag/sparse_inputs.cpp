#include "dag/sparse_inputs.hpp"

#include <iskra/codec/codec.hpp>

#include <algorithm>
#include <numeric>
#include <utility>

namespace iskra::scheduling {
namespace {

// Past these limits a task gets no list, and its executor asks for the locations of the whole shuffle.
constexpr std::size_t most_input_bytes_of_task = std::size_t{256} << 10;
constexpr int most_edges_of_task = 1024;

/// Follows a task's narrow dependencies to the reduce partitions that it reads.
class InputWalk {
 public:
  using Input = std::pair<ShuffleId, int>;

  explicit InputWalk(std::span<const RddDescription* const> rdds) : rdds_(rdds) {}

  /// Sorted, and valid until the next call.
  std::span<const Input> of(int partition) {
    found_.clear();
    stack_.assign(1, {rdds_.back(), partition});
    for (int edges = 0; !stack_.empty();) {
      const auto [rdd, part] = stack_.back();
      stack_.pop_back();
      for (const DependencyDescription& dependency : rdd->dependencies) {
        if (++edges > most_edges_of_task) return {};
        follow(dependency, part);
      }
    }
    std::ranges::sort(found_);
    found_.erase(std::unique(found_.begin(), found_.end()), found_.end());
    return found_;
  }

 private:
  void follow(const DependencyDescription& dependency, int partition) {
    const auto push = [&](int read) {
      stack_.emplace_back(*std::ranges::lower_bound(rdds_, dependency.parent, {}, &RddDescription::id), read);
    };
    if (const auto* shuffle = std::get_if<ShuffleEdge>(&dependency.edge)) {
      if (partition < shuffle->reduce_partitions) found_.emplace_back(shuffle->shuffle, partition);
    } else if (const auto* range = std::get_if<RangeEdge>(&dependency.edge)) {
      const int offset = partition - range->first_child;
      if (offset >= 0 && offset < range->length) push(offset);
    } else {
      std::ranges::for_each(
          std::get<NarrowEdge>(dependency.edge).parents[static_cast<std::size_t>(partition)], push);
    }
  }

  std::span<const RddDescription* const> rdds_;
  std::vector<std::pair<const RddDescription*, int>> stack_;
  std::vector<Input> found_;
};

}  // namespace

SparseShuffle::SparseShuffle(ShuffleId id, int reduce_partitions, std::span<const Map> maps)
    : id_(id),
      starts_(static_cast<std::size_t>(reduce_partitions) + 1),
      bytes_(static_cast<std::size_t>(reduce_partitions), fixed_size<InputList>) {
  const auto for_each_block = [&](const auto& visit) {
    for (std::uint32_t map = 0; map < maps.size(); ++map) {
      if (const std::vector<int>* filled = maps[map].filled) {
        for (const int partition : *filled) visit(map, static_cast<std::size_t>(partition));
      } else {
        for (std::size_t partition = 0; partition < bytes_.size(); ++partition) visit(map, partition);
      }
    }
  };
  blocks_.reserve(maps.size());
  for (const Map& map : maps) {
    blocks_.push_back({encoded_.size(), encoded_size(map.block)});
    append_encoded(encoded_, map.block);
  }
  for_each_block([this](std::uint32_t map, std::size_t partition) {
    ++starts_[partition + 1];
    bytes_[partition] += blocks_[map].size;
  });
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  maps_.resize(starts_.back());
  std::vector<std::uint32_t> next = starts_;
  for_each_block([&](std::uint32_t map, std::size_t partition) { maps_[next[partition]++] = map; });
}

void SparseShuffle::append(int partition, std::string& out) const {
  const auto row = static_cast<std::size_t>(partition);
  const std::span maps(maps_.data() + starts_[row], starts_[row + 1] - starts_[row]);
  append_encoded(out, InputList{id_, partition, static_cast<int>(blocks_.size()),
                                static_cast<std::uint32_t>(bytes_[row] - fixed_size<InputList>)});
  for (const std::uint32_t map : maps) out.append(encoded_.data() + blocks_[map].offset, blocks_[map].size);
}

std::vector<Bytes> list_inputs(std::span<const RddDescription* const> rdds, std::span<const int> partitions,
                               const SparseShuffles& shuffles, std::size_t most_bytes) {
  if (shuffles.empty()) return {};
  std::vector<std::pair<const SparseShuffle*, int>> lists;
  std::vector<std::size_t> sizes;  // By task.
  std::size_t total = 0;
  InputWalk walk(rdds);
  for (const int task : partitions) {
    std::size_t& size = sizes.emplace_back();
    for (const auto& [id, partition] : walk.of(task)) {
      const auto shuffle = shuffles.find(id);
      if (shuffle == shuffles.end()) continue;
      const std::size_t more = shuffle->second->bytes(partition);
      if (size + more > most_input_bytes_of_task || total + more > most_bytes) continue;
      lists.emplace_back(shuffle->second, partition);
      size += more;
      total += more;
    }
  }

  std::string text;
  text.reserve(total);
  for (const auto& [shuffle, partition] : lists) shuffle->append(partition, text);
  const Bytes all(std::move(text));
  std::vector<Bytes> inputs;
  inputs.reserve(sizes.size());
  std::size_t offset = 0;
  for (const std::size_t size : sizes)
    inputs.push_back(all.slice(std::exchange(offset, offset + size), size));
  return inputs;
}

}  // namespace iskra::scheduling
