#include "deploy/slurm/tool.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#include <iskra/base/text.hpp>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <thread>

#include "config/values.hpp"

namespace iskra::detail::slurm {
namespace {

constexpr std::size_t longest_line = 64 << 10;
constexpr std::size_t longest_tail = 64 << 10;

/// Slurm's commands read options from the variables that a job or a step sets, and those of the job around
/// this process must not shape the ones that it starts. Ours would give an executor the driver's role.
bool is_withheld(std::string_view name) {
  if (name.starts_with("SLURM_CONF") || name == "SLURM_JWT") return false;
  // These stand for options that are refused. Under another cluster's id, a wrong job could be cancelled.
  return name == "SBATCH_WAIT" || name == "SBATCH_ARRAY_INX" || name == "SBATCH_CLUSTERS" ||
         name == "SALLOC_CLUSTERS" ||
         std::ranges::any_of(std::array{"SLURM_", "SRUN_", "SCANCEL_", "ISKRA_"},
                             [name](const char* start) { return name.starts_with(start); });
}

Words in_clean_environment(const Words& command) {
  Words words{"env"};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string name(*entry, std::string_view(*entry).find('='));
    if (is_withheld(name)) words.insert(words.end(), {"-u", name});
  }
  words.insert(words.end(), command.begin(), command.end());
  return words;
}

}  // namespace

Tool::Tool(const Words& command, const ToolOptions& options)
    : name_(*std::ranges::find_if(command, [](const std::string& word) { return !contains(word, "="); })) {
  // A socket, since writing to one can be kept from raising SIGPIPE.
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw_system_error("cannot make a socket for " + name_);
  }
  input_ = Descriptor(ends[0]);
  const Descriptor its_input(ends[1]);
  const timeval limit{.tv_sec = answer_time.count(), .tv_usec = 0};
  setsockopt(input_.number(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);

  PipeEnds output = make_pipe();
  output_ = std::move(output.reader);
  process_.emplace(ProcessOptions{
      .program = "env",
      .argv = in_clean_environment(command),
      .descriptors = {options.input >= 0 ? options.input : its_input.number(),
                      options.keeps_stdout ? -1 : output.writer.number(), output.writer.number()},
      .orphan_signal = options.orphan_signal});
}

std::optional<std::string> Tool::read_line(Clock::time_point deadline, const Doorbell* interrupt) {
  while (output_ && !contains(unread_, "\n") && unread_.size() < longest_line) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
    if (left <= 0) return std::nullopt;
    std::array<pollfd, 2> waits{
        {{output_.number(), POLLIN, 0}, {interrupt != nullptr ? interrupt->number() : -1, POLLIN, 0}}};
    poll(waits.data(), waits.size(), static_cast<int>(std::min<std::int64_t>(left, 60'000)));
    if (waits[1].revents != 0) return std::nullopt;
    if (waits[0].revents == 0) continue;
    std::array<char, 4096> buffer{};
    const ssize_t length = TEMP_FAILURE_RETRY(read(output_.number(), buffer.data(), buffer.size()));
    if (length > 0) {
      unread_.append(buffer.data(), static_cast<std::size_t>(length));
    } else {
      output_ = {};
    }
  }
  if (unread_.empty()) return std::nullopt;
  std::string line = unread_.substr(0, unread_.find('\n'));
  unread_.erase(0, line.size() + 1);
  tail_ += line + '\n';
  if (tail_.size() > 2 * longest_tail) tail_.erase(0, tail_.size() - longest_tail);
  return line;
}

bool Tool::write(std::string_view text) {
  while (!text.empty()) {
    const ssize_t sent = TEMP_FAILURE_RETRY(send(input_.number(), text.data(), text.size(), MSG_NOSIGNAL));
    if (sent <= 0) return false;
    text.remove_prefix(static_cast<std::size_t>(sent));
  }
  return true;
}

void Tool::send_signal(int signal) const {
  if (!exit_code_) ::kill(process_->pid(), signal);
}

bool Tool::ends_within(Clock::duration time) {
  const Clock::time_point deadline = Clock::now() + time;
  while (read_line(deadline) && Clock::now() < deadline) continue;
  for (; !process_->has_ended(); std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
    if (Clock::now() > deadline) return false;
  }
  return true;
}

int Tool::finish(Clock::duration patience) {
  if (exit_code_) return *exit_code_;
  close_input();
  if (!ends_within(patience)) {
    // On this signal srun ends its step and salloc its job, which they could not after SIGKILL.
    send_signal(SIGHUP);
    ends_within(std::chrono::seconds(5));
  }
  const int status = process_->reap();
  return exit_code_.emplace(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}

Error Tool::failure() const {
  if (tail_.starts_with("env: ")) {
    return {ErrorKind::io,
            concat("the master slurm needs Slurm's command ", name_, " on the PATH (", trim(tail_), ")")};
  }
  Words lines = split_list(tail_, '\n');
  constexpr std::ptrdiff_t most_lines = 6;
  if (std::ssize(lines) > most_lines) lines.erase(lines.begin(), lines.end() - most_lines);
  const std::string said =
      lines.empty() ? name_ + " ended without a word" : one_line(fmt::format("{}", fmt::join(lines, "; ")));
  for (const char* sign : {"Unable to contact slurm controller", "Socket timed out on send/recv"}) {
    if (contains(tail_, sign))
      return {ErrorKind::unreachable, "Slurm's controller cannot be reached: " + said};
  }
  return {contains(tail_, "Invalid job id") ? ErrorKind::not_found : ErrorKind::refused, said};
}

Words run_tool(const Words& command, int input, Clock::duration limit, const Doorbell* interrupt) {
  Tool tool(command, {.input = input});
  tool.close_input();
  const Clock::time_point deadline = Clock::now() + limit;
  Words lines;
  while (std::optional<std::string> line = tool.read_line(deadline, interrupt)) lines.push_back(*line);
  if (!tool.has_ended()) {
    tool.finish({});
    if (Clock::now() < deadline) throw Error(ErrorKind::cancelled, tool.name() + " is no longer needed");
    throw Error(ErrorKind::timeout, concat(tool.name(), " did not end within ", Duration(limit)));
  }
  if (tool.finish(answer_time) != 0) throw tool.failure();
  return lines;
}

NamelessFile::NamelessFile(const std::string& directory) {
  std::string path = directory + "/iskra-XXXXXX";
  const int number = mkostemp(path.data(), O_CLOEXEC);
  if (number >= 0 && unlink(path.c_str()) == 0) file_.reset(fdopen(number, "w"));
  if (!file_) throw_system_error("cannot make a temporary file in " + quote(directory));
}

void NamelessFile::append(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size() ||
      std::fflush(file_.get()) != 0) {
    throw_system_error("cannot write a temporary file for Slurm");
  }
}

int NamelessFile::descriptor() const {
  const int number = fileno(file_.get());
  lseek(number, 0, SEEK_SET);
  return number;
}

}  // namespace iskra::detail::slurm
