#include <iskra/rdd/pipe.hpp>

#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>
#include <iskra/config/conf.hpp>

namespace iskra::detail {
namespace {

constexpr const char* line_limit_key = "spark.iskra.files.maxLineLength";

class PipeStream final : public Stream<std::string> {
 public:
  PipeStream(TaskContext& task, const Command& command, std::function<void(std::string&)> append_input)
      : program_(command.argv.at(0)),
        max_line_bytes_(task.conf().get_bytes(line_limit_key)),
        append_input_(std::move(append_input)),
        child_(task.start_process(command, [this]() -> std::string_view {
          input_.clear();
          append_input_(input_);
          return input_;
        })) {}

  std::span<std::string> next() override {
    const std::span<std::string> slots = batch_.start();
    std::size_t used = 0;
    while (used < slots.size() && read_line(slots[used])) {
      if (!batch_.has_room_after(slots[used++]) || output_.empty()) break;
    }
    return slots.first(used);
  }

 private:
  /// LF and CRLF end a line, and so does the end of the output.
  bool read_line(std::string& line) {
    line.clear();
    while (child_) {
      if (output_.empty()) output_ = child_->read();
      if (output_.empty()) child_.reset();
      const std::size_t end = output_.find('\n');
      line += output_.substr(0, end);
      output_ = end == std::string_view::npos ? std::string_view() : output_.substr(end + 1);
      if (line.size() > max_line_bytes_) {
        throw Error(ErrorKind::limit, concat(program_, " printed a line longer than ", line_limit_key, " (",
                                             max_line_bytes_, " bytes)"));
      }
      if (end == std::string_view::npos) continue;
      if (line.ends_with('\r')) line.pop_back();
      return true;
    }
    return !line.empty();
  }

  std::string program_;
  std::uint64_t max_line_bytes_;
  std::function<void(std::string&)> append_input_;
  std::string input_;
  std::unique_ptr<ChildProcess> child_;
  std::string_view output_;
  Batch<std::string> batch_;
};

}  // namespace

Command checked(Command command) {
  if (command.argv.empty()) throw Error(ErrorKind::invalid_argument, "pipe needs a program to run");
  return command;
}

StreamPtr<std::string> pipe_through(TaskContext& task, const Command& command,
                                    std::function<void(std::string&)> append_input) {
  return std::make_unique<PipeStream>(task, command, std::move(append_input));
}

}  // namespace iskra::detail
