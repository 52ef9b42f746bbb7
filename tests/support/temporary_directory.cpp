#include "support/temporary_directory.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <system_error>

namespace iskra::test {

namespace fs = std::filesystem;

TemporaryDirectory::TemporaryDirectory() : path_(fs::temp_directory_path() / "iskra-test-XXXXXX") {
  if (::mkdtemp(path_.data()) == nullptr) throw std::system_error(errno, std::generic_category(), path_);
}

TemporaryDirectory::~TemporaryDirectory() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string TemporaryDirectory::operator/(std::string_view name) const { return fs::path(path_) / name; }

std::string TemporaryDirectory::write(std::string_view name, std::string_view content) const {
  const fs::path path = *this / name;
  fs::create_directories(path.parent_path());
  std::ofstream file(path, std::ios::binary);
  if (!(file << content << std::flush)) throw std::runtime_error("cannot write " + path.string());
  return path;
}

std::string TemporaryDirectory::read(std::string_view name) const {
  const std::ifstream file(*this / name, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + *this / name);
  std::ostringstream content;
  content << file.rdbuf();
  return content.str();
}

std::vector<std::string> TemporaryDirectory::entries(std::string_view name) const {
  const fs::path root = *this / name;
  std::vector<std::string> names;
  for (const auto& entry : fs::recursive_directory_iterator(root)) {
    names.push_back(entry.path().lexically_relative(root));
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace iskra::test
