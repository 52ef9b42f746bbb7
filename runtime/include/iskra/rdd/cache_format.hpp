#pragma once

#include <iskra/rdd/function_table.hpp>
#include <iskra/rdd/poison.hpp>
#include <iskra/shuffle/block_streams.hpp>

#include <memory>
#include <utility>
#include <variant>

namespace iskra::detail {

/// Takes a persisted RDD's records to a block and back. A cache holds them encoded, so their size is known
/// and they can move to disk or to another executor as they are.
class CacheFormat {
 public:
  virtual ~CacheFormat() = default;
  virtual std::shared_ptr<const Block> write(AnyStream& records, TaskContext& task) const = 0;
  virtual std::unique_ptr<AnyStream> read(std::shared_ptr<const Block> block, TaskContext& task,
                                          bool poison) const = 0;
};

template <class T>
struct CacheFormatOf final : CacheFormat {
  std::shared_ptr<const Block> write(AnyStream& records, TaskContext& task) const override {
    return write_block(task.blocks(), stream_cast<T>(records));
  }

  std::unique_ptr<AnyStream> read(std::shared_ptr<const Block> block, TaskContext& task,
                                  bool poison) const override {
    return poisoned_if(poison, read_piece<T>(task, {{std::move(block), 0}}));
  }

  std::monostate state;
};

}  // namespace iskra::detail
