#pragma once

#include <iskra_yarn.pb.h>

#include <string>
#include <string_view>

// Hadoop's file of tokens and secrets, which a NodeManager puts in each container's private directory.
namespace iskra::detail::yarn {

/// Such a file with no token and one secret.
std::string credentials_with_secret(std::string_view secret);

/// The ApplicationMaster's token for the ResourceManager. Throws `corrupt` if `file` holds none.
wire::Token master_token_in(std::string_view file);

}  // namespace iskra::detail::yarn
