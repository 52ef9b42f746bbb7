#include "io/commit_protocol.hpp"

#include "io/compression.hpp"
#include "iskra/base/error.hpp"
#include "iskra/base/text.hpp"

namespace iskra::detail {

bool is_output_name(std::string_view name) {
  if (name.starts_with('.') && name.ends_with(".crc")) name = name.substr(1, name.size() - 5);
  if (name == success_name) return true;
  const auto number = part_number(name);
  if (!number || !name.starts_with(part_name(*number))) return false;
  name.remove_suffix(suffix_of(compression_of(name)).size());
  name.remove_prefix(part_name(*number).size());
  return name.empty() || name == ".csv" || name == ".jsonl";
}

std::string final_part_name(int partition, std::string_view extension, Compression compression) {
  return concat(part_name(partition), extension, suffix_of(compression));
}

void refuse_unshared(std::string_view failure) {
  throw Error(ErrorKind::not_found, concat(failure,
                                           ". The driver made that directory, so either it was "
                                           "removed or this executor does not share its file system"));
}

std::string CommitProtocol::final_name(int partition) const {
  return final_part_name(partition, plan_.extension, plan_.options.compression);
}

std::vector<FileStatus> CommitProtocol::output_entries() const {
  auto entries = files_.list(plan_.directory);
  std::erase_if(entries, [](const FileStatus& entry) { return !is_output_name(file_name(entry.path)); });
  return entries;
}

std::vector<FileStatus> CommitProtocol::runs() const {
  auto entries = files_.list(temporary());
  std::erase_if(entries, [](const FileStatus& entry) {
    return !entry.is_directory || !file_name(entry.path).starts_with(run_prefix);
  });
  return entries;
}

}  // namespace iskra::detail
