#include "jobs/program.hpp"

namespace simulate {
namespace {

using enum Operation;

struct ByRemainder {
  int partitions() const { return count; }
  Number partition_of(Number key) const { return key % count; }

  int count = 1;
};

struct AddToDigest {
  Number operator()(Number total, Number value) const { return Add{}(total, mix(value, 1)); }
};

RowRdd reduced(const RowRdd& input, const Step& step) {
  return input.reduce_by_key(Add{}, partitioning_of(step), combine_of(step));
}

/// The model does not know which partition has which key, so a record out of order is spoilt instead.
RowRdd mark_disorder(const RowRdd& input, const Step& step) {
  return input.map_partitions(
      {.preserves_partitioning = true}, [sign = step.variant ? -1 : 1](iskra::Records<Row>& records) {
        Rows rows;
        for (const Row& row : records) {
          const bool is_in_order = rows.empty() || sign * rows.back().first <= sign * row.first;
          rows.emplace_back(row.first, is_in_order ? row.second : -1);
        }
        return rows;
      });
}

/// Puts a tag above each key, which sends the record to another reducer in each attempt.
struct Tag {
  Rows compute(const iskra::Partition& partition) const {
    iskra::Random random(static_cast<std::uint64_t>(partition.task().task_id()));
    Rows rows;
    for (const Row& row : partition.parent<Row>())
      rows.emplace_back(row.first + key_limit * static_cast<Number>(random.below(64)), row.second);
    return rows;
  }
};

RowRdd shuffle_and_untag(const RowRdd& tagged, const Step& step) {
  return tagged.partition_by(step.partitions).map([](Row row) {
    return Row{row.first % key_limit, row.second};
  });
}

}  // namespace

iskra::Partitioning<Number> partitioning_of(const Step& step) {
  if (step.partitions == 0) return {};
  if (step.salt % 4 == 0) return ByRemainder{step.partitions};
  return step.partitions;
}

RowRdd build_shuffle(const Step& step, const RowRdd& input) {
  const iskra::Partitioning<Number> partitioning = partitioning_of(step);
  switch (step.operation) {
    case reduce_by_key:
      return reduced(input, step);
    case fold_by_key:
      return input.fold_by_key(0, Add{}, partitioning, combine_of(step));
    case aggregate_by_key:
      return input.aggregate_by_key(Number{0}, AddToDigest{}, Add{}, partitioning, combine_of(step));
    case combine_by_key:
      return input.combine_by_key([](Number value) { return mix(value, 1); }, AddToDigest{}, Add{},
                                  partitioning, combine_of(step));
    case group_by_key:
      return input.group_by_key(partitioning).map_values(iskra::fn<digest>);
    case distinct:
      return input.distinct(partitions_of(step));
    case partition_by:
      return input.partition_by(partitioning);
    case sort_by_key:
      return input.sort_by_key(order_of(step), partitions_of(step));
    case sort_by:
      return input.sort_by([](const Row& row) { return static_cast<double>(row.first) - 10.5; },
                           order_of(step), partitions_of(step));
    case sort_within_partitions:
      return mark_disorder(input.repartition_and_sort_within_partitions(partitioning, order_of(step)), step);
    default:
      return input.repartition(step.partitions);
  }
}

// Both give their input back if all reducers read one run of each map task, and other records if not.
RowRdd build_indeterminate(iskra::Context& context, const Step& step, const RowRdd& input) {
  if (step.operation == scatter) {
    return shuffle_and_untag(context.make_rdd(Tag{}, {.name = "scatter",
                                                      .partitions = input.num_partitions(),
                                                      .dependencies = {iskra::OneToOneDependency(input)},
                                                      .determinism = iskra::Determinism::indeterminate}),
                             step);
  }
  // Each sampled record becomes two that go different ways, and cancel when they meet again.
  const RowRdd halves =
      input.sample(0.5, step.variant ? iskra::Replacement::with : iskra::Replacement::without)
          .flat_map([](Row row) {
            const Number key = mix(row.first, row.second, key_limit);
            return Rows{{key, 1}, {key + key_limit, modulus - 1}};
          });
  return input.union_with(
      reduced(shuffle_and_untag(halves, step), step).filter([](const Row& row) { return row.second != 0; }));
}

}  // namespace simulate
