#include "deploy/bundle.hpp"

#include <fmt/format.h>
#include <gnu/libc-version.h>
#include <sys/stat.h>
#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>

#include <algorithm>
#include <exception>
#include <memory>

#include "config/values.hpp"
#include "deploy/archive_library.hpp"
#include "deploy/cluster_manager.hpp"
#include "deploy/environment.hpp"
#include "deploy/libraries.hpp"

// run, bin/PROGRAM, lib/ (its libraries), libc/ (glibc, for nodes that lack it or have an older one), files/.
namespace iskra::detail {
namespace {

constexpr std::string_view bundle_script_head = R"(#!/bin/sh
case $0 in /*) bundle=$0 ;; *) bundle=$PWD/$0 ;; esac
[ ! -h "$bundle" ] || bundle=$(readlink -f "$bundle")
bundle=${{bundle%/*}}
export {}="$bundle"
)";

// The node's own glibc is better if it will do, since it knows the node's users, hosts and locales.
constexpr std::string_view bundle_script_loading = R"(libc=$(getconf GNU_LIBC_VERSION 2>&1)
minor=${{libc#glibc 2.}}
minor=${{minor%%.*}}
case $minor in '' | *[!0-9]*) minor=0 ;; esac
if [ -x {loader} ] && [ "$minor" -ge {minor} ]; then
  export LD_LIBRARY_PATH="$bundle/lib${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}"
  exec "$bundle"/{program} "$@"
fi
export {flag}=1
exec "$bundle/libc/ld.so" --library-path "$bundle/lib:$bundle/libc${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}" "$bundle"/{program} "$@"
)";

constexpr std::string_view bundled_converters = R"(module UTF-16// INTERNAL UTF-16 1
module INTERNAL UTF-16// UTF-16 1
)";

/// libarchive's writer of a tar file, which passes on what it makes.
class TarWriter {
 public:
  explicit TarWriter(const std::function<void(std::string_view)>& write) : write_(write) {
    check(ISKRA_ARCHIVE(write_set_format_gnutar)(archive_.get()));
    check(ISKRA_ARCHIVE(write_set_bytes_per_block)(archive_.get(), 1 << 20));
    check(ISKRA_ARCHIVE(write_set_bytes_in_last_block)(archive_.get(), 512));
    check(ISKRA_ARCHIVE(write_open)(archive_.get(), this, nullptr, on_write, nullptr));
  }
  TarWriter(const TarWriter&) = delete;
  TarWriter& operator=(const TarWriter&) = delete;
  ~TarWriter() { is_abandoned_ = true; }

  void begin(const TreeEntry& entry) {
    using enum TreeEntry::Kind;
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> header(ISKRA_ARCHIVE(entry_new)(),
                                                                          ISKRA_ARCHIVE(entry_free));
    const mode_t type = entry.kind == directory ? S_IFDIR : (entry.kind == link ? S_IFLNK : S_IFREG);
    ISKRA_ARCHIVE(entry_set_pathname)(header.get(), entry.name.c_str());
    ISKRA_ARCHIVE(entry_set_mode)(header.get(), type | (entry.kind == file ? 0644 : 0755));
    ISKRA_ARCHIVE(entry_set_size)(header.get(), static_cast<la_int64_t>(entry.size));
    // Any time will do, but tar warns of 1970.
    ISKRA_ARCHIVE(entry_set_mtime)(header.get(), 946'684'800, 0);
    if (entry.kind == link) ISKRA_ARCHIVE(entry_set_symlink)(header.get(), entry.target.c_str());
    check(ISKRA_ARCHIVE(write_header)(archive_.get(), header.get()));
  }

  void append(std::string_view piece) {
    check(ISKRA_ARCHIVE(write_data)(archive_.get(), piece.data(), piece.size()));
  }
  void close() { check(ISKRA_ARCHIVE(write_close)(archive_.get())); }

 private:
  void check(la_ssize_t result) const {
    if (failure_) std::rethrow_exception(failure_);
    if (result >= 0) return;
    const char* why = ISKRA_ARCHIVE(error_string)(archive_.get());
    throw Error(ErrorKind::io,
                concat("cannot pack the application: ", why != nullptr ? why : "libarchive failed"));
  }

  static la_ssize_t on_write(archive* /*archive*/, void* data, const void* piece, std::size_t length) {
    auto& self = *static_cast<TarWriter*>(data);
    try {
      if (!self.is_abandoned_ && !self.failure_) self.write_({static_cast<const char*>(piece), length});
    } catch (...) {
      self.failure_ = std::current_exception();
    }
    return static_cast<la_ssize_t>(length);
  }

  const std::function<void(std::string_view)>& write_;
  std::exception_ptr failure_;
  bool is_abandoned_ = false;
  const std::unique_ptr<archive, int (*)(archive*)> archive_{ISKRA_ARCHIVE(write_new)(),
                                                             ISKRA_ARCHIVE(write_free)};
};

}  // namespace

