#include "benchmarks/wide/inputs.hpp"

#include <future>

namespace bench::wide {
namespace {

constexpr int multiples_shift = 32;

std::string scatter_sql(std::string_view number) {
  const std::string x = fmt::format("(({}) * 1103515245 + 12345) % 2147483647", number);
  return fmt::format("(xor({0}, ({0}) >> 15) * 1540483477 % 2147483647)", x);
}

}  // namespace

std::int64_t Input::key_number(std::int64_t row) const {
  switch (spread) {
    case Spread::uniform:
      return scatter(row) % (rows / 4);
    case Spread::few:
      return scatter(row) % 1000;
    case Spread::few_far_apart:
      return scatter(scatter(row) % 1000);
    case Spread::skewed:
      return scatter(row) % (rows / 4) >> scatter(row + rows) % 20;
    case Spread::sorted:
      return row / 4;
    case Spread::equal:
      return 7;
    case Spread::multiples:
      return scatter(row) % (rows / 4) << multiples_shift;
    case Spread::each_once:
      break;
  }
  return row << shift;
}

std::string Input::key_number_sql() const {
  std::string uniform = fmt::format("({} % {})", scatter_sql("i"), rows / 4);
  switch (spread) {
    case Spread::uniform:
      return uniform;
    case Spread::few:
      return scatter_sql("i") + " % 1000";
    case Spread::few_far_apart:
      return scatter_sql(scatter_sql("i") + " % 1000");
    case Spread::skewed:
      return fmt::format("{} >> ({} % 20)", uniform, scatter_sql(fmt::format("i + {}", rows)));
    case Spread::sorted:
      return "i // 4";
    case Spread::equal:
      return "7::BIGINT";
    case Spread::multiples:
      return fmt::format("{} << {}", uniform, multiples_shift);
    case Spread::each_once:
      break;
  }
  return fmt::format("i << {}", shift);
}

Input Input::dimension() const {
  return {rows / 4, partitions, Spread::each_once, spread == Spread::multiples ? multiples_shift : 0};
}

std::string sql_of(std::string_view pattern, std::string_view prefix, std::string_view number) {
  return fmt::format(fmt::runtime(pattern), number, prefix);
}

iskra::Rdd<NumberPair> load_number_pairs(iskra::Context& context, const Input& input) {
  return load_pairs<Number, Number>(context, input);
}

iskra::Rdd<std::int64_t> load_numbers(iskra::Context& context, std::int64_t rows, int partitions) {
  return loaded(context.range(0, rows, 1, partitions).map(iskra::fn<scatter>));
}

std::string numbers_sql(std::int64_t rows) {
  return fmt::format("CREATE TABLE t AS SELECT {} AS x FROM range({}) r(i);", scatter_sql("i"), rows);
}

std::shared_ptr<const Halves> number_halves(std::int64_t rows) {
  auto halves = std::make_shared<Halves>();
  for (std::int64_t row = 0; row < rows; ++row) (*halves)[row < rows / 2 ? 0 : 1].push_back(scatter(row));
  return halves;
}

std::string digest(const iskra::Rdd<std::int64_t>& numbers) {
  return digest(numbers, [](std::int64_t number) { return weight(number); });
}

std::string digest(const iskra::Rdd<NumberPair>& pairs) { return digest(pairs, weigh_pair); }

std::string digest_sql(std::string_view weight, std::string_view from) {
  return fmt::format("SELECT count(*) || '/' || coalesce(sum({}), 0) FROM {}", weight, from);
}

std::int64_t on_two_threads(const std::function<std::int64_t(int)>& work) {
  auto other = std::async(std::launch::async, work, 1);
  const std::int64_t own = work(0);
  return own + other.get();
}

}  // namespace bench::wide
