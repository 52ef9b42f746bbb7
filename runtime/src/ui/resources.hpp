#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "status/state.hpp"

// The JSON from which the pages are drawn, live and in a report. runtime/ui/src/resources.d.ts describes it.
// Times and durations are whole microseconds.
namespace iskra::detail::ui {

/// `{"revision": ..., "data": ...}`, without the data if the revision is `seen`. Empty for an unknown name.
std::optional<std::string> resource(const status::State& state, std::string_view name,
                                    std::string_view seen = {});

std::vector<std::string> resource_names(const status::State& state);

}  // namespace iskra::detail::ui
