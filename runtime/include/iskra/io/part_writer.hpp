#pragma once

#include <iskra/io/save_options.hpp>
#include <iskra/rdd/job.hpp>

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace iskra::detail {

class PartFile;

/// A task's part of a save.
class PartWriter {
 public:
  PartWriter(TaskContext& task, const OutputStaging& staging);
  ~PartWriter();

  /// Appends each record to a buffer with `format(buffer, record)`, and hands full buffers to
  /// `flush(buffer, records)`.
  template <class T, class Format, class Flush>
  void write(Stream<T>& records, const Format& format, const Flush& flush) {
    std::string buffer;
    std::size_t buffered = 0;
    for (auto batch = records.next(); !batch.empty(); batch = records.next()) {
      count_batch(batch.size());
      for (const T& record : batch) {
        format(buffer, record);
        ++buffered;
        if (buffer.size() < batch_bytes) continue;
        flush(buffer, buffered);
        buffer.clear();
        buffered = 0;
      }
    }
    if (buffered > 0) flush(buffer, buffered);
  }

  template <class T, class Format>
  void write(Stream<T>& records, const Format& format) {
    write(records, format, [this](std::string_view bytes, std::size_t) { append(bytes); });
  }

  void append(std::string_view bytes);
  int partition() const noexcept { return task_.partition(); }

  /// Syncs the part, gets the right to commit, and returns the name for the driver.
  std::string commit();

 private:
  void count_batch(std::size_t records);

  TaskContext& task_;
  std::unique_ptr<PartFile> file_;
};

/// `Format` is an encodable struct with `write(Stream<T>&, PartWriter&)`.
template <class T, class Format>
struct SavePartition {
  OutputStaging staging;
  Format format;

  std::string operator()(Stream<T>& records, TaskContext& task) const {
    PartWriter part(task, staging);
    format.write(records, part);
    return part.commit();
  }
};

struct SaveRequest {
  std::string directory;
  SaveOptions options;
  std::function<JobPlan(const OutputStaging&)> plan;
  std::string extension;       ///< Of the parts, such as ".csv".
  bool checks_itself = false;  ///< The format has checksums of its own.
  std::string lone_part;       ///< If not empty, the one part of an RDD without partitions.
};

void run_save(const NodePtr& rdd, const SaveRequest& request);

template <class T, class Format>
std::function<JobPlan(const OutputStaging&)> plan_save(Format format, const char* name, CallSite call_site) {
  return [format, name, call_site](const OutputStaging& staging) {
    return plan_job<T>(SavePartition<T, Format>{staging, format}, name, call_site);
  };
}

}  // namespace iskra::detail
