#include <iskra/scheduler/messages.hpp>
#include <iskra/sim/simulation.hpp>
#include <iskra/storage/block_manager.hpp>

#include <algorithm>
#include <limits>
#include <map>
#include <stdexcept>

#include "context/jobs.hpp"
#include "support/program.hpp"

using namespace iskra;
using namespace iskra::test;
using doctest::Contains;

namespace {

std::atomic<int> builds;
std::atomic<int> living_models;

/// Counts how often it is decoded.
struct Counted {
  int value = 0;
};

class Model {
 public:
  explicit Model(int offset) : offset_(offset) { ++living_models; }
  Model(Model&&) = delete;
  ~Model() { --living_models; }
  int score(int number) const { return number + offset_; }

 private:
  int offset_;
};

struct Least {
  using Value = int;
  static int zero() { return std::numeric_limits<int>::max(); }
  static void add(int& total, int number) { total = std::min(total, number); }
  static void merge(int& total, int part) { add(total, part); }
};

struct Unmergeable {
  using Value = int;
  static void add(int& total, int number) { total += number; }
  static void merge(int& /*total*/, int /*part*/) { throw std::runtime_error("cannot merge"); }
};

}  // namespace

template <>
struct iskra::Codec<Counted> {
  static int save(const Counted& counted) { return counted.value; }
  static Counted load(int value) {
    ++builds;
    return {value};
  }
};

TEST_CASE("a broadcast is decoded once for all tasks and jobs, and goes with its last handle") {
  builds = 0;
  Context context(master("local[2]"));
  const auto shared_blocks = [&] { return context.driver()->blocks().usage().shared_blocks; };
  {
    const Rdd<int> input = numbers(context, 8, 8);
    CHECK(input.count() == 8);
    const auto before = shared_blocks();
    std::optional offset = context.broadcast(Counted{100});
    CHECK((*offset)->value == 100);
    const auto shifted = input.map([](int number, const Counted& by) { return number + by.value; }, *offset);
    offset.reset();
    CHECK(shifted.collect().back() == 107);
    CHECK(shifted.collect().front() == 100);
    CHECK(builds == 1);
    CHECK(shared_blocks() == before + 1);
  }
  CHECK(eventually([&] { return shared_blocks() == 0; }));
}

TEST_CASE("a broadcast may be large, may hold another, and reads as a pointer does") {
  for (const char* name : {"local[2]", "local-cluster[2,1,64]"}) {
    Context context(master(name).set("spark.rpc.message.maxSize", "2"));
    using Texts = std::map<int, Broadcast<std::string>>;
    const auto texts = context.broadcast(Texts{{0, context.broadcast(std::string(5 << 20, 'a') + "z")},
                                               {1, context.broadcast(std::string("b"))}});
    const auto last =
        numbers(context, 2, 2)
            .map([](int key, const Broadcast<Texts>& all) { return all->at(key).value().back(); }, texts);
    CHECK(last.collect() == std::vector{'z', 'b'});
  }
}

TEST_CASE("empty handles say so") {
  CHECK(text_of(error_of([] { Broadcast<int>().value(); })) == Contains("empty"));
  CHECK(text_of(error_of([] { Accumulator<long>().add(1); })) == Contains("empty"));
}

TEST_CASE("accumulators of every kind add up, on the driver too") {
  for (const char* name : {"local[2]", "local-cluster[2,1,64]"}) {
    Context context(master(name));
    const auto total = context.accumulator<long>("total");
    const auto tens = context.accumulator<Collection<std::string>>();
    const auto least = context.accumulator<Least>();
    numbers(context, 30, 4).for_each([total, tens, least](int number) {
      total.add(number);
      least.add(number + 5);
      if (number % 10 == 0) tens.add(std::to_string(number));
    });
    total.add(1000);
    CHECK(total.value() == 1435);
    CHECK(least.value() == 5);
    CHECK(std::ranges::is_permutation(tens.value(), std::vector<std::string>{"0", "10", "20"}));
    least.reset();
    CHECK(least.value() == Least::zero());
  }
}

