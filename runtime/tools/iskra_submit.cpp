#include <fmt/format.h>
#include <unistd.h>
#include <iskra/base/error.hpp>
#include <iskra/config/properties.hpp>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <fstream>
#include <optional>

#include "config/cluster_settings.hpp"
#include "config/master.hpp"
#include "config/redaction.hpp"
#include "config/values.hpp"
#include "deploy/environment.hpp"
#include "deploy/process.hpp"
#include "deploy/submission.hpp"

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
  cluster_only,  ///< A setting that is harmless to leave out on one machine.
  standalone_only,
  queue,
  status,
  kill,
  write_bundle,
  kerberos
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
     "local[*] (the default), local[N], local-cluster[executors,cores,MiB], yarn, k8s://SERVER, slurm or "
     "manual",
     "spark.master"},
    {"--deploy-mode", "MODE", Effect::setting,
     "client runs the driver here (the default), cluster in the cluster", "spark.submit.deployMode"},
    {"--name", "NAME", Effect::setting, "the application's name", "spark.app.name"},
    {"--files", "LIST", Effect::setting,
     "files for iskra::file_path, separated by commas; PATH#NAME renames one", "spark.files"},
    {"--archives", "LIST", Effect::setting, "the same for archives, which are unpacked", "spark.archives"},
    {"--driver-memory", "SIZE", Effect::setting, "the memory budget of the driver, as in 512m or 2g",
     "spark.driver.memory"},
    {"--driver-cores", "N", Effect::cluster_only, "the cores of a driver in cluster mode",
     "spark.driver.cores"},
    {"--driver-library-path", "PATH", Effect::setting, "goes before the driver's LD_LIBRARY_PATH",
     "spark.driver.extraLibraryPath"},
    {"--executor-memory", "SIZE", Effect::setting, "the memory budget of each executor process",
     "spark.executor.memory"},
    {"--executor-cores", "N", Effect::setting, "the cores of each executor process", "spark.executor.cores"},
    {"--num-executors", "N", Effect::cluster_only, "the executors to ask a cluster for",
     "spark.executor.instances"},
    {"--total-executor-cores", "N", Effect::cluster_only, "the most cores of all executors together",
     "spark.cores.max"},
    {"--queue", "NAME", Effect::queue, "YARN's queue, or Slurm's partition"},
    {"--status", "ID", Effect::status, "print the state of an application"},
    {"--kill", "ID", Effect::kill, "end an application"},
    {"--write-bundle", "DIR", Effect::write_bundle,
     "start nothing, but write the program and its libraries there"},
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
    {"--supervise", "", Effect::standalone_only},
    {"--principal", "NAME", Effect::kerberos},
    {"--keytab", "FILE", Effect::kerberos},
    {"--proxy-user", "NAME", Effect::kerberos},
};

struct Request {
  Conf flags;
  Conf::Entries confs;
  std::optional<std::string> properties_file;
  std::optional<std::string> queue;
  std::optional<std::string> bundle;
  std::optional<std::pair<Effect, std::string>> order;  ///< For an application that was submitted before.
  bool load_defaults = false;
  bool verbose = false;
  std::optional<std::string> answer;  ///< To print instead of starting anything.
  std::vector<std::string> command;
};

[[noreturn]] void refuse(const std::string& message) { throw Error(ErrorKind::invalid_argument, message); }

void say(std::string_view message) { fmt::print(stderr, "iskra-submit: {}\n", message); }

std::string usage() {
  std::string text =
      "Usage: iskra-submit [options] APPLICATION [ARGUMENTS]\n"
      "       iskra-submit --master MASTER --status ID\n"
      "       iskra-submit --master MASTER --kill ID\n\nOptions:\n";
  for (const Option& option : options) {
    if (option.help.empty()) continue;
    const std::string spelling = fmt::format(
        "{}{}{} {}", option.short_name, option.short_name.empty() ? "" : ", ", option.name, option.value);
    text += fmt::format("  {:<28}{}\n", spelling, option.help);
  }
  return text;
}

void apply(const Option& option, const std::string& value, Request& request) {
  switch (option.effect) {
    case Effect::setting:
    case Effect::cluster_only:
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
    case Effect::standalone_only:
      return say(fmt::format("{} is ignored, since it is for Spark's standalone cluster", option.name));
    case Effect::queue:
      request.queue = value;
      return;
    case Effect::write_bundle:
      request.bundle = value;
      return;
    case Effect::status:
    case Effect::kill:
      if (request.order) refuse("only one of --status and --kill can be given, once");
      request.order = {option.effect, value};
      return;
    case Effect::kerberos:
      refuse(fmt::format("{} cannot be used: Iskra does not support Kerberos or acting for another user",
                         option.name));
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
  if (const auto directory = find_variable("SPARK_CONF_DIR")) {
    path = fmt::format("{}/spark-defaults.conf", *directory);
  } else if (const auto home = find_variable("SPARK_HOME")) {
    path = fmt::format("{}/conf/spark-defaults.conf", *home);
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
    if (const auto value = find_variable(variable)) {
      fill(conf, {{key, *value}}, fmt::format("the environment variable {}", variable));
    }
  }
  return conf;
}

/// Gives the options whose meaning depends on the master theirs.
void apply_to_master(const Request& request, Conf& conf) {
  const std::optional<ClusterKind> kind = cluster_kind(conf);
  const auto ignore = [&conf](std::string_view option) {
    say(fmt::format("{} is ignored by the master {}", option, conf.get("spark.master")));
  };
  if (request.queue && (kind == ClusterKind::yarn || kind == ClusterKind::slurm)) {
    conf.set(kind == ClusterKind::yarn ? "spark.yarn.queue" : "spark.iskra.slurm.partition", *request.queue);
  } else if (request.queue) {
    ignore("--queue");
  }
  for (const Option& option : options) {
    if (!kind && option.effect == Effect::cluster_only && request.flags.contains(option.key))
      ignore(option.name);
  }
}

void print_settings(const Conf& conf) {
  for (const auto& [key, value] : redacted_entries(conf))
    say(fmt::format("{} = {}", quote(key), quote(value)));
}

int submit(const std::vector<std::string>& arguments) {
  try {
    const Request request = parse_arguments(arguments);
    if (request.answer) {
      fmt::print("{}", *request.answer);
      return 0;
    }
    if (request.command.empty() && !request.order) refuse("no application was named\n" + usage());
    if (!request.command.empty() && request.order) refuse("--status and --kill take no application");
    Conf conf = gather_settings(request);
    apply_to_master(request, conf);
    if (request.verbose) print_settings(conf);
    if (request.bundle && !request.order) {
      write_bundle(request.command.front(), conf, *request.bundle);
      return 0;
    }
    if (!request.order) {
      if (!is_cluster_mode(conf)) become_driver(request.command, conf);
      return submit_to_cluster(request.command, conf, say);
    }
    const auto& [order, id] = *request.order;
    if (order == Effect::status) {
      fmt::print("{}", application_status(conf, id));
    } else {
      kill_application(conf, id);
      say(fmt::format("{} was told to end", id));
    }
    return 0;
  } catch (const std::exception& error) {
    say(error.what());
    return 1;
  }
}

}  // namespace
}  // namespace iskra::detail

int main(int argc, char** argv) { return iskra::detail::submit({argv + 1, argv + argc}); }
