#include "deploy/role.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <iconv.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>
#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>
#include <iskra/config/properties.hpp>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <span>

#include "config/values.hpp"
#include "deploy/cluster_manager.hpp"
#include "deploy/environment.hpp"

namespace iskra::detail {
namespace {

std::span<char*> main_arguments;

void find_own_program(ProcessRole& role) {
  role.arguments.assign(main_arguments.begin(), main_arguments.end());
  // This name holds even if the file has been replaced since.
  role.executable = "/proc/self/exe";
  if (role.bundle && find_variable(bundled_libc_variable)) {
    role.executable = program_invocation_name;
    role.loader = bundled_loader_command(*role.bundle);
  } else if (access(role.executable.c_str(), F_OK) != 0) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the address as a number.
    role.executable = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  }
}

/// The file names variables such as LD_PRELOAD, so whoever wrote it decides what this process runs.
void check_owner(const Descriptor& file, const std::string& path) {
  struct stat facts {};
  if (fstat(file.number(), &facts) != 0) throw_system_error("cannot examine the launch file " + quote(path));
  if (facts.st_uid == geteuid() || facts.st_uid == 0) return;
  throw Error(ErrorKind::refused, concat("the launch file ", quote(path),
                                         " belongs to another user. If you trust it, give it on ",
                                         "the standard input, with ", launch_file_variable, "=-"));
}

/// Starts this program again as the application's own processes are: main sees the application's arguments,
/// and the loader and the allocator see its variables.
[[noreturn]] void relaunch(const ProcessRole& role, const std::string& path) {
  const bool is_input = path == "-";
  const Descriptor file(is_input ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw_system_error("cannot open the launch file " + quote(path));
  if (!is_input) check_owner(file, path);
  const LaunchFile launch = read_launch_file(file.number(), is_input ? "on the standard input" : quote(path));
  fcntl(file.number(), F_SETFD, FD_CLOEXEC);

  for (const auto& [name, value] : launch.environment) setenv(name.c_str(), value.c_str(), 1);
  const auto libraries =
      launch.settings.find(launch.role == LaunchFile::Role::executor ? "spark.executor.extraLibraryPath"
                                                                     : "spark.driver.extraLibraryPath");
  if (libraries != launch.settings.end()) prepend_library_path(libraries->second);
  std::vector<std::string> command = role.loader;
  if (!command.empty()) {
    // The loader's option replaces the variable.
    if (const auto more = find_variable("LD_LIBRARY_PATH")) command.back() += ':' + *more;
  } else if (role.bundle) {
    prepend_library_path(bundled_library_directory(*role.bundle));
  }
  command.emplace_back(program_invocation_name);
  command.insert(command.end(), launch.arguments.begin(), launch.arguments.end());

  const Descriptor copy = memory_file(format_launch_file(launch));
  fcntl(copy.number(), F_SETFD, 0);
  setenv(launch_descriptor_variable, std::to_string(copy.number()).c_str(), 1);
  replace_process(role.loader.empty() ? role.executable : command.front(), command);
  throw_system_error("cannot start this program again");
}

/// The loader has read the variable. Programs that tasks start must get the node's libraries.
void hide_bundled_libraries(const std::string& bundle) {
  const std::string own = bundled_library_directory(bundle);
  const std::optional<std::string> path = take_variable("LD_LIBRARY_PATH");
  if (!path || *path == own) return;
  setenv("LD_LIBRARY_PATH", path->c_str() + (path->starts_with(own + ':') ? own.size() + 1 : 0), 1);
}

/// The node's converters may not fit the bundle's C library, which reads this variable at its first use.
void use_bundled_converters(const std::string& bundle) {
  setenv("GCONV_PATH", bundled_converter_directory(bundle).c_str(), 1);
  if (iconv_t converter = iconv_open("UTF-8", "UTF-16"); reinterpret_cast<std::intptr_t>(converter) != -1) {
    iconv_close(converter);
  }
  unsetenv("GCONV_PATH");
}

int take_descriptor(const char* variable) {
  return static_cast<int>(parse_int(take_variable(variable).value_or("")).value_or(-1));
}

ProcessRole take_role() {
  ProcessRole role{.bundle = find_variable(bundle_variable)};
  find_own_program(role);
  if (role.bundle) hide_bundled_libraries(*role.bundle);
  if (const auto path = take_variable(launch_file_variable)) relaunch(role, *path);

  if (const Descriptor file{take_descriptor(launch_descriptor_variable)}) {
    lseek(file.number(), 0, SEEK_SET);
    role.launch = read_launch_file(file.number(), concat("that ", launch_descriptor_variable, " names"));
    if (!role.is(LaunchFile::Role::client_driver)) unsetenv(conf_variable);
  }
  role.executor_id = take_variable(executor_id_variable);
  role.host = take_variable(host_variable);
  role.rack = take_variable(rack_variable);
  role.local_directories = take_variable(local_directories_variable);
  role.advertised_address = take_variable(advertised_address_variable);
  role.log = take_variable(log_variable);
  role.owns_directory = take_variable(own_directory_variable).has_value();
  role.launcher = take_descriptor(report_descriptor_variable);
  if (role.launcher >= 0) fcntl(role.launcher, F_SETFD, FD_CLOEXEC);
  role.files_bundle = take_variable(files_bundle_variable).value_or(role.bundle.value_or(""));
  unsetenv(bundle_variable);
  if (take_variable(bundled_libc_variable) && role.bundle) use_bundled_converters(*role.bundle);
  return role;
}

// Before the program's own globals are made, or they would be made twice. glibc passes main's arguments.
[[gnu::constructor(101)]] void take_role_first(int count, char** words) {
  main_arguments = {words + std::min(count, 1), words + count};
  try {
    own_role();
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}: {}\n", program_invocation_short_name, error.what());
    _exit(1);
  }
}

}  // namespace

const ProcessRole& own_role() {
  // Never destroyed, since threads may outlive main.
  static const ProcessRole* const role = new ProcessRole(take_role());
  return *role;
}

Conf submitted_conf() {
  Conf conf;
  const std::optional<LaunchFile>& launch = own_role().launch;
  for (const auto& [key, value] :
       launch ? launch->settings
              : parse_properties(find_variable(conf_variable).value_or(""), conf_variable)) {
    conf.set(key, value);
  }
  return conf;
}

}  // namespace iskra::detail
