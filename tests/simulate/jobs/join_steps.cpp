#include "jobs/program.hpp"

namespace simulate {
namespace {

using enum Operation;

struct Joined {
  template <class Left, class Right>
  Number operator()(const std::pair<Left, Right>& values) const {
    return joined(values.first, values.second);
  }
};

using TextRdd = iskra::Rdd<std::pair<std::string, Number>>;

/// The number's digits after a letter for how many they are, so that texts sort as their numbers do.
TextRdd with_text_keys(const RowRdd& input, const Step& step) {
  return input.map([width = Number{step.text_width}](Row row) {
    const std::string digits = std::to_string(row.first);
    std::string key = static_cast<char>('a' + digits.size()) + digits;
    key.append(static_cast<std::size_t>(mix(row.first, 2, width + 1)), '.');
    return std::pair{std::move(key), row.second};
  });
}

RowRdd with_number_keys(const TextRdd& input) {
  return input.map([](const std::pair<std::string, Number>& row) {
    return Row{std::stoll(row.first.substr(1, 20)), row.second};
  });
}

}  // namespace

RowRdd build_join(const Step& step, const RowRdd& input, const RowRdd& other) {
  const iskra::Partitioning<Number> partitioning = partitioning_of(step);
  const auto of_rows =
      step.partitions > 0 ? iskra::Partitioning<Row>(step.partitions) : iskra::Partitioning<Row>();
  switch (step.operation) {
    case cogroup:
      return input.cogroup(other, partitioning).map_values([](const auto& groups) {
        return mix(digest(groups.first), digest(groups.second));
      });
    case join:
      return input.join(other, partitioning).map_values(Joined{});
    case left_outer_join:
      return input.left_outer_join(other, partitioning).map_values(Joined{});
    case right_outer_join:
      return input.right_outer_join(other, partitioning).map_values(Joined{});
    case full_outer_join:
      return input.full_outer_join(other, partitioning).map_values(Joined{});
    case subtract_by_key:
      return input.subtract_by_key(other, partitioning);
    case subtract:
      return input.subtract(other, of_rows);
    default:
      return input.intersection(other, of_rows);
  }
}

RowRdd build_with_text_keys(const Step& step, const RowRdd& input, const RowRdd& other) {
  using Partitioning = iskra::Partitioning<std::string>;
  const Partitioning partitioning = step.partitions > 0 ? Partitioning(step.partitions) : Partitioning();
  const TextRdd texts = with_text_keys(input, step);
  switch (step.operation) {
    case reduce_by_key:
      return with_number_keys(texts.reduce_by_key(Add{}, partitioning, combine_of(step)));
    case group_by_key:
      return with_number_keys(texts.group_by_key(partitioning).map_values(iskra::fn<digest>));
    case join:
      return with_number_keys(texts.join(with_text_keys(other, step), partitioning).map_values(Joined{}));
    default:
      return with_number_keys(texts.sort_by_key(order_of(step), partitions_of(step)));
  }
}

}  // namespace simulate
