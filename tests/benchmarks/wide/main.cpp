// bench_wide time DIRECTORY ROWS [NAME...]: prints `ENGINE CASE SECONDS CHECK` for Iskra, and for the plain
//   loop if the case has one.
// bench_wide list DIRECTORY ROWS [NAME...]: prints each case's name and three pieces of SQL, with unit
//   separators between them.
// A name that ends in a slash selects the cases that start with it. The cases' files go into the directory.
#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <stdexcept>

#include "benchmarks/wide/cases.hpp"

namespace bench::wide {
namespace {

void time_case(iskra::Context& context, const Case& chosen) {
  const Jobs jobs = chosen.prepare(context);
  time_job("iskra", chosen.name, jobs.iskra, 3, jobs.check);
  if (jobs.plain) time_job("plain", chosen.name, jobs.plain);
}

void list_case(const Case& chosen) {
  fmt::print("{}\x1f{}\x1f{}\x1f{}\n", chosen.name, chosen.sql.setup, chosen.sql.query, chosen.sql.check);
}

void run_cases(iskra::Context& context) {
  const std::vector<std::string>& arguments = context.arguments();
  if (arguments.size() < 3 || (arguments[0] != "time" && arguments[0] != "list"))
    throw std::invalid_argument("usage: bench_wide time|list DIRECTORY ROWS [NAME...]");
  Suite suite{std::stoll(arguments[2]), arguments[1]};
  if (suite.rows < 1000) throw std::invalid_argument("the cases need at least 1000 rows");
  for (const auto add : {add_number_keys, add_text_keys, add_compound_keys, add_values, add_pair_operators,
                         add_record_operators, add_actions, add_text_files, add_row_files}) {
    add(suite);
  }
  const auto names = std::span(arguments).subspan(3);
  for (const Case& each : suite.cases) {
    const auto selects = [&each](const std::string& name) {
      return name.ends_with('/') ? each.name.starts_with(name) : each.name == name;
    };
    if (!names.empty() && std::ranges::none_of(names, selects)) continue;
    if (arguments[0] == "time") {
      time_case(context, each);
    } else {
      list_case(each);
    }
  }
}

}  // namespace
}  // namespace bench::wide

int main(int argc, char** argv) { return iskra::run(argc, argv, bench::wide::run_cases); }
