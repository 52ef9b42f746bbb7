#include "iskra/io/object_format.hpp"

#include <xxhash.h>

#include <algorithm>
#include <array>

#include "io/byte_source.hpp"
#include "io/names.hpp"
#include "iskra/base/error.hpp"
#include "iskra/base/text.hpp"
#include "iskra/io/split_source.hpp"
#include "iskra/scheduler/task.hpp"

namespace iskra::detail {
namespace {

constexpr std::string_view magic = "ISKRAOBJ";
constexpr std::uint32_t format_version = 1;
constexpr std::size_t checksum_bytes = sizeof(std::uint64_t);

struct FrameHeader {
  std::uint64_t bytes = 0;
  std::uint64_t records = 0;
  std::uint64_t payload_checksum = 0;
};

std::uint64_t checksum_of(std::string_view bytes, std::uint64_t seed = 0) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

/// Appends the next checksum of the chain.
std::string seal(std::string bytes, std::uint64_t& chain) {
  chain = checksum_of(bytes, chain);
  append_encoded(bytes, chain);
  return bytes;
}

bool is_sealed(std::string_view bytes, std::uint64_t& chain) {
  return seal(std::string(bytes.substr(0, bytes.size() - checksum_bytes)), chain) == bytes;
}

std::vector<ObjectFile> list_parts(FileSystem& files, const FileStatus& directory,
                                   std::uint64_t fingerprint) {
  auto found = files_within(files, directory, false);
  if (found.empty()) throw Error(ErrorKind::corrupt, concat(directory.path, " holds no object files"));
  std::ranges::stable_sort(found, {}, [](const FileStatus& file) { return part_number(file.path); });
  const int parts = ObjectReader(files, {FileSplit::whole(found[0]), {fingerprint}}).header().parts;

  std::vector<ObjectFile> listed;
  for (const auto& file : found) {
    const auto number = part_number(file.path);
    const auto next = static_cast<int>(listed.size());
    if (!number || *number < next || *number >= parts) {
      throw Error(ErrorKind::corrupt,
                  concat(file.path, " is not one of the ", parts, " parts that were saved there"));
    }
    if (*number > next) break;
    listed.push_back({FileSplit::whole(file), {fingerprint, next, parts}});
  }
  if (const auto next = static_cast<int>(listed.size()); next < parts) {
    throw Error(ErrorKind::corrupt, concat(join_path(directory.path, part_name(next)), " is missing; ", parts,
                                           " parts were saved"));
  }
  return listed;
}

}  // namespace

std::string ObjectFramer::header(const ObjectHeader& header) {
  std::string bytes(magic);
  append_encoded(bytes, format_version);
  append_encoded(bytes, header);
  return seal(std::move(bytes), checksum_);
}

std::string ObjectFramer::frame(std::string_view payload, std::uint64_t records) {
  std::string bytes;
  append_encoded(bytes, FrameHeader{payload.size(), records, checksum_of(payload)});
  return seal(std::move(bytes), checksum_);
}

RddShape object_input_shape(Driver& driver, std::string name, const std::vector<ObjectFile>& files) {
  std::vector<FileSplit> splits;
  splits.reserve(files.size());
  for (const auto& file : files) splits.push_back(file.whole);
  return input_shape(driver, std::move(name), splits);
}

std::string empty_object_file(std::uint64_t fingerprint) {
  ObjectFramer framer;
  const auto header = framer.header({fingerprint, 0, 1});
  return header + framer.frame({}, 0);
}

ObjectReader::ObjectReader(FileSystem& files, const ObjectFile& file)
    : path_(file.whole.path), source_(open_bytes(files, file.whole)) {
  std::string bytes(magic.size() + sizeof format_version + fixed_size<ObjectHeader> + checksum_bytes, '\0');
  const auto count = source_->read_fully(bytes);
  if (!magic.starts_with(std::string_view(bytes).substr(0, std::min(count, magic.size())))) {
    fail("it is not an object file");
  }
  if (count < bytes.size()) fail("it is truncated");
  Reader fields(std::string_view(bytes).substr(magic.size()));
  if (const auto version = decode<std::uint32_t>(fields); version != format_version) {
    fail(concat("its format version is ", version, ", and this Iskra reads version ", format_version));
  }
  decode_into(fields, header_);
  if (!is_sealed(bytes, checksum_) || header_.part < 0 || header_.part >= header_.parts)
    fail("its header is damaged");
  if (header_.fingerprint != file.expected.fingerprint) {
    fail("it holds records of another type, or of another version of this one");
  }
  if (file.expected.parts > 0 &&
      (header_.part != file.expected.part || header_.parts != file.expected.parts)) {
    fail(concat("it was saved as part ", header_.part, " of ", header_.parts, ", not as part ",
                file.expected.part, " of ", file.expected.parts));
  }
}

ObjectReader::~ObjectReader() = default;

std::uint64_t ObjectReader::available(TaskContext& task) {
  task.check_cancelled();
  if (records_ > 0 || has_ended_) return records_;
  std::string bytes;
  read(bytes, fixed_size<FrameHeader> + checksum_bytes);
  if (!is_sealed(bytes, checksum_)) fail("a frame's header is damaged");
  const auto frame = decode<FrameHeader>(std::string_view(bytes).substr(0, fixed_size<FrameHeader>));
  read(payload_, frame.bytes);
  if (checksum_of(payload_) != frame.payload_checksum) fail("a frame's checksum does not match");
  input_ = Reader(std::string_view(payload_));
  records_ = frame.records;
  task.metrics().input_bytes += frame.bytes;
  task.metrics().input_records += frame.records;
  if (records_ == 0) {
    has_ended_ = true;
    if (std::array<char, 1> extra{}; frame.bytes != 0 || source_->read(extra) != 0)
      fail("bytes follow its end");
  }
  return records_;
}

void ObjectReader::consume(std::uint64_t records) {
  records_ -= records;
  if (records_ == 0 && input_.remaining() != 0) fail("a frame holds more than its records");
}

/// Memory grows with the bytes that are there, not with what a header claims.
void ObjectReader::read(std::string& into, std::uint64_t size) {
  std::size_t filled = 0;
  do {
    into.resize(std::min<std::uint64_t>(size, std::max(2 * filled, 4 * batch_bytes)));
    filled += source_->read_fully(std::span(into).subspan(filled));
    if (filled < into.size()) fail("it is truncated");
  } while (filled < size);
}

void ObjectReader::fail(std::string_view why) const {
  throw Error(ErrorKind::corrupt, concat("cannot read the object file ", path_, ": ", why));
}

std::vector<ObjectFile> list_object_files(FileSystem& files, const std::string& paths,
                                          std::uint64_t fingerprint) {
  std::vector<ObjectFile> listed;
  for (const auto& match : match_paths(files, paths)) {
    if (!match.is_directory) {
      listed.push_back({FileSplit::whole(match), {fingerprint}});
      continue;
    }
    for (auto& part : list_parts(files, match, fingerprint)) listed.push_back(std::move(part));
  }
  return listed;
}

}  // namespace iskra::detail
