#include "deploy/launch_file.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>
#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>

// Between the first and the last line, each is `KIND NAME=VALUE`, with odd bytes as %XX.
namespace iskra::detail {
namespace {

constexpr std::string_view launch_first_line = "iskra launch file begins";
constexpr std::string_view launch_last_line = "iskra launch file ends";
constexpr std::size_t most_launch_bytes = 16 << 20;
constexpr std::array<std::string_view, 4> role_names{"client-driver", "cluster-driver", "executor", "agent"};

std::string percent_escaped(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    escaped += byte <= ' ' || byte > '~' || byte == '%' || byte == '=' ? fmt::format("%{:02X}", byte)
                                                                       : std::string(1, letter);
  }
  return escaped;
}

[[noreturn]] void refuse_launch_file(std::string_view source, std::string_view why) {
  throw Error(ErrorKind::corrupt, concat("the launch file ", source, " ", why));
}

std::string percent_unescaped(std::string_view text, std::string_view source) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    auto byte = static_cast<unsigned char>(text[at]);
    if (byte == '%') {
      const std::string_view digits = text.substr(at + 1, 2);
      if (std::from_chars(digits.data(), digits.data() + digits.size(), byte, 16).ptr - digits.data() != 2) {
        refuse_launch_file(source, "is damaged");
      }
      at += 2;
    }
    plain += static_cast<char>(byte);
  }
  return plain;
}

std::string read_launch_lines(int descriptor, std::string_view source) {
  std::string text;
  std::array<char, 1 << 14> buffer{};
  std::size_t end = text.npos;
  while (end == text.npos) {
    const ssize_t length = TEMP_FAILURE_RETRY(read(descriptor, buffer.data(), buffer.size()));
    if (length < 0) throw_system_error(concat("cannot read the launch file ", source));
    if (length == 0) refuse_launch_file(source, "is cut short, or is no launch file");
    if (text.size() > 2 * most_launch_bytes) refuse_launch_file(source, "is too large to be one");
    const std::size_t searched = text.size() - std::min(text.size(), launch_last_line.size());
    text.append(buffer.data(), static_cast<std::size_t>(length));
    end = text.find(launch_last_line, searched);
  }
  const std::size_t start = text.rfind(launch_first_line, end);
  if (start == text.npos) refuse_launch_file(source, "lacks its first line");
  return text.substr(0, end).substr(start + launch_first_line.size());
}

}  // namespace

std::string format_launch_file(const LaunchFile& file) {
  std::string text = concat(launch_first_line, '\n');
  const auto add = [&text](std::string_view kind, std::string_view name, std::string_view value) {
    text += concat(kind, ' ', percent_escaped(name), '=', percent_escaped(value), '\n');
  };
  add("own", "role", role_names[static_cast<std::size_t>(file.role)]);
  add("own", "driver", file.driver);
  add("own", "key", file.key);
  for (const std::string& argument : file.arguments) add("own", "argument", argument);
  for (const auto& [name, value] : file.environment) add("variable", name, value);
  for (const auto& [name, value] : file.settings) add("setting", name, value);
  for (const auto& [name, value] : file.store_settings) add("store", name, value);
  if (text.size() > most_launch_bytes) {
    throw Error(
        ErrorKind::limit,
        concat("the settings and arguments take ", text.size(), " bytes, and at most ", most_launch_bytes,
               " can be passed to a process; use --files or a broadcast for large values"));
  }
  return concat(text, launch_last_line, '\n');
}

LaunchFile read_launch_file(int descriptor, std::string_view source) {
  const std::string text = read_launch_lines(descriptor, source);
  LaunchFile file;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    if (line.empty()) continue;
    const std::size_t blank = line.find(' ');
    const std::size_t equals = line.find('=', blank);
    if (equals == line.npos) refuse_launch_file(source, "is damaged");
    const std::string_view kind = line.substr(0, blank);
    const std::string name = percent_unescaped(line.substr(blank + 1, equals - blank - 1), source);
    std::string value = percent_unescaped(line.substr(equals + 1), source);
    const auto role = std::ranges::find(role_names, value);
    if (kind == "variable") {
      file.environment[name] = std::move(value);
    } else if (kind == "setting") {
      file.settings[name] = std::move(value);
    } else if (kind == "store") {
      file.store_settings[name] = std::move(value);
    } else if (name == "argument") {
      file.arguments.push_back(std::move(value));
    } else if (name == "driver") {
      file.driver = std::move(value);
    } else if (name == "key") {
      file.key = std::move(value);
    } else if (name == "role" && role != role_names.end()) {
      file.role = static_cast<LaunchFile::Role>(role - role_names.begin());
    } else {
      refuse_launch_file(source, "is damaged, or from another version of Iskra");
    }
  }
  return file;
}

Descriptor memory_file(std::string_view text) {
  Descriptor file(memfd_create("iskra-launch", MFD_CLOEXEC));
  if (!file) throw_system_error("cannot make a file in memory");
  for (std::size_t done = 0; done < text.size();) {
    const ssize_t length =
        pwrite(file.number(), text.data() + done, text.size() - done, static_cast<off_t>(done));
    if (length <= 0) throw_system_error("cannot write a file in memory");
    done += static_cast<std::size_t>(length);
  }
  return file;
}

}  // namespace iskra::detail
