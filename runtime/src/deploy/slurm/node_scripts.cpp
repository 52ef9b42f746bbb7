#include "deploy/slurm/node_scripts.hpp"

#include <fmt/format.h>
#include <iskra/base/text.hpp>
#include <iskra/io/file_system.hpp>

#include <random>

#include "config/module_settings.hpp"
#include "deploy/slurm/options.hpp"

namespace iskra::detail::slurm {
namespace {

/// The driver's directories in a batch job are apart from its executors', which go when they have stopped.
constexpr const char* driver_part = "driver";

// Others may write to a root, so a directory there counts only if it is the user's own, and no link.
constexpr std::string_view functions = R"sh(
is_mine() { [ -d "$1" ] && [ ! -h "$1" ] && [ -O "$1" ]; }
make_directories() {
  for directory; do
    mkdir -p "${directory%/*}/" && { mkdir -m 700 "$directory" 2>/dev/null || is_mine "$directory"; } &&
      mkdir -p "$directory/$SLURMD_NODENAME" && continue
    echo "cannot make $directory on node $SLURMD_NODENAME; spark.local.dir says where Iskra may write" >&2
    return 1
  done
}
remove_directories() {
  for directory; do
    is_mine "$directory" || continue
    mv "$directory/$SLURMD_NODENAME/bundle" "$directory/$SLURMD_NODENAME/going" 2>/dev/null
    rm -rf "$directory/$SLURMD_NODENAME"
    ls -d "$directory"/*/ >/dev/null 2>&1 || rm -rf "$directory"
  done
}
await() {
  while wait "$1" 2>/dev/null; status=$?; kill -0 "$1" 2>/dev/null; do :; done
  if [ -n "$interrupted" ]; then wait "$1" 2>/dev/null; again=$?; [ $again = 127 ] || status=$again; fi
}
interrupted=
home=$1/$SLURMD_NODENAME
)sh";

/// Starts a script: its arguments become the job's directories, and `home` this node's part of the first.
std::string preamble(const NodeLayout& layout, const std::string& job) {
  std::string text = "#!/bin/sh\nset --";
  for (const std::string& root : layout.roots)
    text += ' ' + shell_quote(concat(root, '/', layout.stem, '-', job));
  return concat(text, functions);
}

/// The lines that start the program in the background, with its scratch files in `name` under each directory.
std::string start_program(const std::string& name, bool from_bundle, const Shipment& application) {
  std::string command;
  if (from_bundle) {
    // The bundle's directory is known only on the node, so its place in the command is marked.
    const std::string mark = "/ISKRA_BUNDLE";
    for (const std::string& word : bundle_command(mark)) {
      command += word.starts_with(mark) ? " \"$home/bundle\"" + shell_quote(word.substr(mark.size()))
                                        : ' ' + shell_quote(word);
    }
  } else {
    command = ' ' + shell_quote(application.executable());
  }
  return fmt::format(R"sh(
scratch=
for directory; do scratch=$scratch${{scratch:+,}}$directory/$SLURMD_NODENAME/{name}; done
{launch}="$home/launch" {host}="$SLURMD_NODENAME" {directories}="$scratch"{command} </dev/null 3<&- &
program=$!
)sh",
                     fmt::arg("name", name), fmt::arg("launch", launch_file_variable),
                     fmt::arg("host", host_variable), fmt::arg("directories", local_directories_variable),
                     fmt::arg("command", command));
}

}  // namespace

NodeLayout::NodeLayout(const Conf& conf) {
  for (const std::string& root : local_directories(conf)) {
    roots.push_back(local_file_system()->absolute(root));
  }
  std::random_device random;
  stem = conf.find(stem_key).value_or(fmt::format("iskra-{:08x}{:08x}", random(), random()));
}

Words with_script(Words command, const std::string& script) {
  command.insert(command.end(), {"/bin/sh", "-c", script});
  return command;
}

std::string clean_up_script(const NodeLayout& layout, const std::string& job) {
  return preamble(layout, job) + "trap '' HUP INT TERM\nremove_directories \"$@\"\n";
}

std::string preparing_script(const NodeLayout& layout, const std::string& job) {
  return fmt::format(R"sh({}
make_directories "$@" && printf %s {} >"$home/clean-up" && chmod 700 "$home/clean-up" &&
  mv -f "$home/clean-up" "$1/clean-up"
)sh",
                     preamble(layout, job), shell_quote(clean_up_script(layout, job)));
}

// Another job of the application may have the bundle here already. Its removal starts with a renaming, so
// links to it are complete if it still has its name after they were made.
std::string keeper_script(const NodeLayout& layout, const std::string& job, const KeeperPlan& plan) {
  return fmt::format(R"sh({start}
trap 'trap "" TERM; kill 0' EXIT
trap 'exit 1' HUP INT TERM
umask 077
head -c {bytes} >"$home/launch" || exit
state={state}
for other in {stem}-*; do
  [ $state = need ] && is_mine "$other" && other=$other/$SLURMD_NODENAME/bundle && [ -d "$other" ] || continue
  cp -al "$other" "$home/coming" 2>/dev/null && [ -d "$other" ] && mv "$home/coming" "$home/bundle" && state=have
  rm -rf "$home/coming"
done
echo "iskra: $state $SLURMD_NODENAME"
read -r line || exit
if [ $state = need ]; then
  mkdir "$home/coming" && tar -xf "$1/bundle.tar" -C "$home/coming" && mv "$home/coming" "$home/bundle" ||
    {{ echo "iskra: failed on node $SLURMD_NODENAME"; exit 1; }}
fi
echo "iskra: ready"
read -r line || exit
rm -f "$1/bundle.tar"
{{ while sleep {patience} && rm "$home/alive"; do :; done; {give_up}; kill $$; }} >/dev/null 2>&1 &
while : >"$home/alive"; read -r line; do :; done
)sh",
                     fmt::arg("start", preamble(layout, job)), fmt::arg("bytes", plan.launch_file_bytes),
                     fmt::arg("state", plan.needs_bundle ? "need" : "have"),
                     fmt::arg("stem", shell_quote(join_path(layout.roots.front(), layout.stem))),
                     fmt::arg("patience", plan.patience.count()),
                     fmt::arg("give_up", plan.owns_job ? "scancel " + job : ":"));
}

// Slurm signals every process of a step, so the script has only to outlast the executor.
std::string executor_script(const NodeLayout& layout, const std::string& job, const std::string& executor,
                            const Shipment& application) {
  const std::string name = "executor-" + executor;
  return fmt::format(R"sh({start}
mkdir "$home/{name}" && cd "$home/{name}" || exit
trap interrupted=1 HUP INT TERM
exec 3<&0
export {id_variable}={executor} {own_variable}=1
{run}
{{ read -r line <&3; kill -KILL $program; }} 2>/dev/null &
watcher=$!
await $program
kill $watcher 2>/dev/null
trap '' HUP INT TERM
cd /
for directory; do rm -rf "$directory/$SLURMD_NODENAME/{name}"; done
exit $status
)sh",
                     fmt::arg("start", preamble(layout, job)), fmt::arg("name", name),
                     fmt::arg("id_variable", executor_id_variable), fmt::arg("executor", executor),
                     fmt::arg("own_variable", own_directory_variable),
                     fmt::arg("run", start_program(name, !application.is_on_nodes(), application)));
}

// Slurm kills the whole job KillWait after its SIGTERM. A driver that is slow to stop is killed a little
// sooner, so that the script can still remove its files.
std::string batch_script(const NodeLayout& layout, unsigned umask, const Shipment& application) {
  return fmt::format(R"sh({start}
trap 'trap "" HUP INT TERM; remove_directories "$@"' EXIT
trap 'exit 143' HUP INT TERM
umask {umask:04o}
[ ! -f /dev/stderr ] || chmod go= /dev/stderr
make_directories "$@" || exit
tenths=0
until is_mine "$1" && [ -e "$home/launch" ]; do
  tenths=$((tenths + 1)) limit={first_byte}
  [ ! -e "$1/delivery" ] || limit={transfer}
  if [ $tenths -gt $limit ]; then
    echo "iskra-submit did not send the application; it must run until the job has started" >&2
    exit 1
  fi
  sleep 0.1
done
limit_stop() {{
  trap '' HUP INT TERM
  began=$(date +%s)
  grace=$(scontrol show config | sed -n 's/^KillWait *= *\([0-9]*\).*/\1/p')
  grace=${{grace:-30}}
  while kill -0 $program; do
    [ $(($(date +%s) - began)) -lt $((grace > 5 ? grace - 3 : 2)) ] || kill -KILL $program
    sleep 0.1
  done
}}
{run}
trap '[ -n "$interrupted" ] || limit_stop >/dev/null 2>&1 & interrupted=1; kill -TERM $program' HUP INT TERM
await $program
exit $status
)sh",
                     fmt::arg("start", preamble(layout, driver_part)), fmt::arg("umask", umask),
                     fmt::arg("first_byte", 10 * answer_time.count()),
                     fmt::arg("transfer", 10 * transfer_time.count()),
                     fmt::arg("run", start_program("scratch", batch_needs_bundle(application), application)));
}

std::string receiving_script(const NodeLayout& layout) {
  return preamble(layout, driver_part) + R"sh(until is_mine "$1"; do sleep 0.05; done; : >"$1/delivery")sh";
}

std::string delivery_path(const NodeLayout& layout) {
  return layout.job_directory(driver_part) + "/delivery";
}

std::string unpacking_script(const NodeLayout& layout, std::size_t launch_file_bytes,
                             const Shipment& application) {
  const std::string unpack =
      fmt::format("mkdir bundle && tail -c +{} ../delivery | tar -xf - -C bundle", launch_file_bytes + 1);
  return fmt::format(R"sh({}
is_mine "$1" && cd "$home" && umask 077 && {} && head -c {} ../delivery >coming && rm ../delivery && mv coming launch
)sh",
                     preamble(layout, driver_part), batch_needs_bundle(application) ? unpack : ":",
                     launch_file_bytes);
}

}  // namespace iskra::detail::slurm
