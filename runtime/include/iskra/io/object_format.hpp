#pragma once

#include <iskra/codec/codec.hpp>
#include <iskra/io/input_files.hpp>
#include <iskra/io/part_writer.hpp>
#include <iskra/rdd/computation.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// Object files: encoded records in checksummed frames. docs/files.md has the layout.
namespace iskra::detail {

class ByteSource;

struct ObjectHeader {
  std::uint64_t fingerprint = 0;
  int part = 0;
  int parts = 0;  ///< Of the whole save.
};

/// Makes the bytes around the records. Each checksum depends on the one before, so frames cannot be lost or
/// moved.
class ObjectFramer {
 public:
  std::string header(const ObjectHeader& header);
  /// What precedes a payload. An empty frame ends the file.
  std::string frame(std::string_view payload, std::uint64_t records);

 private:
  std::uint64_t checksum_ = 0;
};

struct ObjectFormat {
  int parts = 0;

  template <class T>
  void write(Stream<T>& records, PartWriter& part) const {
    ObjectFramer framer;
    part.append(framer.header({fingerprint<T>(), part.partition(), parts}));
    part.write(
        records, [](std::string& out, const T& record) { append_encoded(out, record); },
        [&](std::string_view payload, std::size_t count) {
          part.append(framer.frame(payload, count));
          part.append(payload);
        });
    part.append(framer.frame({}, 0));
  }
};

struct ObjectFile {
  FileSplit whole;
  ObjectHeader expected;  ///< With no `parts`, any part of any save will do.
};

/// Throws ErrorKind::corrupt, naming the file, for any damage and for records of another type.
class ObjectReader {
 public:
  ObjectReader(FileSystem& files, const ObjectFile& file);
  ~ObjectReader();

  const ObjectHeader& header() const noexcept { return header_; }

  /// The records left in the current frame, or else in the next. 0 at the end.
  std::uint64_t available(TaskContext& task);
  Reader& input() noexcept { return input_; }
  void consume(std::uint64_t records);

  [[noreturn]] void fail(std::string_view why) const;

 private:
  void read(std::string& into, std::uint64_t size);

  std::string path_;
  std::unique_ptr<ByteSource> source_;
  ObjectHeader header_;
  std::uint64_t checksum_ = 0;
  std::string payload_;
  Reader input_;
  std::uint64_t records_ = 0;
  bool has_ended_ = false;
};

template <class T>
class ObjectStream final : public Stream<T> {
 public:
  ObjectStream(TaskContext& task, const ObjectFile& file) : task_(task), reader_(task.files(), file) {}

  std::span<T> next() override {
    const auto available = reader_.available(task_);
    if (available == 0) return {};
    const std::span<T> slots = batch_.start(available);
    std::size_t used = 0;
    try {
      do {
        decode_into(reader_.input(), slots[used]);
      } while (batch_.has_room_after(slots[used++]) && used < slots.size());
    } catch (const Error& error) {
      reader_.fail(error.what());
    }
    reader_.consume(used);
    return slots.first(used);
  }

 private:
  TaskContext& task_;
  ObjectReader reader_;
  Batch<T> batch_;
};

template <class T>
struct ReadObjects {
  std::vector<ObjectFile> files;

  StreamPtr<T> compute(const Partition& partition) const {
    return std::make_unique<ObjectStream<T>>(partition.task(),
                                             files.at(static_cast<std::size_t>(partition.index())));
  }
};

/// The files that `paths` names. Checks that each directory holds all the parts of one save of that type.
std::vector<ObjectFile> list_object_files(FileSystem& files, const std::string& paths,
                                          std::uint64_t fingerprint);

RddShape object_input_shape(Driver& driver, std::string name, const std::vector<ObjectFile>& files);

/// A whole file without records.
std::string empty_object_file(std::uint64_t fingerprint);

template <class T>
void save_objects(const NodePtr& rdd, std::string directory, SaveOptions options, const char* name,
                  CallSite call_site) {
  run_save(rdd,
           {std::move(directory), options, plan_save<T>(ObjectFormat{rdd->partitions()}, name, call_site), "",
            true, empty_object_file(fingerprint<T>())});
}

template <class T>
NodePtr read_objects(std::shared_ptr<Driver> driver, std::string name, std::vector<ObjectFile> files,
                     std::shared_ptr<const void> keep_alive = nullptr) {
  check_record<T>();
  auto shape = object_input_shape(*driver, std::move(name), files);
  return make_node(std::move(driver), std::move(shape),
                   ship_object<Computation, ComputationOf<T, ReadObjects<T>>>({std::move(files)}),
                   std::move(keep_alive));
}

}  // namespace iskra::detail
