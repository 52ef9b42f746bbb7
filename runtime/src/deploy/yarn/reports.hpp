#pragma once

#include <iskra_yarn.pb.h>

#include <string>

#include "deploy/cluster_manager.hpp"

namespace iskra::detail::yarn {

/// YARN's report in the words of all managers. `logs` is the page of the ApplicationMaster's logs, if known.
ApplicationReport translate(const wire::Report& report, const std::string& logs);

/// Whether this is a NodeManager's page that lists a container's logs.
bool is_log_page(const std::string& url);

/// Copies that container's standard output to this process's. If the NodeManager no longer has it, a warning
/// says how to get it.
void show_output(const std::string& log_page, const std::string& application);

}  // namespace iskra::detail::yarn
