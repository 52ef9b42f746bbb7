#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "model/rows.hpp"
#include "scenario.hpp"

namespace simulate {

/// What a step's RDD must hold, worked out on plain vectors.
struct Expected {
  /// How much of the records' places is promised.
  enum class Order : std::uint8_t { exact, ascending_keys, descending_keys, none };

  Rows all() const;
  std::size_t size() const;

  /// Unless the order is exact, only an estimate of the partitions' number, with the records anywhere.
  std::vector<Rows> partitions;
  Order order = Order::exact;

  // These cover the step's ancestors too.
  bool is_indeterminate = false;
  bool reads_damaged_file = false;
  int planned_failures = 0;  ///< The most attempts of one task that throw on purpose.
};

inline Formulas formulas_of(const Step& step) { return {static_cast<Number>(step.salt >> 1), step.keys}; }

Rows source_rows(const Step& step);

/// Empty if a join or a product would have more than `most_rows` records.
std::optional<Expected> model_step(const Step& step, const std::vector<Expected>& earlier,
                                   std::size_t most_rows = SIZE_MAX);

std::vector<Expected> model_steps(const std::vector<Step>& steps);

}  // namespace simulate
