#include "support/paths.hpp"

namespace iskra::test {

std::string source_path(const std::string& relative) { return ISKRA_SOURCE_DIR "/" + relative; }

std::string program_path(const std::string& name) { return ISKRA_BINARY_DIR "/bin/" + name; }

}  // namespace iskra::test
