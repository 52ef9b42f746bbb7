#include "context/local_properties.hpp"

#include <iskra/actors/this_thread.hpp>

#include <list>
#include <utility>

namespace iskra::detail {

Properties& LocalProperties::of_this_thread() const {
  using ByDriver = std::list<std::pair<std::weak_ptr<const int>, Properties>>;
  std::shared_ptr<void>& slot = thread_slots().properties;
  if (!slot) slot = std::make_shared<ByDriver>();
  auto& entries = *static_cast<ByDriver*>(slot.get());
  for (auto& [identity, properties] : entries) {
    if (identity.lock() == identity_) return properties;
  }
  entries.remove_if([](const auto& entry) { return entry.first.expired(); });
  return entries.emplace_back(identity_, Properties{}).second;
}

}  // namespace iskra::detail
