#include <iskra/rdd/pipe.hpp>

#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>
#include <iskra/config/conf.hpp>
#include <iskra/io/line_reader.hpp>

#include "io/byte_source.hpp"

namespace iskra::detail {
namespace {

/// What a program prints. The program is gone once that has ended.
class ProgramOutput final : public ByteSource {
 public:
  ProgramOutput(TaskContext& task, const Command& command, std::function<void(std::string&)> append_input)
      : append_input_(std::move(append_input)),
        child_(task.start_process(command, [this]() -> std::string_view {
          input_.clear();
          append_input_(input_);
          return input_;
        })) {}

  std::size_t read(std::span<char> into) override {
    if (output_.empty() && child_) output_ = child_->read();
    if (output_.empty()) child_.reset();
    const auto count = output_.copy(into.data(), into.size());
    output_.remove_prefix(count);
    return count;
  }

 private:
  std::function<void(std::string&)> append_input_;
  std::string input_;
  std::unique_ptr<ChildProcess> child_;
  std::string_view output_;
};

class PipeStream final : public Stream<std::string> {
 public:
  PipeStream(TaskContext& task, const Command& command, std::function<void(std::string&)> append_input)
      : reader_(std::make_unique<ProgramOutput>(task, command, std::move(append_input)),
                concat("the output of ", command.argv.at(0)),
                task.conf().get_bytes("spark.iskra.files.maxLineLength")) {}

  std::span<std::string> next() override {
    if (lines_.empty()) lines_ = reader_.next();
    const std::span<std::string> slots = batch_.start();
    std::size_t used = 0;
    while (used < slots.size() && used < lines_.size()) {
      slots[used] = lines_[used];
      if (!batch_.has_room_after(slots[used++])) break;
    }
    lines_ = lines_.subspan(used);
    return slots.first(used);
  }

 private:
  LineReader reader_;
  std::span<std::string_view> lines_;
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
