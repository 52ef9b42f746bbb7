#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>
#include <iskra/base/error.hpp>
#include <iskra/executor/child_process.hpp>
#include <iskra/executor/task_context.hpp>

#include <algorithm>
#include <array>
#include <cerrno>
#include <optional>

#include "config/values.hpp"
#include "deploy/process.hpp"

namespace iskra::detail {
namespace {

constexpr std::size_t chunk_bytes = 64 << 10;
constexpr std::size_t error_tail_bytes = 2 << 10;
constexpr int cancellation_check_ms = 50;

/// As write(), but a reader that has gone gives EPIPE only, whatever the program does about SIGPIPE.
ssize_t write_without_signal(int descriptor, std::string_view bytes) {
  sigset_t broken_pipe;
  sigset_t before;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
  const ssize_t written = write(descriptor, bytes.data(), bytes.size());
  const int error = errno;
  if (written != static_cast<ssize_t>(bytes.size())) {
    const timespec no_wait{};
    sigtimedwait(&broken_pipe, nullptr, &no_wait);
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  errno = error;
  return written;
}

class StreamingProcess final : public ChildProcess {
 public:
  StreamingProcess(const Command& command, Input input, const TaskContext& task)
      : name_(command.argv.front()), input_(std::move(input)), task_(task) {
    PipeEnds in = make_pipe();
    PipeEnds out = make_pipe();
    PipeEnds errors = make_pipe();
    process_.emplace(
        ProcessOptions{.program = name_,
                       .argv = command.argv,
                       .environment = command.environment,
                       .descriptors = {in.reader.number(), out.writer.number(), errors.writer.number()}});
    stdin_ = std::move(in.writer);
    stdout_ = std::move(out.reader);
    stderr_ = std::move(errors.reader);
    for (const Descriptor* end : {&stdin_, &stdout_, &stderr_}) set_non_blocking(*end);
  }

  std::string_view read() override {
    // With its streams closed a program is about to exit, as a rule, so the first looks come quickly.
    for (int exit_check_ms = 0; stdout_ || !process_->has_ended();) {
      task_.check_cancelled();
      std::array<pollfd, 3> waits{
          {{stdin_.number(), POLLOUT, 0}, {stdout_.number(), POLLIN, 0}, {stderr_.number(), POLLIN, 0}}};
      poll(waits.data(), waits.size(), stdout_ ? cancellation_check_ms : exit_check_ms);
      if (!stdout_) exit_check_ms = std::min(exit_check_ms + 1, cancellation_check_ms);
      if (waits[0].revents != 0) feed();
      if (waits[2].revents != 0) keep_errors();
      if (waits[1].revents != 0) {
        if (const std::string_view output = take(stdout_); !output.empty()) return output;
      }
    }
    check_status();
    return {};
  }

 private:
  void feed() {
    if (unwritten_.empty()) unwritten_ = input_();
    if (unwritten_.empty()) {
      stdin_ = {};
      return;
    }
    const ssize_t written = write_without_signal(stdin_.number(), unwritten_);
    if (written >= 0) {
      unwritten_.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno == EPIPE) {
      stdin_ = {};  // A program such as `head` may stop reading. Its exit status decides.
    } else if (errno != EAGAIN && errno != EINTR) {
      throw_system_error("cannot write to " + quote(name_));
    }
  }

  /// What can be read now. Closes `stream` at its end.
  std::string_view take(Descriptor& stream) {
    const ssize_t length = ::read(stream.number(), buffer_.data(), buffer_.size());
    if (length > 0) return {buffer_.data(), static_cast<std::size_t>(length)};
    if (length < 0 && errno != EAGAIN && errno != EINTR)
      throw_system_error("cannot read from " + quote(name_));
    if (length == 0) stream = {};
    return {};
  }

  void keep_errors() {
    error_tail_ += take(stderr_);
    error_tail_.erase(0, error_tail_.size() - std::min(error_tail_.size(), error_tail_bytes));
  }

  void check_status() {
    const int status = process_->reap();
    if (status == 0) return;
    if (stderr_) keep_errors();
    const std::string_view errors = trim(error_tail_);
    throw Error(ErrorKind::io,
                fmt::format("the command {} {}{}", quote(name_), describe_exit(status),
                            errors.empty() ? "" : fmt::format("; its stderr ended with {:?}", errors)));
  }

  std::string name_;
  Input input_;
  const TaskContext& task_;
  std::optional<Process> process_;
  Descriptor stdin_;
  Descriptor stdout_;
  Descriptor stderr_;
  std::string_view unwritten_;
  std::string buffer_ = std::string(chunk_bytes, '\0');
  std::string error_tail_;
};

class BufferedProcess final : public ChildProcess {
 public:
  BufferedProcess(Command command, Input input, const TaskContext& task)
      : command_(std::move(command)), input_(std::move(input)), task_(task) {}

  std::string_view read() override {
    if (std::exchange(has_run_, true)) return {};
    std::string all_input;
    for (std::string_view part = input_(); !part.empty(); part = input_()) all_input += part;
    StreamingProcess process(
        command_, [rest = std::string_view(all_input)]() mutable { return std::exchange(rest, {}); }, task_);
    for (std::string_view part = process.read(); !part.empty(); part = process.read()) output_ += part;
    return output_;
  }

 private:
  Command command_;
  Input input_;
  const TaskContext& task_;
  std::string output_;
  bool has_run_ = false;
};

template <class Child>
class Starter final : public ProcessStarter {
 public:
  std::unique_ptr<ChildProcess> start(const Command& command, ChildProcess::Input input,
                                      const TaskContext& task) override {
    if (command.argv.empty()) throw Error(ErrorKind::invalid_argument, "the command to run is empty");
    return std::make_unique<Child>(command, std::move(input), task);
  }
};

}  // namespace

ProcessStarter& streaming_processes() {
  static Starter<StreamingProcess> starter;
  return starter;
}

ProcessStarter& buffered_processes() {
  static Starter<BufferedProcess> starter;
  return starter;
}

}  // namespace iskra::detail
