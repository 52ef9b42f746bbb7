#include <atomic>
#include <stdexcept>
#include <thread>

#include "fixtures.hpp"

namespace iskra::test {
namespace {

Number add_up(Records<Number>& numbers) {
  Number sum = 0;
  for (const Number number : numbers) sum += number;
  return sum;
}

/// No job over it ends by itself.
Rdd<Number> endless(Context& context) {
  return context.range(0, std::numeric_limits<Number>::max(), 1, 3).filter([](Number i) { return i < 0; });
}

TEST_CASE("run_job gives the results in the order of the partitions asked for") {
  Context context(master("local[2]"));
  const auto rdd = context.range(0, 6, 1, 3);
  CHECK(context.run_job(rdd, fn<add_up>) == Numbers{1, 5, 9});
  CHECK(context.run_job(rdd, fn<add_up>, {2, 0}) == Numbers{9, 1});
  CHECK(context.run_job(rdd, [](TaskContext& task, Records<Number>&) -> Number { return task.partition(); },
                        {1}) == Numbers{1});
}

TEST_CASE("DAG-05 a job over no partitions succeeds at once, and one out of range fails in the caller") {
  Recorded app;
  const auto rdd = pairs(app.context, 6, 2, 3).partition_by(3).values();
  CHECK(app.context.run_job(rdd, fn<add_up>, std::vector<int>()).empty());
  const Activity activity = app.activity();
  CHECK(activity.jobs == 1);
  CHECK(activity.tasks.empty());

  for (const int partition : {-1, 3}) {
    check_fails(ErrorKind::invalid_argument, {"partition"},
                [&] { app.context.submit_job(rdd, fn<add_up>, {partition}); });
  }
  CHECK(app.activity().jobs == 0);
}

TEST_CASE("DAG-08 a handler gets each result, and what it throws fails only its job") {
  Context context(master("local[2]"));
  const auto rdd = context.range(0, 6, 1, 3);
  auto failing =
      context.submit_job(rdd, fn<add_up>, {0, 1}, [](int, Number) { throw std::domain_error("no room"); });
  Numbers results(2);
  auto other = context.submit_job(rdd, fn<add_up>, {2, 1}, [&results](int index, Number sum) {
    results.at(static_cast<std::size_t>(index)) = sum;
  });
  CHECK_THROWS_WITH(failing.get(), doctest::Contains("no room"));
  other.get();
  CHECK(results == Numbers{9, 5});
}

TEST_CASE("a task that throws names its job, stage, task, executor and text, and the context goes on") {
  for (const char* where : {"local[2]", "local-cluster[1,1,1024]"}) {
    Context context(master(where).set("spark.log.level", "OFF"));
    const auto rdd = context.range(0, 4, 1, 4);
    CHECK(rdd.count() == 4);
    auto job = rdd.map([](Number i) { return i == 2 ? throw std::domain_error("two is bad") : i; })
                   .repartition(2)
                   .count_async();
    try {
      job.get();
      FAIL("the job succeeded");
    } catch (const JobError& error) {
      const JobFailure& failure = error.failure();
      CHECK(error.kind() == ErrorKind::job_failed);
      CHECK(failure.job == job.id());
      CHECK(failure.task.value().partition == 2);
      for (const std::string& part : {concat("ob ", job.id()), concat("stage ", failure.stage.value()),
                                      std::string("task 2"), concat("executor ", failure.task->executor),
                                      std::string("two is bad"), std::string("jobs_test.cpp")}) {
        CHECK(text_of(error) == doctest::Contains(part.c_str()));
      }
    }
    CHECK(rdd.sum() == 6);
  }
}

TEST_CASE("asynchronous actions give what the blocking ones do") {
  Context context(master("local[2]"));
  const auto rdd = context.range(0, 100, 1, 4);
  const auto total = context.accumulator<Number>();
  auto count = rdd.count_async();
  auto all = rdd.collect_async();
  auto each = rdd.for_each_async([total](Number number) { total.add(number); });
  auto partitions =
      rdd.for_each_partition_async([total](Records<Number>& numbers) { total.add(add_up(numbers)); });
  CHECK(all.get() == from_to(0, 100));
  REQUIRE(count.wait_for(std::chrono::minutes(1)));
  CHECK(count.is_ready());
  count.cancel("too late");
  CHECK(count.get() == 100);
  each.get();
  partitions.get();
  CHECK(total.value() == 2 * 4950);
  check_fails(ErrorKind::invalid_argument, {"was taken"}, [&] { count.get(); });
}

TEST_CASE("DAG-36 a cancelled action throws its reason, and frees the cores") {
  Context context(master("local[2]"));
  const auto cancel = [&context](auto job) {
    CHECK_FALSE(job.wait_for(std::chrono::milliseconds(5)));
    std::thread canceller([&job] { job.cancel("enough"); });
    check_fails(ErrorKind::cancelled, {"enough"}, [&] { job.get(); });
    canceller.join();
    CHECK(context.range(4).count() == 4);
  };
  cancel(endless(context).count_async());
  cancel(endless(context).repartition(2).collect_async());
  cancel(endless(context).take_async(1));
  cancel((context.range(0, 0, 1, 7) + endless(context)).take_async(1));
  cancel(context.range(4)
             .flat_map([](Number) -> Generator<Number> {
               while (true) co_yield 0;
             })
             .count_async());
}

TEST_CASE("DAG-37 cancelling a group ends its actions, and no others") {
  Context context(master("local[2]"));
  context.set_job_group("doomed");
  auto counting = endless(context).count_async();
  auto taking = endless(context).take_async(1);
  context.set_job_group("spared");
  auto spared = context.range(4).count_async();
  context.cancel_job_group("doomed", "not needed");
  check_fails(ErrorKind::cancelled, {"not needed"}, [&] { counting.get(); });
  check_fails(ErrorKind::cancelled, {"not needed"}, [&] { taking.get(); });
  CHECK(spared.get() == 4);
}

TEST_CASE("DAG-40 stopping the context fails the actions under way, and RDDs may outlive it") {
  std::optional<Context> context(std::in_place, master("local[2]"));
  const auto rdd = endless(*context).repartition(2).cache();
  auto counting = rdd.count_async();
  auto taking = rdd.take_async(1);
  context.reset();
  CHECK(error_of([&] { counting.get(); }).kind() == ErrorKind::stopped);
  CHECK(error_of([&] { taking.get(); }).kind() == ErrorKind::stopped);
  CHECK(error_of([&] { rdd.count(); }).kind() == ErrorKind::stopped);
}

TEST_CASE("several threads use one RDD at once") {
  Context context(master("local[2]"));
  const auto sums = pairs(context, 1000, 10, 4).reduce_by_key(std::plus{}).values();
  std::atomic<int> right = 0;
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int thread = 0; thread < 4; ++thread) {
    threads.emplace_back([&] {
      for (int round = 0; round < 10; ++round) {
        right += (round % 2 == 0 ? sums.cache() : sums.unpersist()).sum() == 499'500 ? 1 : 0;
      }
    });
  }
  threads.clear();
  CHECK(right == 40);
}

TEST_CASE("results over spark.driver.maxResultSize are refused without computing them all") {
  Context context(master("local[2]").set("spark.driver.maxResultSize", "100k"));
  const auto refuses = [](const std::function<void()>& action) {
    CHECK(text_of(error_of(action)) == doctest::Contains("spark.driver.maxResultSize"));
  };
  refuses([&] { context.range(std::numeric_limits<Number>::max()).collect(); });
  refuses([&] { context.range(0, 20'000, 1, 20).collect(); });
  refuses([&] { context.range(0, 1'000'000, 1, 200).take(1'000'000); });

  Number seen = 0;
  for ([[maybe_unused]] const Number number : context.range(0, 20'000, 1, 20).to_local_iterator()) ++seen;
  CHECK(seen == 20'000);
  CHECK(pairs(context, 40'000, 40'000, 2).sort_by_key().count() == 40'000);
}

TEST_CASE("pipe gives each partition to a program, and its lines back") {
  Context context(master("local[2]"));
  const auto texts = context.parallelize({"a b", "$(c)", "", "d"}, 2);
  CHECK(texts.pipe({.argv = {"tr", "a-z", "A-Z"}}).collect() == Strings{"A B", "$(C)", "", "D"});
  CHECK(context.range(0, 1, 1, 2).pipe({.argv = {"wc", "-l"}}).collect() == Strings{"0", "1"});
  CHECK(pairs(context, 2, 1, 1).pipe({.argv = {"cat"}}).collect() == Strings{"0\t0", "0\t1"});
  CHECK(texts.coalesce(1).pipe({.argv = {"printf", "x\\r\\ny"}}).collect() == Strings{"x", "y"});
  CHECK(texts.pipe({.argv = {"printenv", "WORD"}, .environment = {{"WORD", "hi"}}}).first() == "hi");

  // More than a pipe holds in both directions, and a program that stops reading.
  const auto many = context.range(0, 100'000, 1, 1);
  CHECK(many.pipe({.argv = {"cat"}}).count() == 100'000);
  CHECK(many.pipe({.argv = {"head", "-n", "2"}}).collect() == Strings{"0", "1"});
  CHECK(texts.pipe({.argv = {"yes"}}).take(2) == Strings{"y", "y"});
}

TEST_CASE("a piped program that fails, is missing or never ends its line fails the job") {
  Context context(master("local[2]").set("spark.iskra.files.maxLineLength", "1m"));
  const auto rdd = context.range(4);
  const auto fails = [&rdd](std::initializer_list<std::string_view> phrases, const Strings& argv) {
    check_fails(ErrorKind::job_failed, phrases, [&] { rdd.pipe({.argv = argv}).count(); });
  };
  fails({"3", "it broke"}, {"sh", "-c", "echo it broke >&2; exit 3"});
  fails({"no-such-program"}, {"no-such-program"});
  fails({"spark.iskra.files.maxLineLength"}, {"cat", "/dev/zero"});
  check_fails(ErrorKind::invalid_argument, {"needs a program"}, [&] { rdd.pipe({}); });
}

}  // namespace
}  // namespace iskra::test
