#pragma once

#include <iskra/iskra.hpp>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "benchmarks/timing.hpp"

// The cases of bench_wide. Each is one job on Iskra and the same job on DuckDB, or else as a plain loop.
namespace bench::wide {

/// What is timed, once the inputs are ready.
struct Jobs {
  Job iskra;
  Job plain;  ///< Empty if the case has SQL.
  Job check;  ///< For jobs that leave files: reads them back, off the clock.
};

struct Sql {
  std::string setup;  ///< Off the clock.
  std::string query;  ///< Its last statement gives the check, unless there is a `check`.
  std::string check;
};

struct Case {
  /// GROUP/DETAIL. The runner gives the group `spill` little memory, and `cluster` executor processes.
  std::string name;
  Sql sql;
  std::function<Jobs(iskra::Context&)> prepare;
};

struct Suite {
  std::int64_t rows = 0;  ///< Of a case of the usual size.
  std::string directory;  ///< For the cases' files.
  std::vector<Case> cases;
};

void add_number_keys(Suite& suite);
void add_text_keys(Suite& suite);
void add_compound_keys(Suite& suite);
void add_values(Suite& suite);
void add_pair_operators(Suite& suite);
void add_record_operators(Suite& suite);
void add_actions(Suite& suite);
void add_text_files(Suite& suite);
void add_row_files(Suite& suite);

/// The sum of `work(0)` and `work(1)`, on two threads.
std::int64_t on_two_threads(const std::function<std::int64_t(int)>& work);

}  // namespace bench::wide
