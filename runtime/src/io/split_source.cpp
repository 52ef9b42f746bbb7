#include "iskra/io/split_source.hpp"

#include <algorithm>
#include <utility>

#include "iskra/base/error.hpp"
#include "iskra/base/text.hpp"
#include "iskra/config/conf.hpp"
#include "iskra/context/driver.hpp"

namespace iskra::detail {
namespace {

std::uint64_t max_line_bytes(Driver& driver) {
  return driver.conf().get_bytes("spark.iskra.files.maxLineLength");
}

}  // namespace

std::vector<FileStatus> list_input(Driver& driver, const std::string& paths) {
  const bool recursive =
      driver.conf().get_bool("spark.hadoop.mapreduce.input.fileinputformat.input.dir.recursive");
  return list_input_files(driver.files(), paths, recursive);
}

int choose_min_partitions(Driver& driver, std::optional<int> asked) {
  if (!asked) return std::clamp(driver.default_parallelism(), 1, 2);
  if (*asked < 1)
    throw Error(ErrorKind::invalid_argument, concat("min_partitions must be at least 1, not ", *asked));
  return *asked;
}

SplitSource split_input(Driver& driver, const std::string& paths, std::optional<int> min_partitions) {
  const auto inputs = list_input(driver, paths);
  return {plan_splits(driver.files(), inputs, choose_min_partitions(driver, min_partitions),
                      driver.conf().get_bytes("spark.hadoop.fs.local.block.size")),
          max_line_bytes(driver)};
}

RddShape input_shape(Driver& driver, std::string name, const std::vector<FileSplit>& splits) {
  RddShape shape{std::move(name), static_cast<int>(splits.size())};
  for (auto& hosts : hosts_of(driver.files(), splits)) {
    auto& locations = shape.preferred_locations.emplace_back();
    for (auto& host : hosts) locations.push_back({std::move(host)});
  }
  return shape;
}

SplitSource unsplit_input(Driver& driver, const std::string& paths) {
  SplitSource source{{}, max_line_bytes(driver)};
  for (const auto& file : list_input(driver, paths)) {
    if (file.size > 0) source.splits.push_back(FileSplit::whole(file));
  }
  return source;
}

}  // namespace iskra::detail
