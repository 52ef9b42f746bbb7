#pragma once

#include <string>
#include <string_view>

namespace iskra {

/// Where this process has a file of `--files`, or the directory of an archive of `--archives`. `name` is the
/// file's own, or what followed its '#', and may go on to a path within: "model/weights.bin". The result is
/// an absolute local path, good until the context stops. Processes of one host share the file, so only read
/// it.
///
/// For the driver, tasks and actors, on any thread. Throws ErrorKind::not_found for an unknown name.
std::string file_path(std::string_view name);

}  // namespace iskra
