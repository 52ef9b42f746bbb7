#pragma once

#include <iskra/context/application.hpp>
#include <iskra/io/file_system.hpp>
#include <iskra/io/object_format.hpp>
#include <iskra/io/row_formats.hpp>
#include <iskra/rdd/rdd_base.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace iskra {

/// The part of a Context that reads files.
///
/// `paths` is a file, a directory, or a comma list of those and of globs. The files are listed at once, so a
/// path that matches nothing throws ErrorKind::not_found here; they are read by each job. Files that end in
/// .gz, .bz2 or .zst are decompressed. The driver and the executors must see the same files.
class FileInputs : public Application {
 public:
  using Application::Application;

  /// The lines, without their ends. `min_partitions` is by default the parallelism, but at most 2.
  Rdd<std::string_view> text_file(const std::string& paths,
                                  std::optional<int> min_partitions = std::nullopt) const;

  /// Each file's absolute path and content. Small files share a partition.
  Rdd<std::pair<std::string, std::string>> whole_text_files(
      const std::string& paths, std::optional<int> min_partitions = std::nullopt) const;

  /// A record for each row. A struct needs `field_names`. A bad row fails the job, naming its file and line,
  /// unless the options say to skip it.
  template <Encodable T>
  Rdd<T> csv_file(const std::string& paths, CsvOptions options = {}) const {
    return Rdd<T>(detail::read_rows<T, detail::CsvSource>(driver(), "csv_file", paths, std::move(options)));
  }

  /// The same for one JSON value a line. Keys that name no field are ignored; only an optional's may be
  /// missing.
  template <Encodable T>
  Rdd<T> json_lines_file(const std::string& paths, JsonLinesOptions options = {}) const {
    return Rdd<T>(detail::read_rows<T, detail::JsonLinesSource>(driver(), "json_lines_file", paths, options));
  }

  /// A counter for the option `skip_bad_rows`.
  BadRows bad_rows();

  /// What `save_as_object_file` wrote, with the same partitions. Throws ErrorKind::corrupt for a directory
  /// that lacks a part or holds another type; other damage fails the job that meets it.
  template <Encodable T>
  Rdd<T> object_file(const std::string& paths) const {
    return Rdd<T>(detail::read_objects<T>(
        driver(), "object_file", detail::list_object_files(driver()->files(), paths, fingerprint<T>())));
  }

  /// These take one plain path, never a list or a glob.
  bool exists(const std::string& path) const;
  /// All of a directory's entries, hidden ones too, sorted by path.
  std::vector<FileStatus> list(const std::string& directory) const;
  /// Removes a file, or a directory with all it holds. False if nothing was there. Refuses the working
  /// directory and those above it.
  bool remove(const std::string& path) const;

  /// Where `checkpoint` writes, instead of spark.checkpoint.dir. Makes the directory.
  void set_checkpoint_dir(const std::string& directory) const;
};

}  // namespace iskra
