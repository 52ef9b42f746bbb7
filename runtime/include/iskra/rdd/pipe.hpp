#pragma once

#include <iskra/executor/child_process.hpp>
#include <iskra/io/text_format.hpp>
#include <iskra/rdd/partition.hpp>

#include <functional>
#include <memory>
#include <string>

namespace iskra::detail {

/// Throws ErrorKind::invalid_argument for a command without a program.
Command checked(Command command);

/// The lines that the program prints. `append_input` adds its next input to a buffer, or nothing at the end.
StreamPtr<std::string> pipe_through(TaskContext& task, const Command& command,
                                    std::function<void(std::string&)> append_input);

template <class T>
struct Pipe {
  StreamPtr<std::string> compute(const Partition& partition) const {
    const std::shared_ptr<Stream<T>> input = partition.stream<T>();
    return pipe_through(partition.task(), command, [input](std::string& text) {
      for (const T& record : input->next()) {
        append_text<false>(text, record);
        text += '\n';
      }
    });
  }

  Command command;
};

}  // namespace iskra::detail
