#include <iskra/sim/simulation.hpp>

#include <map>

#include "fixtures.hpp"

namespace iskra::test {
namespace {

struct Multiples {
  Generator<Number> compute(const Partition& partition) const {
    for (const Number factor : factors) co_yield factor* partition.index();
  }

  Numbers factors;
};

/// For each partition, the sums of what its three dependencies give it.
struct Sums {
  std::optional<Numbers> compute(const Partition& partition) const {
    Numbers sums(3);
    for (const Number number : partition.parent<Number>(0)) sums[0] += number;
    for (const int parent : partition.parent_partitions(1)) {
      for (const Number number : partition.parent<Number>(1, parent)) sums[1] += number;
    }
    for (const Pair& pair : partition.shuffled<Pair>(2)) sums[2] += pair.second;
    return sums;
  }
};

struct Parity {
  static int partitions() { return 2; }
  static Number partition_of(Number key) { return key % 2; }
};

template <class T>
struct Passthrough {
  Records<T> compute(const Partition& partition) const { return partition.parent<T>(dependency); }

  int dependency = 0;
};

struct alignas(64) CacheLine {
  std::array<double, 8> lanes;
};

struct Misalignments {
  Generator<Number> compute(const Partition& partition) const {
    for (const CacheLine& line : partition.parent<CacheLine>(0))
      co_yield static_cast<Number>(reinterpret_cast<std::uintptr_t>(&line) % alignof(CacheLine));
  }
};

TEST_CASE("a coroutine gets its parent's records as aligned as their type asks") {
  Context context(master("local[2]"));
  const auto lines = context.range(0, 1000, 1, 16).map([](Number) { return CacheLine{}; }).cache();
  const auto offsets = context.make_rdd(
      Misalignments{}, {.name = "offsets", .partitions = 16, .dependencies = {OneToOneDependency(lines)}});
  CHECK(offsets.max() == 0);
}

TEST_CASE("a user's RDD is a source like any other") {
  Context context(master("local[2]"));
  const auto rdd = context.make_rdd(Multiples{{1, 10}}, {.name = "multiples", .partitions = 3});
  CHECK(rdd.collect() == Numbers{0, 0, 1, 10, 2, 20});
  CHECK(rdd.cache().sum() == 33);
  CHECK(rdd.name() == "multiples");
}

TEST_CASE("a user's RDD reads through all three kinds of dependency, also in other processes") {
  for (const char* where : {"local[2]", "local-cluster[2,1,1024]"}) {
    Context context(master(where));
    const auto rdd = context.make_rdd(
        Sums{},
        {.partitions = 2,
         .dependencies = {OneToOneDependency(context.range(0, 4, 1, 2)),
                          NarrowDependency(context.range(10, 40, 10, 3), {{}, {2, 0}}),
                          ShuffleDependency(pairs(context, 6, 6, 3), make_partitioner<Number>(Parity{}))}});
    CHECK((rdd.collect() == std::vector<Numbers>{{1, 0, 6}, {5, 40, 9}}));
    CHECK(rdd.determinism() == Determinism::unordered);
  }
}

TEST_CASE("DAG-07 tasks go to a user's preferred locations, and then to the cache") {
  Simulation cluster({.seed = 1, .executors = 3, .cores = 4});
  cluster.wait_for_executors();
  const auto runs = cluster.run([](Context& context) {
    ActivityLog log(context);
    const auto hosts_of = [&log](const Rdd<Number>& rdd) {
      rdd.count();
      Strings hosts(4);
      for (const TaskInfo& task : log.take().tasks)
        hosts.at(static_cast<std::size_t>(task.partition)) = task.host;
      return hosts;
    };
    const auto placed = context.make_rdd(
        Multiples{{1}},
        {.partitions = 4, .preferred_locations = {{{"host-2"}}, {{"host-2"}}, {{"host-0"}}, {{"host-2"}}}});
    const auto cached = context.range(0, 4, 1, 4).cache();
    return std::vector<Strings>{hosts_of(placed), hosts_of(placed.sample(1)), hosts_of(cached),
                                hosts_of(cached), hosts_of(cached.sample(1))};
  });
  CHECK(runs[0] == Strings{"host-2", "host-2", "host-0", "host-2"});
  CHECK(runs[1] == runs[0]);
  CHECK(runs[3] == runs[2]);
  CHECK(runs[4] == runs[2]);
}

TEST_CASE("DAG-08 DAG-09 a bad list of partitions or locations fails in the caller, and no job starts") {
  Recorded app;
  const auto parent = app.context.range(0, 4, 1, 2);
  const auto refuses = [&app](const char* phrase, const RddShape& shape) {
    check_fails(ErrorKind::invalid_argument, {phrase}, [&] { app.context.make_rdd(Multiples{}, shape); });
  };
  refuses("not -1", {.partitions = -1});
  refuses("preferred locations", {.partitions = 2, .preferred_locations = {{{"host"}}}});
  refuses("its partitioner", {.partitions = 2, .partitioner = HashPartitioner(3)});
  refuses("one-to-one", {.partitions = 1, .dependencies = {OneToOneDependency(parent)}});
  refuses("one list of parent", {.partitions = 2, .dependencies = {NarrowDependency(parent, {{0}})}});
  refuses("does not have", {.partitions = 1, .dependencies = {NarrowDependency(parent, {{2}})}});
  refuses("shuffle", {.partitions = 1,
                      .dependencies = {ShuffleDependency(pairs(app.context, 1, 1, 1), HashPartitioner(2))}});
  CHECK(app.activity().jobs == 0);
  CHECK(parent.count() == 4);
}

TEST_CASE("a user's RDD that reads its dependencies wrongly fails its job") {
  Context context(master("local[2]"));
  const RddShape narrow{.partitions = 2, .dependencies = {OneToOneDependency(context.range(0, 4, 1, 2))}};
  const RddShape wide{.partitions = 2,
                      .dependencies = {ShuffleDependency(pairs(context, 4, 4, 1), HashPartitioner(2))}};
  CHECK(context.make_rdd(Passthrough<Number>{}, narrow).collect() == from_to(0, 4));
  check_fails(ErrorKind::job_failed, {"dependency 1"},
              [&] { context.make_rdd(Passthrough<Number>{1}, narrow).count(); });
  check_fails(ErrorKind::job_failed, {"another type"},
              [&] { context.make_rdd(Passthrough<Pair>{}, narrow).count(); });
  check_fails(ErrorKind::job_failed, {"shuffled()"},
              [&] { context.make_rdd(Passthrough<Pair>{}, wide).count(); });
}

}  // namespace
}  // namespace iskra::test
