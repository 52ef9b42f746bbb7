#include <fmt/format.h>
#include <unistd.h>
#include <iskra/base/error.hpp>
#include <iskra/config/properties.hpp>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <optional>

#include "config/values.hpp"
#include "deploy/environment.hpp"
#include "deploy/process.hpp"

namespace iskra::detail {
namespace {

enum class Effect : std::uint8_t {
  setting,
  conf,
  properties_file,
  load_defaults,
  verbose,
  version,
  help,
  jvm_only,
  cluster_only,  ///< Harmless to leave out on one machine.
  unsupported
};

struct Option {
  std::string_view name;
  std::string_view value;  ///< Its name in the usage text; empty if the option takes none.
  Effect effect;
  std::string_view help;
  std::string_view key;
  std::string_view short_name;
};

constexpr Option options[] = {
    {"--master", "MASTER", Effect::setting,
     "local, local[N], local[*] (the default), local[N,F] or local-cluster[executors,cores,MiB]",
     "spark.master"},
    {"--deploy-mode", "MODE", Effect::setting, "client, the only mode of these masters",
     "spark.submit.deployMode"},
    {"--name", "NAME", Effect::setting, "the application's name", "spark.app.name"},
    {"--driver-memory", "SIZE", Effect::setting, "the memory budget of a local master, as in 512m or 2g",
     "spark.driver.memory"},
    {"--executor-memory", "SIZE", Effect::setting, "the memory budget of each executor process",
     "spark.executor.memory"},
    {"--executor-cores", "N", Effect::setting, "the cores of each executor process", "spark.executor.cores"},
    {"--conf", "KEY=VALUE", Effect::conf, "any setting; may be repeated", "", "-c"},
    {"--properties-file", "FILE", Effect::properties_file,
     "settings to read in place of spark-defaults.conf"},
    {"--load-spark-defaults", "", Effect::load_defaults, "read spark-defaults.conf as well as that file"},
    {"--verbose", "", Effect::verbose, "print the settings before starting", "", "-v"},
    {"--version", "", Effect::version, "print the version"},
    {"--help", "", Effect::help, "print this text", "", "-h"},
    {"--class", "NAME", Effect::jvm_only},
    {"--jars", "LIST", Effect::jvm_only},
    {"--packages", "LIST", Effect::jvm_only},
    {"--exclude-packages", "LIST", Effect::jvm_only},
    {"--repositories", "LIST", Effect::jvm_only},
    {"--py-files", "LIST", Effect::jvm_only},
    {"--driver-class-path", "PATH", Effect::jvm_only},
    {"--driver-java-options", "TEXT", Effect::jvm_only},
    {"--driver-cores", "N", Effect::cluster_only},
    {"--num-executors", "N", Effect::cluster_only},
    {"--total-executor-cores", "N", Effect::cluster_only},
    {"--queue", "NAME", Effect::cluster_only},
    {"--supervise", "", Effect::cluster_only},
    {"--files", "LIST", Effect::unsupported},
    {"--archives", "LIST", Effect::unsupported},
    {"--driver-library-path", "PATH", Effect::unsupported},
    {"--kill", "ID", Effect::unsupported},
    {"--status", "ID", Effect::unsupported},
    {"--principal", "NAME", Effect::unsupported},
    {"--keytab", "FILE", Effect::unsupported},
    {"--proxy-user", "NAME", Effect::unsupported},
};

struct Request {
  Conf flags;
  Conf::Entries confs;
  std::optional<std::string> properties_file;
  bool load_defaults = false;
  bool verbose = false;
  std::optional<std::string> answer;  ///< To print instead of starting anything.
  std::vector<std::string> command;
};

[[noreturn]] void refuse(const std::string& message) { throw Error(ErrorKind::invalid_argument, message); }

void say(std::string_view message) { fmt::print(stderr, "iskra-submit: {}\n", message); }

std::string usage() {
  std::string text = "Usage: iskra-submit [options] APPLICATION [ARGUMENTS]\n\nOptions:\n";
  for (const Option& option : options) {
    if (option.help.empty()) continue;
    const std::string spelling = fmt::format(
        "{}{}{} {}", option.short_name, option.short_name.empty() ? "" : ", ", option.name, option.value);
    text += fmt::format("  {:<25}{}\n", spelling, option.help);
  }
  return text;
}

void apply(const Option& option, const std::string& value, Request& request) {
  switch (option.effect) {
    case Effect::setting:
      request.flags.set(std::string(option.key), value);
      return;
    case Effect::conf: {
      const std::size_t equals = value.find('=');
      if (equals == value.npos || equals == 0) refuse("--conf needs KEY=VALUE, not " + quote(value));
      request.confs[value.substr(0, equals)] = value.substr(equals + 1);
      return;
    }
    case Effect::properties_file:
      request.properties_file = value;
      return;
    case Effect::load_defaults:
      request.load_defaults = true;
      return;
    case Effect::verbose:
      request.verbose = true;
      return;
    case Effect::version:
      request.answer = "Iskra " ISKRA_VERSION "\n";
      return;
    case Effect::help:
      request.answer = usage();
      return;
    case Effect::jvm_only:
      return say(fmt::format("{} is ignored, since there is no JVM", option.name));
    case Effect::cluster_only:
      return say(fmt::format("{} is ignored by local masters", option.name));
    case Effect::unsupported:
      refuse(fmt::format("this version of Iskra does not support {}", option.name));
  }
}

Request parse_arguments(const std::vector<std::string>& arguments) {
  Request request;
  auto next = arguments.begin();
  while (next != arguments.end() && next->starts_with('-')) {
    const std::string& word = *next++;
    if (word == "--") break;
    const std::size_t equals = word.find('=');
    const std::string name = word.substr(0, equals);
    const Option* option = std::ranges::find_if(
        options, [&name](const Option& known) { return known.name == name || known.short_name == name; });
    if (option == std::end(options)) refuse(fmt::format("unknown option {}; see --help", quote(name)));
    if (option->value.empty()) {
      if (equals != word.npos) refuse(name + " takes no value");
      apply(*option, {}, request);
    } else {
      if (equals == word.npos && next == arguments.end()) refuse(name + " needs a value");
      apply(*option, equals == word.npos ? *next++ : word.substr(equals + 1), request);
    }
  }
  request.command.assign(next, arguments.end());
  return request;
}

/// Adds what `conf` lacks. So a value that a stronger source replaces need not be right.
void fill(Conf& conf, const Conf::Entries& entries, const std::string& source) {
  for (const auto& [key, value] : entries) {
    if (!key.starts_with("spark.")) {
      say(fmt::format("{}: {} is ignored, since it does not start with \"spark.\"", source, quote(key)));
    } else if (!conf.contains(key)) {
      try {
        conf.set(key, value);
      } catch (const Error& error) {
        refuse(fmt::format("{}: {}", source, error.what()));
      }
    }
  }
}

// Read as a stream, since it may be a pipe.
void fill_from_file(Conf& conf, const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text(max_properties_bytes + 1, '\0');
  file.read(text.data(), static_cast<std::streamsize>(text.size()));
  if (!file.is_open() || file.bad()) throw_system_error("cannot read the settings in " + quote(path));
  text.resize(static_cast<std::size_t>(file.gcount()));
  fill(conf, parse_properties(text, path), path);
}

std::optional<std::string> defaults_file() {
  std::string path;
  if (const char* directory = std::getenv("SPARK_CONF_DIR")) {
    path = fmt::format("{}/spark-defaults.conf", directory);
  } else if (const char* home = std::getenv("SPARK_HOME")) {
    path = fmt::format("{}/conf/spark-defaults.conf", home);
  }
  if (access(path.c_str(), F_OK) != 0) return std::nullopt;
  return path;
}

Conf gather_settings(const Request& request) {
  Conf conf = request.flags;
  fill(conf, request.confs, "--conf");
  if (request.properties_file) fill_from_file(conf, *request.properties_file);
  if (const auto path = defaults_file(); path && (!request.properties_file || request.load_defaults)) {
    fill_from_file(conf, *path);
  }
  for (const auto& [variable, key] : {std::pair{"MASTER", "spark.master"},
                                      {"DEPLOY_MODE", "spark.submit.deployMode"},
                                      {"SPARK_DRIVER_MEMORY", "spark.driver.memory"},
                                      {"SPARK_EXECUTOR_MEMORY", "spark.executor.memory"},
                                      {"SPARK_EXECUTOR_CORES", "spark.executor.cores"}}) {
    if (const char* value = std::getenv(variable); value != nullptr && *value != '\0') {
      fill(conf, {{key, value}}, fmt::format("the environment variable {}", variable));
    }
  }
  return conf;
}

void print_settings(const Conf& conf) {
  for (const auto& [key, value] : conf.entries()) {
    const bool is_secret = std::ranges::any_of(
        std::initializer_list<std::string_view>{"secret", "password", "token", "key", "credential"},
        [name = lower_case(key)](std::string_view word) { return name.find(word) != name.npos; });
    say(fmt::format("{} = {}", quote(key), is_secret ? "(hidden)" : quote(value)));
  }
}

[[noreturn]] void become_application(std::vector<std::string> command, const Conf& conf) {
  setenv(conf_variable, conf_to_variable(conf).c_str(), 1);
  std::vector<char*> argv;
  argv.reserve(command.size() + 1);
  for (std::string& word : command) argv.push_back(word.data());
  argv.push_back(nullptr);
  // To spark-submit the application is a file, so one in this directory goes before PATH.
  execv(argv[0], argv.data());
  const int error = errno;
  execvp(argv[0], argv.data());
  if (errno == ENOENT) errno = error;
  throw_system_error("cannot start the application " + quote(command.front()));
}

int submit(const std::vector<std::string>& arguments) {
  try {
    const Request request = parse_arguments(arguments);
    if (request.answer) {
      fmt::print("{}", *request.answer);
      return 0;
    }
    if (request.command.empty()) refuse("no application was named\n" + usage());
    const Conf conf = gather_settings(request);
    if (request.verbose) print_settings(conf);
    become_application(request.command, conf);
  } catch (const std::exception& error) {
    say(error.what());
    return 1;
  }
}

}  // namespace
}  // namespace iskra::detail

int main(int argc, char** argv) { return iskra::detail::submit({argv + 1, argv + argc}); }