TEST_CASE("many accumulators that each record adds to keep their own totals, from task to task") {
  Context context(master("local[1]"));
  std::vector<Accumulator<std::int64_t>> totals(20);
  for (auto& total : totals) total = context.accumulator<std::int64_t>();
  context.range(0, 100, 1, 4)
      .for_each(
          [](std::int64_t /*row*/, const std::vector<Accumulator<std::int64_t>>& all) {
            for (std::size_t i = 0; i < all.size(); ++i) all[i].add(i);
          },
          totals);
  for (std::size_t i = 0; i < totals.size(); ++i) CHECK(totals[i].value() == 100 * i);
}

TEST_CASE("DAG-25 a failed attempt adds nothing to an accumulator") {
  Context context(master("local[2,3]"));
  const auto count = context.accumulator<int>();
  numbers(context, 6, 6).for_each([count](int) {
    count.add(1);
    if (TaskContext::current().attempt() < 2) throw std::runtime_error("not yet");
  });
  CHECK(count.value() == 6);
}

TEST_CASE("DAG-26 an accumulator that cannot merge harms neither the others nor the job") {
  Context context(master("local").set("spark.log.level", "OFF"));
  const auto broken = context.accumulator<Unmergeable>();
  const auto sound = context.accumulator<double>();
  numbers(context, 4, 2).for_each([broken, sound](int) {
    broken.add(1);
    sound.add(0.5);
  });
  CHECK(broken.value() == 0);
  CHECK(sound.value() == 2);
}

TEST_CASE("an accumulator is read on its own driver only") {
  Accumulator<int> count;
  {
    Context context(master("local"));
    count = context.accumulator<int>();
    const Error error = error_of([&] { numbers(context, 1, 1).for_each([count](int) { count.value(); }); });
    CHECK(text_of(error) == Contains("read it on the driver"));
  }
  Context later(master("local"));
  later.accumulator<int>().add(3);
  CHECK(error_of([&] { count.value(); }).kind() == ErrorKind::stopped);
}

TEST_CASE("per_executor builds on first use, once, and destroys with the last handle") {
  builds = 0;
  Context context(master("local[4]"));
  {
    const auto model = context.per_executor(
        [](const int& offset) {
          ++builds;
          std::this_thread::sleep_for(std::chrono::milliseconds(20));
          return Model(offset);
        },
        context.broadcast(10));
    const auto scores =
        numbers(context, 8, 8).map([](int number, const Model& by) { return by.score(number); }, model);
    CHECK(builds == 0);
    CHECK(scores.collect().back() == 17);
    CHECK(scores.collect().front() == 10);
    CHECK(builds == 1);
    CHECK(living_models == 1);
    CHECK(text_of(error_of([&] { model.value(); })) == Contains("only by a task"));
  }
  CHECK(eventually([] { return living_models == 0; }));
}

TEST_CASE(
    "a factory's error reaches the driver, the next use tries again, and stopping destroys the object") {
  builds = 0;
  Context context(master("local"));
  const auto model = context.per_executor([] {
    if (++builds == 1) throw std::runtime_error("no such model");
    return Model(1);
  });
  const auto scores =
      numbers(context, 1, 1)
          .map([](int number, const PerExecutor<Model>& by) { return by->score(number); }, model);
  CHECK(text_of(error_of([&] { scores.collect(); })) == Contains("no such model"));
  CHECK(scores.collect() == std::vector{1});
  context.stop();
  CHECK(living_models == 0);
}

TEST_CASE("each simulated executor builds its own object, and a crash costs no accumulator update") {
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    CAPTURE(seed);
    builds = 0;
    Simulation cluster{{.seed = seed, .executors = 3, .cores = 2}};
    const auto job = [](Context& context) {
      const auto model = context.per_executor(
          [](const int& offset) {
            ++builds;
            return Model(offset);
          },
          context.broadcast(1));
      const auto total = context.accumulator<int>();
      numbers(context, 12, 12)
          .for_each([total](int number, const Model& by) { total.add(by.score(number)); }, model);
      return total.value();
    };
    CHECK(cluster.run(job) == 78);
    CHECK(builds == 3);
    cluster.after<LaunchTask>(8, crash_receiver);
    CHECK(cluster.run(job) == 78);
    CHECK(cluster.left_overs().empty());
    cluster.stop();
    CHECK(living_models == 0);
  }
}
