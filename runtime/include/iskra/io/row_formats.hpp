#pragma once

#include <iskra/io/layout.hpp>
#include <iskra/io/part_writer.hpp>
#include <iskra/io/row_options.hpp>
#include <iskra/io/split_source.hpp>
#include <iskra/rdd/computation.hpp>

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <utility>

// CSV and JSON Lines: thin typed operators over readers and writers that know only a RowLayout.
namespace iskra::detail {

class RowReader {
 public:
  virtual ~RowReader() = default;
  /// Overwrites every field of `record`. False at the end.
  virtual bool read(void* record) = 0;
};

class RowWriter {
 public:
  virtual ~RowWriter() = default;
  /// What a part starts with.
  virtual std::string preamble() const { return {}; }
  virtual void append(std::string& out, const void* record) const = 0;
};

/// The factories throw ErrorKind::invalid_argument for options or a type that cannot work.
struct CsvSource {
  SplitSource input;
  CsvOptions options;
  RddId id = 0;  ///< Tells this source's bad rows from another's.

  static CsvSource make(Driver& driver, const std::string& paths, CsvOptions options,
                        const RowLayout& layout);
  std::unique_ptr<RowReader> open(const Partition& partition, const RowLayout& layout) const;
};

struct JsonLinesSource {
  SplitSource input;
  JsonLinesOptions options;
  RddId id = 0;

  static JsonLinesSource make(Driver& driver, const std::string& paths, JsonLinesOptions options,
                              const RowLayout& layout);
  std::unique_ptr<RowReader> open(const Partition& partition, const RowLayout& layout) const;
};

struct CsvSink {
  CsvSaveOptions options;

  static CsvSink make(CsvSaveOptions options, const RowLayout& layout);
  std::unique_ptr<RowWriter> open(const RowLayout& layout) const;
};

struct JsonLinesSink {
  std::unique_ptr<RowWriter> open(const RowLayout& layout) const;
};

template <class T>
class RowStream final : public Stream<T> {
 public:
  explicit RowStream(std::unique_ptr<RowReader> reader) : reader_(std::move(reader)) {}

  std::span<T> next() override {
    const std::span<T> slots = batch_.start();
    std::size_t used = 0;
    while (used < slots.size() && reader_->read(&slots[used]) && batch_.has_room_after(slots[used++])) {
    }
    return slots.first(used);
  }

 private:
  std::unique_ptr<RowReader> reader_;
  Batch<T> batch_;
};

template <class T, class Source>
struct ReadRows {
  Source source;

  StreamPtr<T> compute(const Partition& partition) const {
    return std::make_unique<RowStream<T>>(source.open(partition, layout_of<T>()));
  }
};

template <class T, class Source, class Options>
NodePtr read_rows(const std::shared_ptr<Driver>& driver, const char* name, const std::string& paths,
                  Options options) {
  static_assert(!is_borrowed<T>, "rows own their text: read into std::string");
  auto source = Source::make(*driver, paths, std::move(options), layout_of<T>());
  auto shape = input_shape(*driver, name, source.input.splits);
  return make_node<T>(driver, std::move(shape), ReadRows<T, Source>{std::move(source)});
}

template <class Sink>
struct RowFormat {
  Sink sink;

  template <class T>
  void write(Stream<T>& records, PartWriter& part) const {
    const auto writer = sink.open(layout_of<T>());
    part.append(writer->preamble());
    part.write(records, [&writer](std::string& out, const T& record) { writer->append(out, &record); });
  }
};

}  // namespace iskra::detail
