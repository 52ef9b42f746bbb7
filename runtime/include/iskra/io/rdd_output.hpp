#pragma once

#include <iskra/io/checkpoint.hpp>
#include <iskra/io/object_format.hpp>
#include <iskra/io/row_formats.hpp>
#include <iskra/io/save_options.hpp>
#include <iskra/io/text_format.hpp>
#include <iskra/rdd/rdd_base.hpp>

#include <string>
#include <utility>

namespace iskra {

/// The part of an Rdd that writes files.
///
/// A directory may be local or on HDFS or S3. A save blocks until `directory` holds one part for each
/// partition and `_SUCCESS`, all synced. The driver and the executors must see the same directory there. If
/// it throws, the directory is as it was before; for one that exists and may not be written, the kind is
/// `already_exists`.
template <class T>
class RddOutput : public detail::RddBase {
 public:
  using RddBase::RddBase;

  /// One line for each record. The fields of a pair, tuple or struct are joined by tabs; nothing is escaped.
  void save_as_text_file(std::string directory, SaveOptions options = {},
                         CallSite call_site = CallSite::current()) const {
    detail::run_save(node(), {std::move(directory), options,
                              detail::plan_save<T>(detail::TextFormat{}, "save_as_text_file", call_site)});
  }

  /// A row for each record, whose fields must be numbers, text, optionals of those, or structs of such.
  void save_as_csv_file(std::string directory, const CsvSaveOptions& options = {},
                        CallSite call_site = CallSite::current()) const {
    const detail::RowFormat<detail::CsvSink> format{detail::CsvSink::make(options, detail::layout_of<T>())};
    detail::run_save(node(), {std::move(directory),
                              {options.mode, options.compression},
                              detail::plan_save<T>(format, "save_as_csv_file", call_site),
                              ".csv"});
  }

  /// A line for each record. Structs and maps are objects; pairs, tuples and lists are arrays. Text must be
  /// UTF-8.
  void save_as_json_lines_file(std::string directory, SaveOptions options = {},
                               CallSite call_site = CallSite::current()) const {
    const detail::RowFormat<detail::JsonLinesSink> format{};
    detail::run_save(node(), {std::move(directory), options,
                              detail::plan_save<T>(format, "save_as_json_lines_file", call_site), ".jsonl"});
  }

  /// Any record type, for `object_file` to read back.
  void save_as_object_file(std::string directory, SaveOptions options = {},
                           CallSite call_site = CallSite::current()) const {
    detail::save_objects<T>(node(), std::move(directory), options, "save_as_object_file", call_site);
  }

  /// Marks this RDD to be saved under the checkpoint directory after the next action that uses it, and from
  /// then on to be read from there instead of computed from its parents. Saving computes it again, so cache
  /// it first. Throws ErrorKind::invalid_argument if there is no checkpoint directory.
  void checkpoint(CallSite call_site = CallSite::current()) const {
    detail::mark_checkpoint(node(), {fingerprint<T>(), &detail::save_objects<T>, &detail::read_objects<T>},
                            call_site);
  }
};

}  // namespace iskra
