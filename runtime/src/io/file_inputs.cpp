#include "iskra/io/file_inputs.hpp"

#include <algorithm>
#include <span>

#include "io/byte_source.hpp"
#include "iskra/base/error.hpp"
#include "iskra/base/text.hpp"
#include "iskra/io/line_reader.hpp"
#include "iskra/io/split_source.hpp"
#include "iskra/rdd/rdd.hpp"
#include "iskra/scheduler/task.hpp"

namespace iskra {
namespace detail {
namespace {

static_assert(LineReader::max_lines <= batch_records);

class LineStream final : public Stream<std::string_view> {
 public:
  LineStream(TaskContext& task, const FileSplit& split, std::size_t max_line_bytes)
      : task_(task), metrics_(task.metrics()), reader_(task.files(), split, max_line_bytes) {
    metrics_.input_bytes += split.end - split.start;
  }

  std::span<std::string_view> next() override {
    task_.check_cancelled();
    const auto lines = reader_.next();
    metrics_.input_records += lines.size();
    return lines;
  }

 private:
  TaskContext& task_;
  TaskMetrics& metrics_;
  LineReader reader_;
};

struct ReadLines {
  SplitSource source;

  StreamPtr<std::string_view> compute(const Partition& partition) const {
    return std::make_unique<LineStream>(partition.task(), source.at(partition.index()),
                                        source.max_line_bytes);
  }
};

using NamedText = std::pair<std::string, std::string>;

class WholeFileStream final : public Stream<NamedText> {
 public:
  WholeFileStream(TaskContext& task, std::span<const FileStatus> files, std::uint64_t max_bytes)
      : task_(task), files_(files), max_bytes_(max_bytes) {}

  std::span<NamedText> next() override {
    task_.check_cancelled();
    if (files_.empty()) return {};
    const FileStatus& file = files_.front();
    files_ = files_.subspan(1);
    record_.first = file.path;
    read_file(file, record_.second);
    task_.metrics().input_bytes += file.size;
    ++task_.metrics().input_records;
    return {&record_, 1};
  }

 private:
  void read_file(const FileStatus& file, std::string& content) const {
    const auto source = open_text(task_.files(), FileSplit::whole(file));
    std::size_t filled = 0;
    for (auto room = file.size + 1;; room *= 2) {
      content.resize(std::min(room, max_bytes_ + 1));
      filled += source->read_fully(std::span(content).subspan(filled));
      if (filled < content.size()) break;
      if (filled > max_bytes_) {
        throw Error(ErrorKind::limit, concat(file.path, " is too long to be one record: over ", max_bytes_,
                                             " bytes (spark.iskra.files.maxLineLength)"));
      }
    }
    content.resize(filled);
  }

  TaskContext& task_;
  std::span<const FileStatus> files_;
  std::uint64_t max_bytes_;
  NamedText record_;
};

struct ReadWholeFiles {
  std::vector<std::vector<FileStatus>> groups;
  std::uint64_t max_bytes = 0;

  StreamPtr<NamedText> compute(const Partition& partition) const {
    return std::make_unique<WholeFileStream>(
        partition.task(), groups.at(static_cast<std::size_t>(partition.index())), max_bytes);
  }
};

/// A group closes once it has its share of the bytes, as in Spark.
std::vector<std::vector<FileStatus>> group_files(std::vector<FileStatus> files, int min_partitions) {
  std::uint64_t total = 0;
  for (const auto& file : files) total += file.size;
  const auto count = static_cast<std::uint64_t>(min_partitions);
  const auto share = std::max<std::uint64_t>(1, (total + count - 1) / count);
  std::vector<std::vector<FileStatus>> groups;
  std::uint64_t held = share;
  for (auto& file : files) {
    if (held >= share) {
      groups.emplace_back();
      held = 0;
    }
    held += file.size;
    groups.back().push_back(std::move(file));
  }
  return groups;
}

}  // namespace
}  // namespace detail

Rdd<std::string_view> FileInputs::text_file(const std::string& paths,
                                            std::optional<int> min_partitions) const {
  auto source = detail::split_input(*driver(), paths, min_partitions);
  auto shape = detail::input_shape(*driver(), "text_file", source.splits);
  return Rdd<std::string_view>(
      detail::make_node<std::string_view>(driver(), std::move(shape), detail::ReadLines{std::move(source)}));
}

Rdd<detail::NamedText> FileInputs::whole_text_files(const std::string& paths,
                                                    std::optional<int> min_partitions) const {
  auto files = detail::list_input(*driver(), paths);
  detail::ReadWholeFiles read{
      detail::group_files(std::move(files), detail::choose_min_partitions(*driver(), min_partitions)),
      conf().get_bytes("spark.iskra.files.maxLineLength")};
  RddShape shape{"whole_text_files", static_cast<int>(read.groups.size())};
  return Rdd<detail::NamedText>(
      detail::make_node<detail::NamedText>(driver(), std::move(shape), std::move(read)));
}

BadRows FileInputs::bad_rows() { return BadRows(accumulator<detail::BadRowTallies>("bad rows")); }

bool FileInputs::exists(const std::string& path) const {
  FileSystem& files = driver()->files();
  return files.status(files.resolve(path)).has_value();
}

std::vector<FileStatus> FileInputs::list(const std::string& directory) const {
  FileSystem& files = driver()->files();
  return files.list(files.resolve(directory));
}

bool FileInputs::remove(const std::string& path) const {
  FileSystem& files = driver()->files();
  const auto absolute = files.resolve(path);
  if (file_name(absolute) == ".." ||
      join_path(files.absolute("."), "").starts_with(join_path(files.absolute(absolute), "")) ||
      join_path(files.resolve("."), "").starts_with(join_path(absolute, ""))) {
    throw Error(ErrorKind::invalid_argument,
                concat(absolute, " is not removed, since it may hold the working directory"));
  }
  if (parent_path(absolute) == absolute) {
    throw Error(ErrorKind::invalid_argument, concat(absolute, " is not removed, since it is a whole store"));
  }
  return files.remove(absolute);
}

void FileInputs::set_checkpoint_dir(const std::string& directory) const {
  FileSystem& files = driver()->files();
  auto absolute = files.resolve(directory);
  files.create_directories(absolute);
  driver()->set_checkpoint_directory(std::move(absolute));
}

}  // namespace iskra
