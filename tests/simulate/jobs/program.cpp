// Building a step, and the steps that read files or have no input.
#include "jobs/program.hpp"

#include "checks/answers.hpp"

namespace simulate {
namespace {

using enum Operation;

struct Slices {
  Rows compute(const iskra::Partition& partition) const {
    Rows rows;
    for (Number index = size * partition.index() / partitions;
         index < size * (partition.index() + 1) / partitions; ++index)
      rows.push_back(formulas.source(index));
    return rows;
  }

  Formulas formulas;
  Number size = 0;
  Number partitions = 1;
};

/// Some of the hosts and executors that it prefers do not exist.
RowRdd located_source(iskra::Context& context, const Step& step) {
  iskra::RddShape shape{.partitions = step.partitions};
  iskra::Random random(step.salt);
  for (int partition = 0; partition < step.partitions; ++partition) {
    auto& places = shape.preferred_locations.emplace_back();
    for (auto left = random.below(3); left > 0; --left) {
      const std::string number = std::to_string(random.below(4));
      places.push_back({"host-" + number, random.chance(0.3) ? number : ""});
    }
  }
  return context.make_rdd(Slices{formulas_of(step), step.size, step.partitions}, std::move(shape));
}

RowRdd read_text(iskra::Context& context, const std::string& path, const Step& step) {
  return context.text_file(path, partitions_of(step)).map(iskra::fn<parse_line>);
}

}  // namespace

Program::Program(const Scenario& scenario, iskra::Simulation& cluster)
    : steps_(scenario.steps), model_(model_steps(steps_)), cluster_(cluster), rdds_(steps_.size()) {
  for (const char* directory : {"/data", committers_directory, checkpoint_directory})
    cluster.files("driver").create_directories(directory);
  cluster.program(piped_program, [](const std::vector<std::string>& argv, const std::string& input) {
    const Formulas formulas{std::stoll(argv.at(1))};
    Rows rows = parse_lines(input);
    for (Row& row : rows) row.second = formulas.value(row.second);
    return to_lines(rows);
  });
}

RowRdd Program::rdd(iskra::Context& context, int step) {
  const auto index = static_cast<std::size_t>(step);
  if (const auto& known = rdds_.at(index)) return *known;
  RowRdd built = build(context, steps_[index]);
  if (steps_[index].storage != iskra::StorageLevel::none &&
      built.storage_level() == iskra::StorageLevel::none)
    built.persist(steps_[index].storage);
  if (steps_[index].is_checkpointed) {
    context.set_checkpoint_dir(checkpoint_directory);
    built.checkpoint();
  }
  // Another thread may have built it meanwhile. Both RDDs are then in use.
  rdds_[index] = built;
  return built;
}

void Program::unpersist(int step) {
  if (const auto& known = rdds_.at(static_cast<std::size_t>(step))) known->unpersist();
}

RowRdd Program::build(iskra::Context& context, const Step& step) {
  if (step.input < 0) return build_source(context, step);
  const RowRdd input = rdd(context, step.input);
  const RowRdd other = step.other < 0 ? input : rdd(context, step.other);
  const Operation operation = step.operation;
  if (step.text_width >= 0) return build_with_text_keys(step, input, other);
  if (operation <= cartesian)
    return build_narrow(context, step, input, other, expected(step.input).order == Expected::Order::exact);
  if (operation <= jumble) return build_trouble(context, step, input);
  if (operation <= repartition) return build_shuffle(step, input);
  if (operation <= sample) return build_indeterminate(context, step, input);
  if (operation <= intersection) return build_join(step, input, other);
  return reload(context, step, input);
}

RowRdd Program::build_source(iskra::Context& context, const Step& step) {
  switch (step.operation) {
    case parallelize:
      return context.parallelize(source_rows(step), step.partitions);
    case range:
      return context.range(0, step.size, 1, step.partitions)
          .map([formulas = formulas_of(step)](Number index) { return formulas.source(index); });
    case text_file: {
      const std::string path = new_path();
      cluster_.files("driver").write_file(path, to_lines(source_rows(step)));
      return read_text(context, path, step);
    }
    case located:
      return located_source(context, step);
    default:
      return context.empty_rdd<Row>();
  }
}

RowRdd Program::reload(iskra::Context& context, const Step& step, const RowRdd& input) {
  // A directory with no parts cannot be read.
  if (input.num_partitions() == 0) return input;
  const std::string path = new_path();
  const iskra::SaveOptions options{.compression = step.compression};
  if (step.format == Format::objects) {
    input.save_as_object_file(path, options);
  } else if (step.format == Format::json_lines) {
    input.save_as_json_lines_file(path, options);
  } else if (step.format == Format::csv) {
    input.save_as_csv_file(path, {.compression = step.compression, .columns = {"key", "value"}});
  } else {
    input.save_as_text_file(path, options);
  }
  if (step.is_damaged) cluster_.inject(iskra::fault::corrupt_file("driver", path));

  switch (step.format) {
    case Format::objects:
      return context.object_file<Row>(path);
    case Format::json_lines:
      return context.json_lines_file<Row>(path, {.min_partitions = partitions_of(step)});
    case Format::csv:
      return context.csv_file<Row>(path, {.columns = {"key", "value"}, .one_line_rows = step.variant});
    case Format::whole_text:
      return context.whole_text_files(path, partitions_of(step))
          .flat_map([](const std::pair<std::string, std::string>& file) { return parse_lines(file.second); });
    case Format::text:
      break;
  }
  return read_text(context, path, step);
}

}  // namespace simulate
