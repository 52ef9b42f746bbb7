#include "io/hdfs/file_writer.hpp"

#include <iskra/base/text.hpp>

#include <utility>

namespace iskra::detail::hdfs {
namespace {

/// Up to here a file is sent in one piece, which can be sent again; a longer one is streamed.
constexpr std::size_t held_bytes = 1 << 20;

class FileWriter final : public WritableFile {
 public:
  FileWriter(std::shared_ptr<const WebHdfs> service, Operation first)
      : service_(std::move(service)), operation_(std::move(first)) {}

  void append(std::string_view bytes) override {
    if (!stream_ && held_.size() + bytes.size() <= held_bytes) {
      held_ += bytes;
      return;
    }
    guarded([&] {
      if (!stream_) start_stream();
      on_stream([&] { return stream_->write(bytes); });
    });
  }

  /// A DataNode closes the file at the end of each request, by when every replica has the bytes.
  void sync() override {
    guarded([&] {
      if (!stream_ && is_creating()) return create_whole();
      if (!stream_ && held_.empty()) return;
      if (!stream_) start_stream();
      on_stream([&] { return stream_->head().is_ok(); });
      stream_.reset();
    });
    operation_ = append_operation(operation_.path);
  }

  void close() override { sync(); }

 private:
  bool is_creating() const { return operation_.name == "CREATE"; }

  /// After a failure nobody knows how much arrived, so nothing more may be added.
  void guarded(const std::function<void()>& step) {
    if (std::exchange(is_broken_, true)) {
      throw Error(ErrorKind::io, concat("cannot write ", operation_.path, ": an earlier write failed"));
    }
    step();
    is_broken_ = false;
  }

  void create_whole() {
    require_success(operation_, service_->via_data_node(operation_, [&](http::Request request) {
      request.body = held_;
      return service_->access().client.send(request);
    }));
    held_.clear();
  }

  /// Only the first bytes of a new file may be sent twice. Of an append, one byte proves the connection.
  void start_stream() {
    bool has_appended = false;
    require_success(operation_, service_->via_data_node(operation_, [&](const http::Request& request) {
      if (has_appended) throw Error(ErrorKind::io, "the DataNode failed in the middle of an append");
      stream_ = service_->access().client.upload(request);
      const auto first = std::string_view(held_).substr(0, 1);
      if (!stream_->write(first)) return stream_->finish();
      has_appended = !is_creating();
      if (!stream_->write(std::string_view(held_).substr(first.size()))) return stream_->finish();
      return http::Response{.status = 200};
    }));
    held_.clear();
  }

  /// `step` returns false if the DataNode has an answer that needs a look.
  void on_stream(const std::function<bool()>& step) {
    http::Response answer;
    try {
      if (step()) return;
      answer = stream_->finish();
    } catch (const Error& error) {
      throw Error(error.kind(), concat("cannot write ", operation_.path, ": ", error.what()));
    }
    require_success(operation_, answer);
    throw Error(ErrorKind::io, concat("cannot write ", operation_.path, ": the DataNode closed it early"));
  }

  std::shared_ptr<const WebHdfs> service_;
  Operation operation_;
  std::string held_;
  std::unique_ptr<http::Exchange> stream_;
  bool is_broken_ = false;
};

}  // namespace

Operation append_operation(const std::string& path) { return {"append to", "POST", "APPEND", path}; }

std::unique_ptr<WritableFile> make_file_writer(std::shared_ptr<const WebHdfs> service, Operation first) {
  return std::make_unique<FileWriter>(std::move(service), std::move(first));
}

}  // namespace iskra::detail::hdfs
