#pragma once

#include <iskra/executor/task_context.hpp>
#include <iskra/rdd/stream.hpp>

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

namespace iskra {

struct PieceRef;

namespace detail {

class StagePlan;

/// One piece of a partition, as the parts that different blocks hold of it.
using Piece = std::vector<PieceRef>;

[[noreturn]] void throw_wrong_record_type();

template <class T>
Stream<T>& stream_cast(AnyStream& stream) {
  auto* typed = dynamic_cast<Stream<T>*>(&stream);
  if (typed == nullptr) throw_wrong_record_type();
  return *typed;
}

}  // namespace detail

/// The partition that an RDD is asked to compute, and the way to its inputs. It is cheap to copy, and
/// valid until the task ends. Dependencies are numbered as the RDD lists them; a wrong number or record
/// type throws ErrorKind::invalid_argument.
class Partition {
 public:
  Partition(const detail::StagePlan& plan, std::size_t rdd, int index, TaskContext& task)
      : plan_(&plan), rdd_(rdd), index_(index), task_(&task) {}

  int index() const noexcept { return index_; }
  TaskContext& task() const noexcept { return *task_; }

  int dependencies() const;
  bool is_shuffle(int dependency) const;
  /// The parent's partitions that this one reads through a narrow dependency.
  std::vector<int> parent_partitions(int dependency) const;

  /// All of them, as pairs of a dependency and a partition of it.
  std::vector<std::pair<int, int>> all_parent_partitions() const;

  /// The records of one of those partitions.
  template <class T>
  Records<T> parent(int dependency, int partition) const {
    return Records<T>(stream<T>(dependency, partition));
  }
  /// The same through a one-to-one dependency.
  template <class T>
  Records<T> parent(int dependency = 0) const {
    return parent<T>(dependency, index_);
  }
  /// This partition's records from a ShuffleDependency.
  template <class T>
  Records<T> shuffled(int dependency = 0) const;

  template <class T>
  detail::StreamPtr<T> stream(int dependency, int partition) const {
    std::unique_ptr<detail::AnyStream> opened = open(dependency, partition);
    detail::stream_cast<T>(*opened);
    return detail::StreamPtr<T>(static_cast<detail::Stream<T>*>(opened.release()));
  }
  template <class T>
  detail::StreamPtr<T> stream(int dependency = 0) const {
    return stream<T>(dependency, index_);
  }
  std::vector<detail::Piece> fetch(int dependency, int pieces) const;

 private:
  std::unique_ptr<detail::AnyStream> open(int dependency, int partition) const;

  const detail::StagePlan* plan_;
  std::size_t rdd_;
  int index_;
  TaskContext* task_;
};

}  // namespace iskra
