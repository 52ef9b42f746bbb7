#include "model/model.hpp"

#include <algorithm>
#include <map>

namespace simulate {
namespace {

using Order = Expected::Order;
using Values = std::vector<Number>;
using enum Operation;

std::size_t partitions_or(const Step& step, std::size_t fallback) {
  return std::max<std::size_t>(step.partitions > 0 ? static_cast<std::size_t>(step.partitions) : fallback, 1);
}

template <class T>
void append(std::vector<T>& to, const std::vector<T>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

/// Element `i` of `n` goes to slice `s` if `n * s / slices <= i < n * (s + 1) / slices`.
template <class T>
std::vector<std::vector<T>> slice(const std::vector<T>& all, std::size_t slices) {
  const auto start = [&](std::size_t index) {
    return all.begin() + static_cast<std::ptrdiff_t>(all.size() * index / slices);
  };
  std::vector<std::vector<T>> cut;
  for (std::size_t index = 0; index < slices; ++index) cut.emplace_back(start(index), start(index + 1));
  return cut;
}

Expected anywhere(Rows rows, std::size_t partitions, Order order = Order::none) {
  Expected expected{std::vector<Rows>(partitions), order};
  if (partitions > 0) expected.partitions.front() = std::move(rows);
  return expected;
}

Expected model_source(const Step& step) {
  if (step.operation == empty) return {};
  if (step.operation == text_file) return anywhere(source_rows(step), partitions_or(step, 2));
  return {slice(source_rows(step), partitions_or(step, 1))};
}

/// Appends what the step makes of one record. `index` counts the records of the whole RDD.
void transform(const Step& step, bool is_exact, Number partition, Number index, Row row, Rows& out) {
  const Formulas formulas = formulas_of(step);
  switch (step.operation) {
    case map:
      return out.push_back(formulas.row(row));
    case flat_map:
      return append(out, formulas.rows(row));
    case filter:
      if (formulas.keeps(row)) out.push_back(row);
      return;
    case map_values:
    case broadcast:
    case per_executor:
    case pipe:
      return out.push_back({row.first, formulas.value(row.second)});
    case flat_map_values:
      for (const Number value : formulas.values(row.second)) out.emplace_back(row.first, value);
      return;
    case key_by:
      return out.push_back({formulas.key(row), row.second});
    case map_partitions_with_index:
      return out.push_back({row.first, mix(row.second, is_exact ? partition : 0)});
    case zip:
      return append(out, {row, formulas.row(row)});
    case zip_with_index:
      return append(out, {row, {index, 0}});
    default:
      return out.push_back(row);
  }
}

Expected model_narrow(const Step& step, const Expected& input) {
  const Operation operation = step.operation;
  const bool is_exact = input.order == Order::exact;
  const bool moves_keys = operation == map || operation == flat_map || operation == key_by ||
                          operation == zip || operation == zip_partitions || operation == zip_with_index;
  Expected made{.order = (moves_keys && !is_exact) || operation == jumble ? Order::none : input.order};
  Number index = 0;
  for (const Rows& partition : input.partitions) {
    const Number number = std::ssize(made.partitions);
    Rows& out = made.partitions.emplace_back();
    for (const Row& row : partition) transform(step, is_exact, number, index++, row, out);
    if (operation != zip_partitions) continue;
    for (const Row& row : partition) out.push_back(formulas_of(step).row(row));
  }
  return made;
}

Expected model_coalesce(const Step& step, const Expected& input) {
  Expected made{.order = input.order};
  for (const auto& group : slice(input.partitions, std::min(partitions_or(step, 1), input.partitions.size())))
    made.partitions.push_back(Expected{group}.all());
  return made;
}

Expected model_union_or_product(const Step& step, const Expected& left, const Expected& right) {
  Expected made{.order =
                    left.order == Order::exact && right.order == Order::exact ? Order::exact : Order::none};
  if (step.operation == union_with) {
    made.partitions = left.partitions;
    append(made.partitions, right.partitions);
    return made;
  }
  for (const Rows& lefts : left.partitions) {
    for (const Rows& rights : right.partitions) {
      Rows& out = made.partitions.emplace_back();
      for (const Row& one : lefts) {
        for (const Row& other : rights)
          out.emplace_back(one.first, mix(one.second ^ other.first, other.second));
      }
    }
  }
  // Which side of a product varies faster is not promised.
  made.order = Order::none;
  return made;
}

void join_key(Operation operation, Number key, const Values& lefts, const Values& rights, Rows& out) {
  for (const Number left : lefts) {
    for (const Number right : rights) out.emplace_back(key, joined(left, right));
    if (rights.empty() && (operation == left_outer_join || operation == full_outer_join))
      out.emplace_back(key, joined(left, {}));
  }
  if (!lefts.empty() || (operation != right_outer_join && operation != full_outer_join)) return;
  for (const Number right : rights) out.emplace_back(key, joined({}, right));
}

void shuffle_key(Operation operation, Number key, Values& lefts, Values& rights, Rows& out) {
  const auto emit = [&](Number value) { out.emplace_back(key, value); };
  std::ranges::sort(lefts);
  std::ranges::sort(rights);
  const auto is_right = [&](Number value) { return std::ranges::binary_search(rights, value); };
  if (operation == distinct || operation == intersection)
    lefts.erase(std::unique(lefts.begin(), lefts.end()), lefts.end());
  switch (operation) {
    case reduce_by_key:
    case fold_by_key: {
      Number total = 0;
      for (const Number value : lefts) total = Add{}(total, value);
      return emit(total);
    }
    case aggregate_by_key:
    case combine_by_key:
    case group_by_key:
      return emit(digest(lefts));
    case cogroup:
      return emit(mix(digest(lefts), digest(rights)));
    case distinct:
    case subtract:
    case intersection:
      for (const Number value : lefts) {
        if (is_right(value) == (operation == intersection)) emit(value);
      }
      return;
    case subtract_by_key:
      if (rights.empty()) std::ranges::for_each(lefts, emit);
      return;
    default:
      return join_key(operation, key, lefts, rights, out);
  }
}

std::optional<Expected> model_by_key(const Step& step, const Expected& left, const Expected& right,
                                     std::size_t most_rows) {
  std::map<Number, std::pair<Values, Values>> groups;
  for (const Row& row : left.all()) groups[row.first].first.push_back(row.second);
  for (const Row& row : right.all()) groups[row.first].second.push_back(row.second);
  const bool is_join = step.operation >= join && step.operation <= full_outer_join;
  Rows rows;
  for (auto& [key, sides] : groups) {
    if (is_join && rows.size() + sides.first.size() * sides.second.size() > most_rows) return std::nullopt;
    shuffle_key(step.operation, key, sides.first, sides.second, rows);
  }
  return anywhere(std::move(rows),
                  partitions_or(step, std::max(left.partitions.size(), right.partitions.size())));
}

std::optional<Expected> model_records(const Step& step, const Expected& input, const Expected& other,
                                      std::size_t most_rows) {
  const std::size_t partitions = input.partitions.size();
  switch (step.operation) {
    case coalesce:
      return model_coalesce(step, input);
    case cartesian:
      if (input.size() * other.size() > most_rows) return std::nullopt;
      [[fallthrough]];
    case union_with:
      return model_union_or_product(step, input, other);
    case random_split:
      return anywhere(input.all(), 2 * partitions);
    case sample:
      return anywhere(input.all(), partitions + partitions_or(step, 1));
    case reload:
      return step.format == Format::objects && partitions > 0 ? Expected{input.partitions, input.order}
                                                              : anywhere(input.all(), partitions + 1);
    case sort_by_key:
    case sort_by:
      return anywhere(input.all(), partitions_or(step, partitions),
                      step.variant ? Order::descending_keys : Order::ascending_keys);
    case partition_by:
    case sort_within_partitions:
    case repartition:
    case scatter:
      return anywhere(input.all(), partitions_or(step, partitions));
    default:
      if (step.input < 0) return model_source(step);
      if (step.operation < reduce_by_key) return model_narrow(step, input);
      return model_by_key(step, input, other, most_rows);
  }
}

bool is_order_sensitive(Operation operation) {
  return operation == glom || operation == zip || operation == zip_with_index || operation == repartition ||
         operation == sample || operation == pipe;
}

}  // namespace

Rows Expected::all() const {
  Rows rows;
  rows.reserve(size());
  for (const Rows& partition : partitions) append(rows, partition);
  return rows;
}

std::size_t Expected::size() const {
  std::size_t total = 0;
  for (const Rows& partition : partitions) total += partition.size();
  return total;
}

Rows source_rows(const Step& step) {
  Rows rows;
  for (Number index = 0; index < step.size; ++index) rows.push_back(formulas_of(step).source(index));
  return rows;
}

std::optional<Expected> model_step(const Step& step, const std::vector<Expected>& earlier,
                                   std::size_t most_rows) {
  const Expected none;
  const Expected& input = step.input < 0 ? none : earlier.at(static_cast<std::size_t>(step.input));
  const Expected& other = step.other < 0 ? none : earlier.at(static_cast<std::size_t>(step.other));
  std::optional<Expected> made = model_records(step, input, other, most_rows);
  if (!made) return made;
  made->is_indeterminate = input.is_indeterminate || other.is_indeterminate || step.operation == scatter ||
                           (is_order_sensitive(step.operation) && input.order != Order::exact);
  made->reads_damaged_file = input.reads_damaged_file || other.reads_damaged_file || step.is_damaged;
  made->planned_failures =
      std::max({input.planned_failures, other.planned_failures,
                step.operation == fail || step.operation == crash ? static_cast<int>(step.size) : 0});
  return made;
}

std::vector<Expected> model_steps(const std::vector<Step>& steps) {
  std::vector<Expected> model;
  model.reserve(steps.size());
  for (const Step& step : steps) model.push_back(model_step(step, model).value());
  return model;
}

}  // namespace simulate
