#include "interpreter.hpp"

#include <iskra/base/text.hpp>
#include <iskra/iskra.hpp>

#include <stdexcept>

#include "activity_log.hpp"

namespace iskra::conformance {
namespace {

using Number = std::int64_t;
using Pair = std::pair<Number, Number>;
using Pairs = Rdd<Pair>;

constexpr Number modulus = 1'000'003;

Number mix(Number state) { return static_cast<Number>(Random(static_cast<std::uint64_t>(state))() >> 1); }

template <class T>
void expect(const char* what, const T& found, const T& expected) {
  if (found == expected) return;
  throw std::runtime_error(concat(what, ": ", to_text(found), ", but in Spark ", to_text(expected)));
}

Partitioning<Number> partitioning(const Step& step) {
  const std::optional<int> partitions = step.requested_partitions();
  return partitions ? Partitioning<Number>(*partitions) : Partitioning<Number>();
}

int required_partitions(const Step& step) {
  const std::optional<int> partitions = step.requested_partitions();
  if (!partitions) throw std::runtime_error("it needs a number 'n'");
  return *partitions;
}

Pairs source(Context& context, const Step& step) {
  const Number salt = step.number("salt");
  const Number keys = step.number("keys", 1);
  std::vector<Pair> rows;
  for (Number i = 0, count = step.number("rows"); i < count; ++i) rows.emplace_back(mix(salt + i) % keys, i);
  return context.parallelize(rows, step.requested_partitions());
}

Generator<Pair> spread_keys(Pair row) {
  for (Number j = 0; j < row.second % 3; ++j) co_yield {row.first + j, row.second};
}

std::vector<Number> spread_value(Number value) {
  std::vector<Number> values;
  for (Number j = 0; j < value % 3; ++j) values.push_back(value + j);
  return values;
}

Pairs transform(const Step& step, const Pairs& input) {
  const std::string& op = step.op;
  if (op == "map") {
    return input.map([c = step.number("c", 1)](Pair row) {
      return Pair{(row.first + row.second) % c, row.second};
    });
  }
  if (op == "map_values")
    return input.map_values([c = step.number("c")](Number v) { return (3 * v + c) % modulus; });
  if (op == "filter") {
    return input.filter([c = step.number("c", 1)](Pair row) { return (row.first + row.second) % c != 0; });
  }
  if (op == "flat_map") return input.flat_map(fn<spread_keys>);
  if (op == "flat_map_values") return input.flat_map_values(fn<spread_value>);
  if (op == "cache") return input.cache();
  if (op == "reduce_by_key") {
    return input.reduce_by_key([](Number x, Number y) { return (x + y) % modulus; }, partitioning(step));
  }
  if (op == "aggregate_by_key") {
    return input.aggregate_by_key(
        Number{0}, [](Number total, Number v) { return total + v % 10; }, std::plus{}, partitioning(step));
  }
  if (op == "group_by_key") {
    return input.group_by_key(partitioning(step)).map_values([](const std::vector<Number>& group) -> Number {
      return std::ssize(group);
    });
  }
  if (op == "distinct") return input.distinct(step.requested_partitions());
  if (op == "repartition") return input.repartition(required_partitions(step));
  if (op == "coalesce") return input.coalesce(required_partitions(step));
  if (op == "partition_by") return input.partition_by(HashPartitioner(required_partitions(step)));
  if (op == "sort_by_key") return input.sort_by_key(Order::ascending, step.requested_partitions());
  throw std::runtime_error("no such operation takes one input");
}

Pairs combine(const Step& step, const Pairs& left, const Pairs& right) {
  const std::string& op = step.op;
  const auto merge = [](std::pair<std::optional<Number>, std::optional<Number>> both) {
    return (both.first.value_or(5) + 2 * both.second.value_or(7)) % modulus;
  };
  if (op == "union") return left.union_with(right);
  if (op == "subtract_by_key") return left.subtract_by_key(right, partitioning(step));
  if (op == "intersection") {
    const std::optional<int> partitions = step.requested_partitions();
    return partitions ? left.intersection(right, *partitions) : left.intersection(right);
  }
  if (op == "join") return left.join(right, partitioning(step)).map_values(merge);
  if (op == "left_outer_join") return left.left_outer_join(right, partitioning(step)).map_values(merge);
  if (op == "full_outer_join") return left.full_outer_join(right, partitioning(step)).map_values(merge);
  if (op == "cogroup") {
    return left.cogroup(right, partitioning(step)).map_values([](const auto& groups) -> Number {
      return 1000 * std::ssize(groups.first) + std::ssize(groups.second);
    });
  }
  if (op == "cartesian") {
    return left.cartesian(right).map([](const std::pair<Pair, Pair>& rows) {
      return Pair{(rows.first.first + rows.second.first) % 50,
                  (rows.first.second + rows.second.second) % modulus};
    });
  }
  throw std::runtime_error("no such operation takes two inputs");
}

class Interpreter {
 public:
  Interpreter(Context& context, test::ActivityLog& log) : context_(context), log_(log) {
    // The last program may have run stages after its last collect.
    log_.take();
  }

  void run(const Step& step) {
    if (step.op == "collect") return collect(step, inputs(step).at(0));
    rdds_.push_back(make(step));
    expect("partitions", Number{rdds_.back().num_partitions()}, step.number("partitions"));
  }

 private:
  std::vector<Pairs> inputs(const Step& step) const {
    std::vector<Pairs> found;
    for (const Number input : step.list("in")) {
      if (input < 0 || input >= std::ssize(rdds_))
        throw std::runtime_error(concat("there is no RDD ", input));
      found.push_back(rdds_[static_cast<std::size_t>(input)]);
    }
    if (found.empty() || found.size() > 2) throw std::runtime_error("it needs one input or two");
    return found;
  }

  Pairs make(const Step& step) {
    if (step.op == "source") return source(context_, step);
    const std::vector<Pairs> in = inputs(step);
    return in.size() == 1 ? transform(step, in[0]) : combine(step, in[0], in[1]);
  }

  void collect(const Step& step, const Pairs& rdd) {
    const std::vector<Pair> rows = rdd.collect();
    Number check = 0;
    for (const auto& [key, value] : rows) check += mix(key * modulus + value) % modulus;
    expect("rows", Number{std::ssize(rows)}, step.number("rows"));
    expect("check", check, step.number("check"));
    expect("map stages", log_.take().map_stages, step.list("map_stages"));
  }

  Context& context_;
  test::ActivityLog& log_;
  std::vector<Pairs> rdds_;
};

}  // namespace

int run_programs(Context& context, const std::vector<Program>& programs, std::ostream& report) {
  test::ActivityLog log(context);
  int failed = 0;
  for (const Program& program : programs) {
    Interpreter interpreter(context, log);
    for (const Step& step : program.steps) {
      try {
        interpreter.run(step);
      } catch (const std::exception& error) {
        report << "seed " << program.seed << ", step " << &step - program.steps.data() << " ("
               << one_line(step.op) << "): " << error.what() << '\n';
        ++failed;
        break;
      }
    }
  }
  report << std::ssize(programs) - failed << " passed, " << failed << " failed\n";
  return failed;
}

}  // namespace iskra::conformance