Bundle::Bundle(const Conf& conf, const std::string& executable, const std::string& files) {
  std::string script =
      fmt::format(bundle_script_head, executable.empty() ? files_bundle_variable : bundle_variable);
  script += executable.empty() ? concat("exec ", shell_quote(conf.get("spark.iskra.executable")), " \"$@\"\n")
                               : add_program(conf, executable);
  entries_.push_back({{"run", TreeEntry::Kind::program, script.size(), {}}, {}, script});
  if (!files.empty()) add("files", files);
}

void Bundle::add(const std::string& name, const std::string& source) {
  for (TreeEntry& entry : list_tree(*local_file_system(), source, false)) {
    std::string path = path_in(source, entry.name);
    entry.name = path_in(name, entry.name);
    entries_.push_back({std::move(entry), std::move(path), {}});
  }
}

std::string Bundle::add_program(const Conf& conf, const std::string& executable) {
  const auto list = [&conf](const char* key) { return comma_list(conf.find(key).value_or("")); };
  const NeededLibraries needed = find_libraries(executable, list("spark.iskra.ship.libraries"));
  const std::string program = concat("bin/", file_name(executable));
  add(program, executable);
  entries_.back().what.kind = TreeEntry::Kind::program;
  if (needed.loader.empty()) return concat("exec \"$bundle\"/", shell_quote(program), " \"$@\"\n");

  add("libc/ld.so", needed.loader);
  const std::vector<std::string> excluded = list("spark.iskra.ship.exclude");
  for (const auto& library : needed.paths) {
    const auto& name = library.first;
    if (std::ranges::any_of(excluded, [&name](const std::string& start) { return name.starts_with(start); }))
      continue;
    add(concat(is_part_of_libc(name) ? "libc/" : "lib/", name), library.second);
    const std::string converter = join_path(parent_path(library.second), "gconv/UTF-16.so");
    if (name.starts_with("libc.so") && local_file_system()->status(converter)) {
      add("libc/gconv/UTF-16.so", converter);
      entries_.push_back({{"libc/gconv/gconv-modules", TreeEntry::Kind::file, bundled_converters.size(), {}},
                          {},
                          std::string(bundled_converters)});
    }
  }
  return fmt::format(bundle_script_loading, fmt::arg("loader", shell_quote(needed.loader)),
                     fmt::arg("minor", split_list(gnu_get_libc_version(), '.').at(1)),
                     fmt::arg("program", shell_quote(program)), fmt::arg("flag", bundled_libc_variable));
}

std::string Bundle::digest() const {
  std::string facts;
  for (const Entry& entry : entries_) {
    struct stat source {};
    if (entry.what.has_content()) stat(entry.source.c_str(), &source);
    facts += fmt::format("{} {} {} {} {} {}.{} {}\n", entry.what.name, static_cast<int>(entry.what.kind),
                         entry.what.size, entry.what.target, source.st_ino, source.st_mtim.tv_sec,
                         source.st_mtim.tv_nsec, entry.text);
  }
  return fmt::format("{:016x}", std::hash<std::string>{}(facts));
}

std::uint64_t Bundle::bytes() const {
  std::uint64_t total = 0;
  for (const Entry& entry : entries_) total += entry.what.size;
  return total;
}

void Bundle::read(const Entry& entry, const std::function<void(std::string_view)>& write) {
  if (entry.source.empty()) return write(entry.text);
  read_in_pieces(*local_file_system(), entry.source, entry.what.size, write);
}

void Bundle::write_tar(const std::function<void(std::string_view)>& write) const {
  TarWriter tar(write);
  // Named outright, or their modes would depend on who unpacks them.
  for (const char* directory : {"bin", "lib", "libc", "libc/gconv"}) {
    tar.begin({directory, TreeEntry::Kind::directory, 0, {}});
  }
  for (const Entry& entry : entries_) {
    tar.begin(entry.what);
    if (entry.what.has_content()) read(entry, [&tar](std::string_view piece) { tar.append(piece); });
  }
  tar.close();
}

void Bundle::write_directory(const std::string& directory) const {
  const std::shared_ptr<FileSystem> files = local_file_system();
  TreeWriter tree(*files, directory);
  for (const Entry& entry : entries_) {
    const std::unique_ptr<WritableFile> file = tree.add(entry.what);
    if (!file) continue;
    read(entry, [&file](std::string_view piece) { file->append(piece); });
    file->close();
  }
  tree.finish();
}

std::vector<std::string> bundle_command(const std::string& directory) {
  return {"/bin/sh", join_path(directory, "run")};
}

std::vector<std::string> bundled_loader_command(const std::string& bundle) {
  return {bundle + "/libc/ld.so", "--library-path", concat(bundle, "/lib:", bundle, "/libc")};
}

std::string bundled_library_directory(const std::string& bundle) { return bundle + "/lib"; }
std::string bundled_converter_directory(const std::string& bundle) { return bundle + "/libc/gconv"; }
std::string bundled_files_directory(const std::string& bundle) { return bundle + "/files"; }

}  // namespace iskra::detail
