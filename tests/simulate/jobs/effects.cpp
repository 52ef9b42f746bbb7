// The actions that leave something behind: totals in accumulators, and files.
#include <iskra/actors/this_thread.hpp>

#include <stdexcept>

#include "checks/answers.hpp"
#include "checks/history.hpp"
#include "checks/require.hpp"
#include "jobs/program.hpp"

namespace simulate {
namespace {

/// A partition succeeds twice only if a task of a failed stage attempt outlasts its successor, and another
/// task outlasts both.
void linger_sometimes(const iskra::TaskContext& task) {
  if (mix(task.task_id(), 3, 5) >= 2) return;
  for (int left = 12 * (task.stage_attempt() + 1); left > 0; --left) iskra::this_thread::take_time();
}

/// The file is all that tells of a task that got the right and then failed, or was killed.
void commit_slowly(iskra::TaskContext& task) {
  task.require_commit();
  task.files().write_file(iskra::join_path(committers_directory, std::to_string(task.task_id())), "");
  iskra::this_thread::take_time();
  linger_sometimes(task);
  if (task.attempt() == 0 && mix(task.task_id(), 4, 3) == 0) throw std::runtime_error(planned_failure);
}

void write_output(iskra::FileSystem& files, const std::string& directory, const Expected& content) {
  files.create_directory(directory);
  int number = 0;
  for (const Rows& part : content.partitions) {
    files.write_file(iskra::concat(directory, "/.part-0000", number, ".crc"), "");
    files.write_file(iskra::concat(directory, "/part-0000", number++), to_lines(part));
  }
  files.write_file(directory + "/_SUCCESS", "");
}

std::exception_ptr attempt(const std::function<void()>& action) {
  try {
    action();
  } catch (const iskra::Error&) {
    return std::current_exception();
  }
  return nullptr;
}

}  // namespace

void Program::run_then_check(const std::function<void()>& action, const std::function<void(bool)>& check) {
  const std::exception_ptr error = attempt(action);
  checks_.emplace_back([check, has_succeeded = !error] { check(has_succeeded); });
  check(!error);
  if (error) std::rethrow_exception(error);
}

void Program::check_again() const {
  for (const auto& check : checks_) check();
}

void Program::count_visits(iskra::Context& context, const RowRdd& rdd, const Action& action) {
  const auto seen = context.accumulator<iskra::Collection<Row>>();
  const auto tasks = context.accumulator<Number>();
  const bool is_by_record = action.verb == Verb::for_each;
  const auto visit = [&] {
    if (is_by_record) return rdd.for_each([seen](Row row) { seen.add(row); });
    rdd.for_each_partition(
        [seen, tasks, commits = Number{action.verb == Verb::commit}](iskra::Records<Row>& records) {
          tasks.add(1);
          for (const Row& row : records) seen.add(row);
          iskra::TaskContext& task = iskra::TaskContext::current();
          commits != 0 ? commit_slowly(task) : linger_sometimes(task);
        });
  };
  run_then_check(visit, [=, this, partitions = is_by_record ? 0 : rdd.num_partitions()](bool has_succeeded) {
    constexpr const char* check = "an action's accumulator does not count each task once";
    const Expected& wanted = expected(action.step);
    const Rows rows = sorted(seen.value());
    const Number count = tasks.value();
    require(has_succeeded ? count == partitions : count <= partitions, check, count, " tasks for ",
            partitions);
    require(rows.size() <= wanted.size(), check, rows.size(), " records for ", wanted.size());
    has_succeeded ? check_equal(rows, sorted(wanted.all())) : check_among(rows, wanted);
  });
}

void Program::save(const RowRdd& rdd, const Action& action) {
  const std::string path = new_path();
  const iskra::SaveMode mode = action.mode;
  const Expected earlier{{{{1, 1}}, {}, {{2, 2}, {3, 3}}, {}}};
  if (mode == iskra::SaveMode::replace) write_output(cluster_.files("driver"), path, earlier);

  const auto write = [&] { rdd.save_as_text_file(path, {mode}); };
  const auto write_or_resume = [&] {
    if (mode != iskra::SaveMode::resume || attempt(write)) write();
  };
  run_then_check(write_or_resume, [=, this, partitions = rdd.num_partitions()](bool has_succeeded) {
    iskra::FileSystem& files = cluster_.files("driver");
    const bool may_be_untidy = has_disk_fault(cluster_, "driver");
    if (has_succeeded) return check_output(files, path, partitions, expected(action.step), may_be_untidy);
    if (mode == iskra::SaveMode::replace) return check_output(files, path, 4, earlier, may_be_untidy);
    const bool may_stay = mode == iskra::SaveMode::resume || may_be_untidy;
    require(!files.status(may_stay ? path + "/_SUCCESS" : path), "a failed save has left output", path);
  });
}

}  // namespace simulate
