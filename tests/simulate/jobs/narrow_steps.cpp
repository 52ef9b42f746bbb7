#include <iskra/actors/seeded_loop.hpp>
#include <iskra/actors/this_thread.hpp>
#include <iskra/storage/memory_reservation.hpp>

#include <stdexcept>

#include "checks/answers.hpp"
#include "checks/history.hpp"
#include "jobs/program.hpp"

namespace simulate {
namespace {

using enum Operation;
using iskra::Records;

void append(Rows& rows, Records<Row>& records) {
  for (const Row& row : records) rows.push_back(row);
}

RowRdd mapped(const RowRdd& input, Formulas formulas) {
  return input.map([formulas](Row row) { return formulas.row(row); });
}

/// What `zip` pairs up is not promised, unless the order is. So the pairs come apart again.
RowRdd zip_and_part(const RowRdd& input, Formulas formulas) {
  return input.zip(mapped(input, formulas)).flat_map([](const std::pair<Row, Row>& pair) {
    return Rows{pair.first, pair.second};
  });
}

/// Passes its parent's records on.
struct Trouble {
  iskra::Generator<Row> compute(iskra::Partition partition) const {
    iskra::TaskContext& task = partition.task();
    const bool is_chosen = mix(salt, partition.index(), 3) == 0;
    std::vector<iskra::MemoryReservation> hoard;
    if (operation == hog_memory && is_chosen) take_all_memory(task, hoard);

    Records<Row> records = partition.parent<Row>();
    Rows rows;
    append(rows, records);
    if (operation == jumble)
      iskra::Random(static_cast<std::uint64_t>(task.task_id())).shuffle(rows.begin(), rows.end());
    // Trouble comes before, amid or after the records.
    const std::size_t sound = rows.size() * static_cast<std::size_t>(salt % 3) / 2;
    for (std::size_t index = 0; index < sound; ++index) co_yield rows[index];
    if (operation == fail && is_chosen && task.attempt() < size) throw std::runtime_error(planned_failure);
    if (operation == crash && is_chosen && task.attempt() < size) iskra::crash_process();
    if (operation == dawdle && is_chosen && task.attempt() == 0)
      iskra::this_thread::sleep_for(std::chrono::milliseconds(mix(salt, task.task_id(), size)));
    for (std::size_t index = sound; index < rows.size(); ++index) co_yield rows[index];
  }

  /// Blocks go to disk, and operators spill, however few the records are.
  static void take_all_memory(iskra::TaskContext& task, std::vector<iskra::MemoryReservation>& hoard) {
    for (int shares = 0; shares < 5; ++shares) {
      iskra::MemoryReservation& reservation = hoard.emplace_back(task.blocks());
      reservation.resize(reservation.share());
    }
  }

  Operation operation = fail;
  Number salt = 0;
  Number size = 0;
};

}  // namespace

RowRdd build_narrow(iskra::Context& context, const Step& step, const RowRdd& input, const RowRdd& other,
                    bool is_exact) {
  const Formulas formulas = formulas_of(step);
  switch (step.operation) {
    case map:
      return mapped(input, formulas);
    case flat_map:
      return input.flat_map([formulas](Row row) { return formulas.rows(row); });
    case filter:
      return input.filter([formulas](const Row& row) { return formulas.keeps(row); });
    case map_values:
      return input.map_values([formulas](Number value) { return formulas.value(value); });
    case flat_map_values:
      return input.flat_map_values([formulas](Number value) { return formulas.values(value); });
    case key_by:
      return input.key_by([formulas](const Row& row) { return formulas.key(row); }).map_values([](Row row) {
        return row.second;
      });
    case map_partitions_with_index:
      return input.map_partitions_with_index(
          {.preserves_partitioning = step.variant}, [is_exact](int index, Records<Row>& records) {
            Rows rows;
            for (const Row& row : records)
              rows.emplace_back(row.first, mix(row.second, is_exact ? index : 0));
            return rows;
          });
    case glom:
      return input.glom().flat_map([](Rows rows) { return rows; });
    case coalesce:
      return input.coalesce(step.partitions);
    case zip:
      return zip_and_part(input, formulas);
    case zip_partitions:
      return input.zip_partitions(mapped(input, formulas), [](Records<Row>& first, Records<Row>& second) {
        Rows rows;
        append(rows, first);
        append(rows, second);
        return rows;
      });
    case zip_with_index:
      return input.zip_with_index().flat_map([](const std::pair<Row, Number>& numbered) {
        return Rows{numbered.first, {numbered.second, 0}};
      });
    case random_split:
      return context.union_of(input.random_split({1, 2}));
    case broadcast:
      return input.map_values([](Number value, const Formulas& shared) { return shared.value(value); },
                              context.broadcast(formulas));
    case per_executor:
      return input.map_values([](Number value, const Formulas& own) { return own.value(value); },
                              context.per_executor([formulas] { return formulas; }));
    case pipe:
      return input.pipe({{piped_program, std::to_string(formulas.salt)}}).map(iskra::fn<parse_line>);
    case union_with:
      return input.union_with(other);
    default:
      return input.cartesian(other).map([](const std::pair<Row, Row>& pair) {
        return Row{pair.first.first, mix(pair.first.second ^ pair.second.first, pair.second.second)};
      });
  }
}

RowRdd build_trouble(iskra::Context& context, const Step& step, const RowRdd& input) {
  return context.make_rdd(Trouble{step.operation, formulas_of(step).salt, step.size},
                          {.name = name_of(step.operation),
                           .partitions = input.num_partitions(),
                           .dependencies = {iskra::OneToOneDependency(input)},
                           .partitioner = input.partitioner(),
                           .determinism = step.operation == jumble ? iskra::Determinism::unordered
                                                                   : iskra::Determinism::repeatable});
}

}  // namespace simulate
