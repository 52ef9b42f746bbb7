#pragma once

#include <iskra/io/object_format.hpp>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace iskra::detail {

/// The type's share of a checkpoint.
struct CheckpointFormat {
  std::uint64_t fingerprint;
  void (*save)(const NodePtr&, std::string, SaveOptions, const char*, CallSite);
  NodePtr (*read)(std::shared_ptr<Driver>, std::string, std::vector<ObjectFile>, std::shared_ptr<const void>);
};

void mark_checkpoint(const NodePtr& rdd, CheckpointFormat format, CallSite call_site);

}  // namespace iskra::detail
